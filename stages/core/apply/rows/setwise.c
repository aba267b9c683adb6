#include "setwise.h"

#include <stdlib.h>

#include "arrays.h"
#include "base/mem.h"
#include "binary.h"
#include "copyin.h"
#include "ordered.h"
#include "packed.h"

enum {
    FEWEST_FOR_COPY = 256,
    FEWEST_TO_SORT = 256,
    MANY_STATEMENTS = 256,
    ROWS_TO_PLAN = 16,       /* as many rows, sent alone, cost about as much as planning a set */
    ROWS_A_STATEMENT = 2048, /* so that the target starts on a set while the rest is packed */
};

Row operation_row(const Operation *operation, const Item *items)
{
    const Change first = item_change(&items[operation->first]);
    const Change last = item_change(&items[operation->last]);

    return row_of(items[operation->first].table, &first, &last);
}

/*
 * A version of a row may go unwritten only if the target would have taken it: if each value that
 * might be refused is also in the next version or, where a delete follows, in the one before.
 */
static bool may_pass_over(const Item *item, const Item *successor)
{
    static Value next_row[MAX_COLUMNS];
    const Table *table = item->table;

    if (table != successor->table || item->kind == FRAME_DELETE)
        return false;

    const Change change = item_change(item);
    const Change next = item_change(successor);
    const Row row = row_of(table, &change, &change);
    const bool deleted = next.kind == FRAME_DELETE;
    const Value *witness = deleted ? row.old_row : next_row;

    if (!deleted)
        table_split_row(table, next.new_row, next_row);

    for (size_t i = 0; i < table->relation->column_count; i++) {
        const TargetColumn *column = &table->target->columns[i];
        const Value lost = row.new_row[i];
        const bool at_risk = column->guarded || (column->not_null && lost.len == VALUE_NULL);
        const bool witnessed =
            (!deleted || table->relation->columns[i].is_key) && value_equal(lost, witness[i]);

        if (at_risk && lost.len != VALUE_UNCHANGED && !witnessed)
            return false;
    }
    return true;
}

/* A radix sort, which is stable, on the few bytes of the order that differ at all. */
static void sort_operations(Operation *operations, size_t count)
{
    Operation *unsorted = xcalloc(count, sizeof *unsorted);
    uint64_t differing = 0;

    for (size_t i = 0; i < count; i++)
        differing |= operations[i].order ^ operations[0].order;

    for (uint32_t shift = 0; shift < 64; shift += 8) {
        size_t starts[UINT8_MAX + 2] = {0};

        if ((uint8_t) (differing >> shift) == 0)
            continue;
        memcpy(unsorted, operations, count * sizeof *operations);
        for (size_t i = 0; i < count; i++)
            starts[(uint8_t) (unsorted[i].order >> shift) + 1]++;
        for (size_t byte = 1; byte < LENGTH(starts); byte++)
            starts[byte] += starts[byte - 1];
        for (size_t i = 0; i < count; i++)
            operations[starts[(uint8_t) (unsorted[i].order >> shift)]++] = unsorted[i];
    }
    free(unsorted);
}

/* Plain changes of one kind all have the same, which is found without another look at the row. */
static Statement *statement_of(const Operation *operation, const Item *items)
{
    const Item *first = &items[operation->first];
    const Item *last = &items[operation->last];
    const Action action = action_of(first->kind == FRAME_INSERT ? FRAME_INSERT : last->kind);
    Statement *other = NULL;
    Statement **known = first->plain && last->plain ? &first->table->target->plain[action] : &other;

    if (!*known) {
        const Row row = operation_row(operation, items);
        *known = statement_for(first->table, action, &row);
    }
    return *known;
}

Operation *setwise_list(const Item *items, const Plan *plan, size_t *listed)
{
    Operation *operations = xcalloc(plan->count, sizeof *operations);
    bool *folded = xcalloc(plan->count, sizeof *folded);
    size_t count = 0;

    for (uint32_t i = 0; i < plan->count; i++) {
        Operation operation = {(uint64_t) plan->entries[i].round << 32, NULL, i, i};

        if (folded[i] || items[i].table_count == 0)
            continue;
        if (items[i].table) {
            for (uint32_t next = 0; (next = plan->entries[operation.last].successor) &&
                                    may_pass_over(&items[operation.last], &items[next]);) {
                folded[next] = true;
                operation.last = next;
            }

            operation.statement = statement_of(&operation, items);
            operation.order |= (uint64_t) operation.statement->action << 30 |
                               (operation.statement->serial & ((1U << 30) - 1));
        }
        operations[count++] = operation;
    }
    free(folded);
    sort_operations(operations, count);
    *listed = count;
    return operations;
}

/* COPY saves about a microsecond a row, but cannot be pipelined: it costs three round trips. */
static bool copy_pays(const Pipeline *pipeline, size_t rows)
{
    return rows >= FEWEST_FOR_COPY + 3 * (size_t) pipeline->conn->round_trip_us;
}

/* False if some value must stay text, and with it all the others. */
static bool put_binary_tuples(Buf *tuples, const Operation *set, size_t count, const Item *items)
{
    const Table *table = set->statement->table;
    const Relation *relation = table->relation;
    const size_t sent = relation->column_count - (table->shard != NULL);

    for (size_t i = 0; i < count; i++) {
        const Value *row = operation_row(&set[i], items).new_row;

        buf_put_u16(tuples, (uint16_t) sent);
        for (size_t k = 0; k < relation->column_count; k++) {
            if (!table->target->columns[k].same_type ||
                (k < sent && !binary_put(tuples, relation->columns[k].type_oid, row[k])))
                return false;
        }
    }
    return true;
}

