#include "advance.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/mem.h"
#include "format/tuple.h"

enum {
    NUMBER_SIZE = 24
};

void advance_read(Table *table, const PGresult *result, int row)
{
    TargetTable *target = table->target;
    const int32_t at = relation_column(table->relation, PQgetvalue(result, row, 0));

    if (at >= 0)
        *APPEND(target->counters, target->counter_count) =
            (Counter){.column = (size_t) at,
                      .ascends = result_bool(result, row, 1),
                      .form.sql = result_copy(result, row, 2)};
}

static void observe(Counter *counter, Value value)
{
    char text[NUMBER_SIZE];
    char *end = NULL;

    if (value.len <= 0 || value.len >= NUMBER_SIZE)
        return;
    memcpy(text, value.data, (size_t) value.len);
    text[value.len] = '\0';
    errno = 0;

    const int64_t number = strtoll(text, &end, 10);
    if (errno != 0 || end == text ||
        (counter->seen &&
         (counter->ascends ? number <= counter->furthest : number >= counter->furthest)))
        return;
    counter->furthest = number;
    counter->seen = counter->due = true;
}

static void observe_row(const Item *item)
{
    static Value values[MAX_COLUMNS];
    const TargetTable *target = item->table->target;

    if (item->kind == FRAME_DELETE)
        return;
    table_split_row(item->table, item_change(item).new_row, values);
    for (size_t i = 0; i < target->counter_count; i++)
        observe(&target->counters[i], values[target->counters[i].column]);
}

/* After a failure the tables are described anew, so nothing here counts on a lost statement. */
void advance_send(Pipeline *pipeline, const Range *range)
{
    for (const Item *item = range->items; item < range->items + range->item_count; item++) {
        if (item->table && item->table_count > 0 && item->table->target->counter_count > 0)
            observe_row(item);
    }
    for (size_t i = 0; i < range->table_count; i++) {
        const TargetTable *target = range->tables[i]->target;

        for (Counter *c = target->counters; c < target->counters + target->counter_count; c++) {
            char text[NUMBER_SIZE];

            if (c->due && snprintf(text, sizeof text, "%" PRId64, c->furthest) > 0)
                pipeline_send_form(pipeline, &c->form, PARAMS(text), NULL,
                                   (Expectation){.rows = ANY_COUNT});
            c->due = false;
        }
    }
}
