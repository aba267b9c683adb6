/* A text file that gets each change exactly once: whatever is past its checkpoint is cut off. */
#ifndef PGS_SINK_OUTFILE_H
#define PGS_SINK_OUTFILE_H

#include "sink/checkpoint.h"

typedef struct {
    const char *path;
    int fd; /* to append to */
    int checkpoint_fd;
    Checkpoint checkpoint;
} OutFile;

/* Opens or creates the file, locks it, and cuts it back. Refuses one that pgs did not write. */
OutFile outfile_open(const char *path);
void outfile_close(const OutFile *file);

/* Makes all that has been appended durable, as reaching the bookmark. */
void outfile_checkpoint(OutFile *file, const Bookmark *bookmark);

#endif
