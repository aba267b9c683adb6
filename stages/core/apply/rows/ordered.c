#include "ordered.h"

#include "base/mem.h"
#include "copyin.h"
#include "packed.h"
#include "pg/usercode.h"

static int64_t expected_rows(const Statement *statement)
{
    if (statement->action == ACTION_FIND_CONFLICT)
        return 0;
    if (statement->action == ACTION_FIND_ROW)
        return COUNT_FOR_NEXT;
    /* A trigger may well route the row elsewhere. */
    return statement->action == ACTION_INSERT && statement->table->target->has_triggers ? ANY_COUNT
                                                                                        : 1;
}

/*
 * libpq wants each value to end with a NUL. To spare a copy of the row, one stands for a moment in
 * the byte that follows, which is part of a length, or else the spare byte that every Buf has.
 */
void ordered_send_row(Pipeline *pipeline, Statement *statement, const Row *row,
                      const uint8_t *frame)
{
    static const char *values[2 * MAX_COLUMNS];
    static int lengths[2 * MAX_COLUMNS];
    static uint8_t displaced[2 * MAX_COLUMNS];
    Form *form = &statement->one;
    size_t size = 0;

    for (size_t i = 0; i < form->argument_count; i++) {
        const Value value = argument_value(&form->arguments[i], row);
        const Bytes packed = packed_bytes(value);

        lengths[i] = (int) packed.len;
        values[i] = value.len < 0 ? NULL : (const char *) (packed.data ? packed.data : value.data);
        if (values[i]) {
            displaced[i] = value.data[value.len];
            UNCONST(value.data)[value.len] = '\0';
            size += (size_t) value.len;
        }
    }

    pipeline_send_form(
        pipeline, form, (Params){values, (int) form->argument_count}, lengths,
        (Expectation){.rows = expected_rows(statement), .statement = statement, .frame = frame});
    pipeline->queued_bytes += size;

    for (size_t i = form->argument_count; i-- > 0;) {
        const Value value = argument_value(&form->arguments[i], row);

        if (values[i])
            UNCONST(value.data)[value.len] = displaced[i];
    }
}

/* Emptying tables leaves the path that users' functions need for the changes that follow. */
static void send_truncate(Pipeline *pipeline, const Item *item)
{
    pipeline_check(pipeline, empty_tables(pipeline->conn, item->tables, item->table_count),
                   (Expectation){.rows = ANY_COUNT, .frame = item->frame});
    if (!pipeline->failed && item->tables[0]->target->may_run_usercode)
        pipeline_send(pipeline, usercode_enter_sql(pipeline->conn), NO_PARAMS, ANY_COUNT);
}

void ordered_send_change(Pipeline *pipeline, const Item *item, const Row *row)
{
    Table *table = item->table;

    /* A trigger or a rule may decline the change, so its count says nothing of the row. */
    if (row->kind != FRAME_INSERT && table->target->has_triggers)
        ordered_send_row(pipeline, statement_for(table, ACTION_FIND_ROW, row), row, item->frame);
    ordered_send_row(pipeline, statement_for(table, action_of(row->kind), row), row, item->frame);
}

void ordered_send(Pipeline *pipeline, const Item *items, size_t count)
{
    for (const Item *item = items; item < items + count && !pipeline->failed; item++) {
        if (item->table) {
            const Change change = item_change(item);
            const Row row = row_of(item->table, &change, &change);

            ordered_send_change(pipeline, item, &row);
        } else if (item->table_count > 0 && pipeline_finish(pipeline)) {
            send_truncate(pipeline, item);
        }
    }
}