/* The values are converted while the target works on the statements before. */
static void send_copy(Pipeline *pipeline, const Operation *set, size_t count, const Item *items)
{
    Buf tuples = {0};

    pipeline_flush(pipeline);

    const bool binary = set->statement->table->target->takes_binary &&
                        put_binary_tuples(&tuples, set, count, items);

    if (pipeline_finish(pipeline)) {
        CopyIn copy = copyin_start(pipeline->conn, set->statement->table, binary ? COPY_BINARY : 0);

        if (binary)
            copyin_tuples(&copy, buf_bytes(&tuples));
        for (size_t i = 0; i < count && !binary; i++)
            copyin_row(&copy, operation_row(&set[i], items).new_row);

        const Expectation expectation = {.rows = (int64_t) count, .statement = set->statement};
        PGresult *result = copyin_end(&copy);

        if (result)
            pipeline_check(pipeline, result, expectation);
        else
            pipeline_expect_copy(pipeline, expectation);
    }
    buf_free(&tuples);
}

static void send_arrays(Pipeline *pipeline, const Operation *set, size_t count, const Item *items)
{
    Form *form = &set->statement->many;
    Arrays arrays = arrays_new(form->argument_count);

    for (size_t i = 0; i < count; i++) {
        const Row row = operation_row(&set[i], items);
        arrays_add(&arrays, form, &row);
    }
    arrays_finish(&arrays);
    pipeline_send_form(pipeline, form, (Params){arrays.values, (int) arrays.width}, arrays.lengths,
                       (Expectation){.rows = (int64_t) count, .statement = set->statement});
    arrays_free(&arrays);
}

static bool can_join_a_set(const Operation *operation, const Item *items)
{
    return operation->statement && operation->statement->many.sql &&
           !items[operation->first].large && !items[operation->last].large;
}

/* Each statement of such a set reads the whole table. */
static bool scans_table(const Operation *set)
{
    return set->statement && set->statement->action != ACTION_INSERT &&
           !set->statement->table->target->indexed;
}

/* Among very many tables, most get too few rows to pay for a second plan. */
static bool goes_row_by_row(const Pipeline *pipeline, const Operation *set, size_t count)
{
    set->statement->rows += count;
    return count == 1 || (pipeline->prepared >= MANY_STATEMENTS &&
                          set->statement->rows < ROWS_TO_PLAN && !scans_table(set));
}

/* Near enough to an index's order: a whole number by its size, and anything else by its start. */
static uint64_t rank_of(Value value)
{
    uint64_t number = 0;
    uint64_t start = 0;
    bool numeric = true;

    for (int32_t i = 0; i < value.len && numeric; i++) {
        numeric = value.data[i] >= '0' && value.data[i] <= '9';
        number = number * 10 + (value.data[i] - (uint64_t) '0');
    }
    for (int32_t i = 0; i < (int32_t) sizeof start && !numeric; i++)
        start = start << 8 | (i < value.len ? value.data[i] : 0);
    return numeric ? number : start;
}

/*
 * Rows that are found in the order of their keys share pages of the index that are still in the
 * processor's cache. But updates that could meet in a unique index succeed best in source order.
 */
static void sort_by_key(Operation *set, size_t count, const Item *items)
{
    const Table *table = set->statement->table;
    const bool updates = set->statement->action == ACTION_UPDATE;
    size_t key = 0;
    bool ascending = true;

    for (size_t i = table->relation->column_count; i-- > 0;) {
        const TargetColumn *column = &table->target->columns[i];

        if (updates && column->guarded && (!column->equals || set->statement->has_old))
            return;
        key = column->equals ? i : key;
    }
    for (size_t i = 0; i < count; i++) {
        set[i].order = rank_of(operation_row(&set[i], items).old_row[key]);
        ascending &= i == 0 || set[i - 1].order <= set[i].order;
    }
    if (!ascending)
        sort_operations(set, count);
}

static void send_set(Pipeline *pipeline, Operation *set, size_t count, const Item *items)
{
    if (!set->statement) {
        ordered_send(pipeline, &items[set->first], 1);
    } else if (goes_row_by_row(pipeline, set, count)) {
        for (size_t i = 0; i < count; i++) {
            const Row row = operation_row(&set[i], items);

            packed_make(set->statement, &row);
            ordered_send_row(pipeline, set->statement, &row, NULL);
        }
    } else if (set->statement->action == ACTION_INSERT && copy_pays(pipeline, count)) {
        send_copy(pipeline, set, count, items);
    } else if (scans_table(set)) {
        send_arrays(pipeline, set, count, items);
    } else {
        if (set->statement->action != ACTION_INSERT && count >= FEWEST_TO_SORT)
            sort_by_key(set, count, items);
        for (size_t i = 0; i < count; i += ROWS_A_STATEMENT)
            send_arrays(pipeline, &set[i], MIN(count - i, ROWS_A_STATEMENT), items);
    }
}

size_t setwise_send(Pipeline *pipeline, const Item *items, Operation *operations, size_t count,
                    size_t wanted)
{
    size_t end = 0;

    for (size_t start = 0; start < wanted && !pipeline->failed; start = end) {
        Operation *set = &operations[start];
        const size_t limit = scans_table(set) ? count : wanted;

        end = start + 1;
        while (end < limit && operations[end].order == set->order && can_join_a_set(set, items) &&
               can_join_a_set(&operations[end], items))
            end++;
        send_set(pipeline, set, end - start, items);
    }
    return end;
}
