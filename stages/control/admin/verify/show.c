#include "show.h"

#include <stdio.h>
#include <stdlib.h>

#include "drift.h"
#include "job/scope.h"
#include "pg/query.h"

static const char *const outcomes[] = {
    [OUTCOME_UNSETTLED] = "unsettled",
    [OUTCOME_SAME] = "same",
    [OUTCOME_DIFFERENT] = "different",
    [OUTCOME_MISSING] = "missing",
};

static int by_name(const void *a, const void *b)
{
    const json_t *left = ((const Subject *) a)->report;
    const json_t *right = ((const Subject *) b)->report;
    const int order = strcmp(output_field(left, "schema"), output_field(right, "schema"));

    return order ? order : strcmp(output_field(left, "table"), output_field(right, "table"));
}

/* "(a, b)=(1, 2)", as the server words a key. */
static char *key_text(json_t *key)
{
    Buf names = {0};
    Buf values = {0};

    for (void *at = json_object_iter(key); at; at = json_object_iter_next(key, at)) {
        const char *comma = names.len > 0 ? ", " : "";
        const char *value = json_string_value(json_object_iter_value(at));

        buf_printf(&names, "%s%s", comma, json_object_iter_key(at));
        buf_printf(&values, "%s%s", comma, value ? value : "null");
    }

    char *text = xsprintf("(%s)=(%s)", buf_str(&names), buf_str(&values));
    buf_free(&names);
    buf_free(&values);
    return text;
}

static int by_key(const void *a, const void *b)
{
    char *left = key_text(json_object_get(*(json_t *const *) a, "key"));
    char *right = key_text(json_object_get(*(json_t *const *) b, "key"));
    const int order = strverscmp(left, right);

    free(left);
    free(right);
    return order;
}

static void sort_differences(json_t *list)
{
    const size_t count = json_array_size(list);
    json_t **items = xcalloc(count, sizeof(json_t *));

    for (size_t i = 0; i < count; i++)
        items[i] = json_incref(json_array_get(list, i));
    qsort((void *) items, count, sizeof(json_t *), by_key);
    for (size_t i = 0; i < count; i++)
        json_array_set_new(list, i, items[i]);
    free((void *) items);
}

static void complete_report(Conn *source, const Subject *subject, const char *strays,
                            bool repairable)
{
    json_t *report = subject->report;

    json_object_set_new(report, "result", json_string(outcomes[subject->outcome]));
    sort_differences(json_object_get(report, "differences"));
    if (subject->outcome == OUTCOME_UNSETTLED) {
        json_object_set_new(report, "problem",
                            json_string("it kept being truncated, rewritten or altered"));
    } else if (subject->outcome != OUTCOME_SAME && repairable && !output_field(report, "repair")) {
        char *repair = scope_repair(source, subject->oid, strays);
        json_object_set_new(report, "repair", output_text(repair));
        free(repair);
    }
}

static void add_summary(Grid *grid, const json_t *report)
{
    const json_t *masked = json_object_get(report, "masked_columns");
    Buf note = {0};

    grid_cell(grid, "%s.%s", output_field(report, "schema"), output_field(report, "table"));
    for (Side side = 0; side < SIDES; side++) {
        const json_t *rows =
            json_object_get(report, side == SOURCE ? "source_rows" : "target_rows");
        grid_cell(grid, "%s",
                  json_is_null(rows) ? "-" : number_text((uint64_t) json_integer_value(rows)).text);
    }

    buf_puts(&note, output_field(report, "result"));
    if (output_field(report, "problem"))
        buf_printf(&note, ": %s", output_field(report, "problem"));
    for (size_t i = 0; i < json_array_size(masked); i++)
        buf_printf(&note, "%s%s", i > 0 ? ", " : "; masked, and so left out: ",
                   json_string_value(json_array_get(masked, i)));
    grid_row(grid, buf_str(&note));
    buf_free(&note);
}

