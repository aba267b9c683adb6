/* The forms for people: a list of one job's figures, or a table of several jobs. */
#include "status.h"

#include <stdio.h>
#include <string.h>

#include "base/hint.h"
#include "base/units.h"
#include "store/conflicts.h"

typedef enum {
    AS_TEXT,
    AS_COUNT,
    AS_SIZE,
    AS_SECONDS,
} Style;

typedef struct {
    const char *label;
    const char *key;
    Style style;
    const char *suffix;
} Figure;

static const Figure lines[] = {
    {"job", "job", AS_TEXT, ""},
    {"sink", "sink", AS_TEXT, ""},
    {"state", "state", AS_TEXT, ""},
    {"copy waits for", "waits_for", AS_TEXT, ""},
    {"problem", "problem", AS_TEXT, ""},
    {"source position", "source_lsn", AS_TEXT, ""},
    {"sink position", "applied_lsn", AS_TEXT, ""},
    {"slot position", "confirmed_lsn", AS_TEXT, ""},
    {"lag in WAL", "lag_bytes", AS_SIZE, ""},
    {"lag in time", "lag_seconds", AS_SECONDS, ""},
    {"WAL retained", "retained_bytes", AS_SIZE, ""},
    {"room left", "room_bytes", AS_SIZE, " before the slot is lost"},
    {"source writes", "source_bytes_per_second", AS_SIZE, "/s"},
    {"sink takes", "applied_bytes_per_second", AS_SIZE, "/s"},
    {"copy", "copied_rows_per_second", AS_COUNT, " rows/s"},
    {"schema steps", "steps_left", AS_COUNT, " left"},
    {"delivered", "delivered", AS_COUNT, " events"},
    {"retries", "retries", AS_COUNT, ""},
    {"dead letters", "dead_letters", AS_COUNT, ""},
    {"conflicts", "conflicts", AS_COUNT, " in " CONFLICT_TABLE},
    {"skipped changes", "skipped_changes", AS_COUNT, " in " CONFLICT_TABLE},
    {"last commit", "last_commit_at", AS_TEXT, ""},
    {"cut over", "cutover_at", AS_TEXT, ""},
};

static const Figure columns[] = {
    {"FILE", "job_file", AS_TEXT, ""},    {"JOB", "job", AS_TEXT, ""},
    {"STATE", "state", AS_TEXT, ""},      {"LAG", "lag_seconds", AS_SECONDS, ""},
    {"BEHIND", "lag_bytes", AS_SIZE, ""}, {"RETAINED", "retained_bytes", AS_SIZE, ""},
};

enum {
    MOST_COPIED_TABLES_SHOWN = 20,
    MOST_STATEMENTS_SHOWN = 20,
};

