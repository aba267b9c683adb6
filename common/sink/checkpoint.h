/*
 * The file FILE.position, which says how much of a text FILE is whole, and which position that
 * reaches. It is one short line of fixed length, so a disk writes all of it or none.
 */
#ifndef PGS_SINK_CHECKPOINT_H
#define PGS_SINK_CHECKPOINT_H

#include "format/header.h"

typedef struct {
    Bookmark bookmark; /* its position is LSN_NONE until something is whole */
    uint64_t filter;   /* as in Header */
    uint64_t length;
    uint64_t tail_hash; /* of the last bytes within that length, to know the file again */
} Checkpoint;

/* Newly allocated. */
char *checkpoint_path(const char *file);

/* False if the file has none. Exits if it is damaged. */
bool checkpoint_read(const char *file, Checkpoint *checkpoint);

/* Returns once it is durable. */
void checkpoint_write(int fd, const char *file, const Checkpoint *checkpoint);

#endif
