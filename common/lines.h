/* Short lines of text from a descriptor that poll() watches. */
#ifndef PGS_LINES_H
#define PGS_LINES_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    int fd;
    const char *name; /* for messages */
    size_t start;
    size_t end;
    char text[1024];
} Lines;

/* Reads once. False at the end of the input. */
bool lines_fill(Lines *lines);

/* The next whole line without its newline, valid until lines_fill(); NULL if there is none. */
const char *lines_next(Lines *lines);

#endif
