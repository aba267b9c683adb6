/*
 * An archive is a directory of segments, each one stream; docs/files.md describes it.
 *
 * A segment is named NUMBER-START.pgs. Number 0 is the first copy, and the changes follow from 1,
 * with a snapshot among them wherever the source's schema has changed.
 * The last may be "partial": it is being written, or its writer was killed. The others are sealed,
 * never change, and may have been compressed.
 */
#ifndef PGS_FORMAT_SEGMENTS_H
#define PGS_FORMAT_SEGMENTS_H

#include <stddef.h>

#include "base/lsn.h"

enum {
    COPY_SEGMENT = 0
};

typedef struct {
    uint64_t number;
    Lsn start;
    bool partial;
    char *path;
} Segment;

typedef struct {
    Segment *items; /* in order, one for each number */
    size_t count;
} Segments;

/* Newly allocated. */
char *segment_path(const char *directory, uint64_t number, Lsn start, bool partial);

/* Other files in the directory are passed over. */
Segments segments_list(const char *directory);
void segments_free(Segments *segments);

#endif
