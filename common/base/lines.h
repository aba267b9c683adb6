/* Lines of text from a descriptor that poll() watches. */
#ifndef PGS_BASE_LINES_H
#define PGS_BASE_LINES_H

#include <stdbool.h>

#include "base/buf.h"

/* Zero but for the first three at first. */
typedef struct {
    int fd;
    const char *name; /* for messages */
    bool any_length;  /* or else a line is a position, and a long one is damage */
    Buf text;
    size_t start;    /* of what has not been returned */
    size_t searched; /* how much of that is known to have no newline */
} Lines;

/* Reads once. False at the end of the input. */
bool lines_fill(Lines *lines);

/* The next whole line without its newline, valid until lines_fill(); NULL if there is none. */
const char *lines_next(Lines *lines);

void lines_free(Lines *lines);

#endif
