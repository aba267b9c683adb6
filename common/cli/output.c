#include "cli/output.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/log.h"

enum {
    MOST_COLUMNS = 32,
    GAP = 2,
};

/* A name may hold anything, and must not steer the terminal. */
void grid_cell(Grid *grid, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvsprintf(format, args);
    va_end(args);

    for (char *c = text; *c; c++) {
        if ((uint8_t) *c < ' ')
            *c = '?';
    }
    *APPEND(grid->cells, grid->count) = text;
}

void grid_end_row(Grid *grid)
{
    *APPEND(grid->cells, grid->count) = NULL;
}

void grid_put_row(Grid *grid, const char *const *cells)
{
    for (; *cells; cells++)
        grid_cell(grid, "%s", *cells);
    grid_end_row(grid);
}

static int width_of(const char *text)
{
    int width = 0;

    for (; *text; text++)
        width += ((uint8_t) *text & 0xc0) != 0x80;
    return width;
}

static bool is_right_aligned(const Grid *grid, size_t column)
{
    return grid->right_aligned >> column & 1;
}

/* A row's last cell may run on without widening its column. */
void grid_print(Grid *grid)
{
    int widths[MOST_COLUMNS] = {0};

    for (size_t i = 0, column = 0; i < grid->count; column = grid->cells[i++] ? column + 1 : 0) {
        if (grid->cells[i] && (grid->cells[i + 1] || is_right_aligned(grid, column)))
            widths[column] = MAX(widths[column], width_of(grid->cells[i]));
    }

    for (size_t i = 0, column = 0; i < grid->count; column = grid->cells[i++] ? column + 1 : 0) {
        const char *cell = grid->cells[i];
        const int spare = cell ? widths[column] - width_of(cell) : 0;
        const int before = cell && is_right_aligned(grid, column) ? spare : 0;

        if (cell)
            printf("%*s%s%*s", before, "", cell, grid->cells[i + 1] ? spare - before + GAP : 0, "");
        else
            putchar('\n');
    }

    for (size_t i = 0; i < grid->count; i++)
        free(grid->cells[i]);
    free((void *) grid->cells);
    *grid = (Grid){0};
    output_flush();
}

json_t *output_text(const char *text)
{
    if (!text)
        return json_null();

    json_t *value = json_string(text);
    Buf quoted = {0};

    if (value)
        return value;
    json_put_string(&quoted, text, strlen(text));
    value = json_loads(buf_str(&quoted), JSON_DECODE_ANY, NULL);
    buf_free(&quoted);
    return value;
}

json_t *output_lsn(Lsn lsn)
{
    return lsn == LSN_NONE ? json_null() : json_string(lsn_text(lsn).text);
}

const char *output_field(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

void output_json(json_t *value)
{
    json_dumpf(value, stdout, JSON_COMPACT | JSON_REAL_PRECISION(12));
    json_decref(value);
    putchar('\n');
    output_flush();
}

void output_flush(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        die_errno("could not write the result");
}

const char *output_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
