/* A command's result on stdout: aligned for people, or as one line of JSON. */
#ifndef PGS_CLI_OUTPUT_H
#define PGS_CLI_OUTPUT_H

#include <jansson.h>

#include "base/lsn.h"
#include "base/mem.h"

/* Text in columns. `Grid g = {0}` is an empty one. */
typedef struct {
    char **cells; /* row after row, each ended by NULL */
    size_t count;
    uint32_t right_aligned; /* a bit for each column */
} Grid;

void grid_cell(Grid *grid, const char *format, ...) PRINTF(2, 3);
void grid_end_row(Grid *grid);

/* Copies the cells, and ends the row. */
#define grid_row(grid, ...) grid_put_row(grid, (const char *const[]){__VA_ARGS__, NULL})
void grid_put_row(Grid *grid, const char *const *cells);

/* Prints the grid and empties it. */
void grid_print(Grid *grid);

/* JSON's null for NULL. Bytes that are not UTF-8 become U+FFFD. */
json_t *output_text(const char *text);

/* JSON's null for LSN_NONE. */
json_t *output_lsn(Lsn lsn);

/* The string under `key`, or NULL if there is none. */
const char *output_field(const json_t *object, const char *key);

/* Takes the value. */
void output_json(json_t *value);

/* Exits if anything printed so far could not be written. */
void output_flush(void);

/* "s", unless the count is 1. */
const char *output_plural(uint64_t count);

#endif
