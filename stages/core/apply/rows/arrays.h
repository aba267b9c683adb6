/* The parameters of a statement for many rows: a text[] in binary form, which needs no escaping. */
#ifndef PGS_APPLY_ARRAYS_H
#define PGS_APPLY_ARRAYS_H

#include "statement.h"

typedef struct {
    size_t width;
    uint32_t rows;
    Buf *bytes;
    const char **values; /* these three are for libpq, after arrays_finish() */
    int *lengths;
    int *formats;
} Arrays;

Arrays arrays_new(size_t width);

/* Gives each array the row's value for the form's argument in that place. */
void arrays_add(Arrays *arrays, const Form *form, const Row *row);

void arrays_finish(Arrays *arrays);
void arrays_free(Arrays *arrays);

#endif