static void print_differences(const json_t *report)
{
    const json_t *differences = json_object_get(report, "differences");
    Grid grid = {0};

    grid_end_row(&grid);
    grid_cell(&grid, "%s.%s on the target:", output_field(report, "schema"),
              output_field(report, "table"));
    grid_end_row(&grid);
    for (size_t i = 0; i < json_array_size(differences); i++) {
        const json_t *difference = json_array_get(differences, i);
        char *key = key_text(json_object_get(difference, "key"));

        grid_row(&grid, "", output_field(difference, "kind"), key);
        free(key);
    }
    if (json_is_true(json_object_get(report, "more_differences")))
        grid_row(&grid, "", "and more; --max-keys says how many to show");
    if (output_field(report, "repair"))
        grid_row(&grid, "", "repair", output_field(report, "repair"));
    grid_print(&grid);
}

static void print_text(const json_t *tables, const size_t *tally, const Comparison *comparison)
{
    const size_t count = json_array_size(tables);
    Grid grid = {.right_aligned = 1 << 1 | 1 << 2};

    grid_row(&grid, "TABLE", "SOURCE ROWS", "TARGET ROWS", "RESULT");
    for (size_t i = 0; i < count; i++)
        add_summary(&grid, json_array_get(tables, i));
    grid_print(&grid);

    for (size_t i = 0; i < count; i++) {
        const json_t *report = json_array_get(tables, i);

        if (output_field(report, "repair") ||
            json_array_size(json_object_get(report, "differences")) > 0)
            print_differences(report);
    }

    drift_print(comparison->drift);

    const bool stuck = comparison->stuck_at != LSN_NONE;
    const size_t different = tally[OUTCOME_DIFFERENT] + tally[OUTCOME_MISSING];
    const LsnText position = lsn_text(comparison->position);

    putchar('\n');
    if (comparison->cut_over)
        printf("The job has been cut over, so both sides were compared as they stand.\n");
    if (different > 0)
        printf("Different at %s: %zu of %zu table%s.\n", position.text, different, count,
               output_plural(count));
    if (tally[OUTCOME_UNSETTLED] > 0)
        printf("Could not be compared: %zu of %zu table%s.\n", tally[OUTCOME_UNSETTLED], count,
               output_plural(count));
    if (drift_fails(comparison->drift))
        printf("The target's schema is not as the job has made it.\n");
    else if (tally[OUTCOME_SAME] == count && !stuck)
        printf("The same on both sides at %s: %zu of %zu table%s.\n", position.text, count, count,
               output_plural(count));
    if (stuck)
        printf(
            "The target is behind: the job is stuck at %s, before a change that it cannot apply.\n"
            "The differences include all that the source has committed since.\n",
            lsn_text(comparison->stuck_at).text);
    output_flush();
}

ExitCode show_result(Conn *source, const Comparison *comparison, const char *strays)
{
    Subject *subjects = comparison->subjects;
    const size_t count = comparison->count;
    json_t *tables = json_array();
    size_t tally[LENGTH(outcomes)] = {0};

    if (count > 0)
        qsort(subjects, count, sizeof *subjects, by_name);
    for (size_t i = 0; i < count; i++) {
        complete_report(source, &subjects[i], strays, !comparison->cut_over);
        json_array_append(tables, subjects[i].report);
        tally[subjects[i].outcome]++;
    }

    const bool at_fault = comparison->stuck_at != LSN_NONE || drift_fails(comparison->drift);

    if (setting_is_on(source->settings, SET_JSON))
        output_json(json_pack("{ss sb so so sO sO?}", "job", conn_job(source), "same",
                              tally[OUTCOME_SAME] == count && !at_fault, "position",
                              output_lsn(comparison->position), "stuck_at",
                              output_lsn(comparison->stuck_at), "tables", tables,
                              "schema_differences", comparison->drift));
    else
        print_text(tables, tally, comparison);
    json_decref(tables);

    if (tally[OUTCOME_DIFFERENT] + tally[OUTCOME_MISSING] > 0 || at_fault)
        return PGS_EXIT_CONFLICT;
    return tally[OUTCOME_UNSETTLED] > 0 ? PGS_EXIT_FAILURE : PGS_EXIT_OK;
}