static json_int_t number_of(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static void add_value(Grid *grid, const Figure *figure, const json_t *value)
{
    const double number = json_number_value(value);

    if (json_is_null(value))
        grid_cell(grid, "-");
    else if (figure->style == AS_TEXT)
        grid_cell(grid, "%s", json_string_value(value));
    else if (figure->style == AS_COUNT)
        grid_cell(grid, "%.0f%s", number, figure->suffix);
    else if (figure->style == AS_SIZE)
        grid_cell(grid, "%s%s", size_text((int64_t) number).text, figure->suffix);
    else
        grid_cell(grid, "%s", duration_text((int64_t) (number * 1000)).text);
}

static void add_figures(Grid *grid, const json_t *status)
{
    for (size_t i = 0; i < LENGTH(lines); i++) {
        const json_t *value = json_object_get(status, lines[i].key);

        if (json_is_null(value) || (lines[i].style == AS_COUNT && json_number_value(value) == 0))
            continue;
        grid_cell(grid, "%s", lines[i].label);
        add_value(grid, &lines[i], value);
        grid_end_row(grid);
    }
}

static void add_trouble(Grid *grid, const json_t *status)
{
    const json_t *skipped = json_object_get(status, "skipped");
    const json_t *error = json_object_get(status, "last_error");

    for (size_t i = 0; i < json_array_size(skipped); i++)
        grid_row(grid, i == 0 ? "skipped" : "", json_string_value(json_array_get(skipped, i)));
    if (json_is_object(error)) {
        grid_row(grid, "last error", output_field(error, "at"));
        grid_row(grid, "", output_field(error, "message"));
    }
    if (output_field(error, "hint")) {
        grid_row(grid, "", output_field(error, "hint"));
    } else if (output_field(error, "commit_lsn")) {
        grid_cell(grid, "%s", "");
        grid_cell(grid, for_job("Mend that and run again, or pass over it with \"pgs skip %s\"."),
                  output_field(error, "commit_lsn"));
        grid_end_row(grid);
    }
}

static void add_left_out(Grid *grid, const json_t *tables)
{
    for (size_t i = 0; i < json_array_size(tables); i++) {
        const json_t *table = json_array_get(tables, i);

        grid_cell(grid, "%s", i == 0 ? "left out" : "");
        grid_cell(grid, "%s.%s: %s. Have its owner run %s.", field_text(table, "schema"),
                  field_text(table, "table"), field_text(table, "reason"),
                  field_text(table, "repair"));
        grid_end_row(grid);
    }
}

static void add_left_undone(Grid *grid, const json_t *statements)
{
    const size_t count = json_array_size(statements);

    for (size_t i = 0; i < MIN(count, MOST_STATEMENTS_SHOWN); i++) {
        const json_t *statement = json_array_get(statements, i);

        grid_cell(grid, "%s", i == 0 ? "left undone" : "");
        grid_cell(grid, "%s: %s. On the target, run %s;", field_text(statement, "object"),
                  field_text(statement, "reason"), field_text(statement, "repair"));
        grid_end_row(grid);
    }
    if (count > MOST_STATEMENTS_SHOWN) {
        grid_cell(grid, "%s", "");
        grid_cell(grid, "and %zu more, which --json lists", count - MOST_STATEMENTS_SHOWN);
        grid_end_row(grid);
    }
}

/* Of many tables, only the unfinished ones are listed. */
static void print_tables(const json_t *tables)
{
    Grid grid = {.right_aligned = 1 << 2 | 1 << 3 | 1 << 4};
    size_t unlisted = 0;

    grid_row(&grid, "TABLE", "COPY", "ROWS", "SIZE", "DONE");
    for (size_t i = 0; i < json_array_size(tables); i++) {
        const json_t *table = json_array_get(tables, i);

        if (json_array_size(tables) > MOST_COPIED_TABLES_SHOWN &&
            strcmp(output_field(table, "state"), "copied") == 0) {
            unlisted++;
            continue;
        }
        grid_cell(&grid, "%s.%s", output_field(table, "schema"), output_field(table, "table"));
        grid_cell(&grid, "%s", output_field(table, "state"));
        add_value(&grid, &(Figure){.style = AS_COUNT, .suffix = ""},
                  json_object_get(table, "copied_rows"));
        add_value(&grid, &(Figure){.style = AS_SIZE, .suffix = ""},
                  json_object_get(table, "source_bytes"));
        if (!json_is_null(json_object_get(table, "percent")))
            grid_cell(&grid, "%lld%%", number_of(table, "percent"));
        grid_end_row(&grid);
    }
    if (unlisted > 0) {
        grid_cell(&grid, "%zu table%s", unlisted, output_plural(unlisted));
        grid_row(&grid, "copied");
    }
    putchar('\n');
    grid_print(&grid);
}

void status_print_text(const json_t *status)
{
    const json_t *tables = json_object_get(status, "tables");
    Grid grid = {0};

    add_figures(&grid, status);
    add_left_out(&grid, json_object_get(status, "left_out"));
    add_left_undone(&grid, json_object_get(status, "left_undone"));
    add_trouble(&grid, status);
    grid_print(&grid);
    if (json_array_size(tables) > 0)
        print_tables(tables);
}

void status_print_table(const json_t *statuses)
{
    Grid grid = {.right_aligned = 1 << 3 | 1 << 4 | 1 << 5};

    for (size_t i = 0; i < LENGTH(columns); i++)
        grid_cell(&grid, "%s", columns[i].label);
    grid_row(&grid, "PROBLEM");

    for (size_t row = 0; row < json_array_size(statuses); row++) {
        const json_t *status = json_array_get(statuses, row);
        const bool failed = strcmp(output_field(status, "state"), "failed") == 0;
        const char *error = output_field(json_object_get(status, "last_error"), "message");

        for (size_t i = 0; i < LENGTH(columns); i++)
            add_value(&grid, &columns[i], json_object_get(status, columns[i].key));
        grid_row(&grid, failed && error ? error : output_field(status, "problem"));
    }
    grid_print(&grid);
}
