/*
 * The fold, against a model: tables of (key, small, large), where each value is one letter.
 * Applying a batch by its plan must give the rows that applying it in order gives.
 */
#include <stdio.h>
#include <stdlib.h>

#include "core/batch/fold.h"
#include "format/batcher.h"
#include "format/changes.h"
#include "format/relation.h"
#include "format/tuple.h"
#include "lib/check.h"

enum {
    KEYED = 1,
    FULL = 2
}; /* the tables' OIDs */
enum {
    COLUMNS = 3,
    MOST_ROWS = 64,
    MOST_CHANGES = 24
};
enum {
    NULL_LETTER = '-',
    UNCHANGED_LETTER = '='
};

typedef struct {
    FrameKind kind;
    uint32_t table;
    char old_row[COLUMNS + 1]; /* empty if the change has none */
    char new_row[COLUMNS + 1];
} Edit;

typedef struct {
    uint32_t table;
    char letters[COLUMNS + 1];
    uint32_t visible_from; /* a statement cannot see the rows that it writes */
} Row;

typedef struct {
    Row rows[MOST_ROWS];
    uint32_t count;
} Model;

static void put_relation(Buf *out, uint32_t oid)
{
    char name[] = "x";
    Column columns[COLUMNS];

    for (int i = 0; i < COLUMNS; i++)
        columns[i] = (Column){name, i == 0 || oid == FULL, .type_schema = name, .type_name = name};
    relation_put(out, &(Relation){oid, name, name, oid == FULL ? IDENTITY_FULL : IDENTITY_DEFAULT,
                                  false, columns, COLUMNS});
}

static Buf tuple_of(const char *letters)
{
    Buf tuple = {0};

    if (*letters)
        buf_put_u16(&tuple, COLUMNS);
    for (; *letters; letters++) {
        const int32_t len = *letters == NULL_LETTER        ? VALUE_NULL
                            : *letters == UNCHANGED_LETTER ? VALUE_UNCHANGED
                                                           : 1;
        value_put(&tuple, (Value){(const uint8_t *) letters, len});
    }
    return tuple;
}

static void put_edit(Buf *out, const Edit *edit)
{
    Buf old_row = tuple_of(edit->old_row);
    Buf new_row = tuple_of(edit->new_row);
    uint8_t oid[4];

    store_u32(oid, edit->table);
    if (edit->kind == FRAME_TRUNCATE)
        truncate_put(out, &(Truncate){.relations = {oid, sizeof oid}});
    else if (edit->kind == FRAME_RELATION)
        put_relation(out, edit->table);
    else
        change_put(out,
                   &(Change){edit->kind, edit->table, 0, buf_bytes(&old_row), buf_bytes(&new_row)});
    buf_free(&old_row);
    buf_free(&new_row);
}

static const Plan *plan_for(Fold *fold, const Edit *edits, size_t count)
{
    Buf frames = {0};

    put_relation(&frames, KEYED);
    put_relation(&frames, FULL);
    for (size_t i = 0; i < count; i++)
        put_edit(&frames, &edits[i]);

    const Plan *plan = fold_batch(fold, buf_bytes(&frames));
    Bytes run = buf_bytes(&frames);
    uint64_t digest = 0;

    for (Frame frame; frame_next(&run, &frame);)
        digest = plan_digest(digest, &frame);
    CHECK(plan->batch_size == frames.len && plan->digest == digest);
    buf_free(&frames);
    return plan;
}

static Row *find(Model *model, uint32_t table, const char *letters, uint32_t round)
{
    for (Row *row = model->rows; row < model->rows + model->count; row++) {
        if (row->table == table && row->visible_from <= round &&
            memcmp(row->letters, letters, table == FULL ? COLUMNS : 1) == 0)
            return row;
    }
    return NULL;
}

/* Applies a chain as one change. False if a row is missing or a key is taken. */
static bool apply(Model *model, const Edit *first, const Edit *last, uint32_t round)
{
    Row row = {.table = first->table};

    if (first->kind == FRAME_TRUNCATE) {
        for (uint32_t i = model->count; i-- > 0;) {
            if (model->rows[i].table == first->table)
                model->rows[i] = model->rows[--model->count];
        }
        return true;
    }
    if (first->kind != FRAME_INSERT) {
        Row *taken =
            find(model, row.table, *first->old_row ? first->old_row : first->new_row, round);
        if (!taken)
            return false;
        row = *taken;
        *taken = model->rows[--model->count];
    }
    if (last->kind == FRAME_DELETE)
        return true;

    for (int i = 0; i < COLUMNS; i++) {
        if (last->new_row[i] != UNCHANGED_LETTER)
            row.letters[i] = last->new_row[i];
    }
    if (row.table == KEYED && find(model, KEYED, row.letters, UINT32_MAX))
        return false;
    row.visible_from = round + 1;
    model->rows[model->count++] = row;
    return true;
}

static char one_of(const char *letters)
{
    return letters[random_below((uint32_t) strlen(letters))];
}

/* An edit as pgoutput would send it. It may yet collide with a key. */
static Edit random_edit(const Model *model)
{
    Edit edit = {FRAME_INSERT,
                 random_below(2) ? KEYED : FULL,
                 "",
                 {one_of("abc"), one_of("x-"), one_of("LM")}};

    if (random_below(40) == 0)
        return (Edit){FRAME_TRUNCATE, edit.table, "", ""};
    if (random_below(8) >= model->count)
        return edit;

    const Row *row = &model->rows[random_below(model->count)];
    edit.table = row->table;
    edit.kind = random_below(4) ? FRAME_UPDATE : FRAME_DELETE;
    memcpy(edit.old_row, row->letters, COLUMNS);
    if (edit.table == KEYED)
        memset(edit.old_row + 1, NULL_LETTER, COLUMNS - 1);
    if (random_below(2))
        edit.new_row[0] = row->letters[0];
    if (random_below(2))
        edit.new_row[2] = UNCHANGED_LETTER;

    if (edit.kind == FRAME_DELETE)
        edit.new_row[0] = '\0';
    else if (edit.new_row[0] == row->letters[0] && random_below(4) == 0)
        edit.new_row[0] = UNCHANGED_LETTER; /* a key that is stored out of line */
    else if (edit.new_row[0] == row->letters[0] && edit.table == KEYED)
        edit.old_row[0] = '\0';
    return edit;
}

/* Makes edits that the model takes, and applies them in order. */
static void evolve(Model *model, Edit *edits, uint32_t count)
{
    for (uint32_t i = 0; i < count;) {
        Model next = *model;

        edits[i] = random_edit(model);
        if (apply(&next, &edits[i], &edits[i], i)) {
            *model = next;
            i++;
        }
    }
    for (uint32_t i = 0; i < model->count; i++)
        model->rows[i].visible_from = 0;
}

static _Noreturn void show_failure(const Edit *edits, const Plan *plan, uint32_t failed)
{
    for (uint32_t i = 0; i < plan->count; i++)
        fprintf(stderr, "# %2u: %c table %u (%s) to (%s), round %u, successor %u%s\n", i,
                edits[i].kind, edits[i].table, edits[i].old_row, edits[i].new_row,
                plan->entries[i].round, plan->entries[i].successor, i == failed ? ": fails" : "");
    exit(EXIT_FAILURE);
}

static void follow_plan(Model *model, const Edit *edits, const Plan *plan, bool by_chains)
{
    bool absorbed[MOST_CHANGES] = {false};
    uint32_t order[MOST_CHANGES] = {0};

    for (uint32_t i = 0; i < plan->count; i++) {
        const uint32_t other = random_below(i + 1);
        order[i] = order[other];
        order[other] = i;
        if (by_chains && plan->entries[i].successor != NO_SUCCESSOR)
            absorbed[plan->entries[i].successor] = true;
        CHECK(plan->entries[i].round < plan->count);
    }
    for (uint32_t round = 0; round < plan->count; round++) {
        for (uint32_t i = 0; i < plan->count; i++) {
            uint32_t last = order[i];

            if (absorbed[last] || plan->entries[last].round != round)
                continue;
            while (by_chains && plan->entries[last].successor != NO_SUCCESSOR)
                last = plan->entries[last].successor;
            if (!apply(model, &edits[order[i]], &edits[last], round))
                show_failure(edits, plan, order[i]);
        }
    }
}

static void check_same_rows(Model actual, const Model *expected)
{
    CHECK(actual.count == expected->count);
    for (const Row *row = expected->rows; row < expected->rows + expected->count; row++) {
        Row *match = find(&actual, row->table, row->letters, UINT32_MAX);
        CHECK(match && strcmp(match->letters, row->letters) == 0);
        *match = actual.rows[--actual.count];
    }
}

static void check_random_batches(bool by_chains)
{
    Fold *fold = fold_new();
    Model ordered = {0};

    for (int batch = 0; batch < 10000; batch++) {
        const uint32_t count = 1 + random_below(MOST_CHANGES);
        Edit edits[MOST_CHANGES];
        Model planned = ordered;

        evolve(&ordered, edits, count);
        const Plan *plan = plan_for(fold, edits, count);
        CHECK(plan->count == count);
        follow_plan(&planned, edits, plan, by_chains);
        check_same_rows(planned, &ordered);
    }
    fold_free(fold);
}

static void rounds_equal_source_order(void)
{
    check_random_batches(false);
}

static void chains_equal_source_order(void)
{
    check_random_batches(true);
}

/* `expected` has each change's round, and its successor after a ">". */
static void check_plan(const char *expected, const Edit *edits, size_t count)
{
    Fold *fold = fold_new();
    const Plan *plan = plan_for(fold, edits, count);
    Buf shown = {0};

    for (size_t i = 0; i < plan->count; i++) {
        buf_printf(&shown, "%s%u", i ? " " : "", plan->entries[i].round);
        if (plan->entries[i].successor != NO_SUCCESSOR)
            buf_printf(&shown, ">%u", plan->entries[i].successor);
    }
    CHECK(strcmp(buf_str(&shown), expected) == 0);
    buf_free(&shown);
    fold_free(fold);
}

#define CHECK_PLAN(expected, ...)                                                                  \
    check_plan(expected, (Edit[]){__VA_ARGS__}, LENGTH(((Edit[]){__VA_ARGS__})))

static void ordinary_work_folds(void)
{
    CHECK_PLAN("0 0 0 0", {'I', KEYED, "", "axL"}, {'U', KEYED, "", "bxL"}, {'D', KEYED, "c--", ""},
               {'I', FULL, "", "axL"});
    CHECK_PLAN("0>1 1>2 2", {'I', KEYED, "", "axL"}, {'U', KEYED, "", "a-L"},
               {'U', KEYED, "", "axM"});
    CHECK_PLAN("0>1 1>2 2", {'U', KEYED, "", "ax="}, {'U', KEYED, "", "a-="},
               {'D', KEYED, "a--", ""});
    CHECK_PLAN("0 0", {'D', FULL, "axL", ""}, {'D', FULL, "axL", ""});
}

static void nothing_that_could_fail_is_folded_away(void)
{
    CHECK_PLAN("0 1", {'I', KEYED, "", "axL"}, {'D', KEYED, "a--", ""});
    CHECK_PLAN("0 1", {'D', KEYED, "a--", ""}, {'I', KEYED, "", "axL"});
}

static void truncates_and_new_shapes_are_fences(void)
{
    CHECK_PLAN("0 1 2", {'I', KEYED, "", "axL"}, {'T', KEYED, "", ""}, {'I', KEYED, "", "bxL"});
    CHECK_PLAN("0 1", {'U', KEYED, "", "axL"}, {'R', KEYED, "", ""}, {'U', KEYED, "", "axM"});
}

static void many_keys_stay_apart(void)
{
    enum {
        KEYS = 26 * 26 * 26
    };
    Edit *edits = xcalloc(2 * (size_t) KEYS, sizeof *edits);
    Fold *fold = fold_new();

    for (int i = 0; i < KEYS; i++) {
        edits[i] =
            (Edit){FRAME_INSERT,
                   FULL,
                   "",
                   {(char) ('a' + i % 26), (char) ('a' + i / 26 % 26), (char) ('a' + i / 676)}};
        edits[KEYS + i] = (Edit){FRAME_UPDATE, FULL, "", "---"};
        memcpy(edits[KEYS + i].old_row, edits[i].new_row, COLUMNS);
    }
    const Plan *plan = plan_for(fold, edits, 2 * (size_t) KEYS);
    for (uint32_t i = 0; i < KEYS; i++)
        CHECK(plan->entries[i].round == 0 && plan->entries[i].successor == KEYS + i);
    fold_free(fold);
    free(edits);
}

/* Feeds frames of these kinds to a batcher with room for four; "." is a quiet moment. */
static void check_batches(const char *kinds, const char *expected)
{
    Batcher batcher = {.limit = (size_t) 4 * FRAME_HEAD_SIZE};
    Buf shown = {0};

    for (; *kinds; kinds++) {
        const uint8_t head[FRAME_HEAD_SIZE] = {[4] = (uint8_t) *kinds};
        Frame frame = frame_at(head);

        if (*kinds != '.')
            batcher_add(&batcher, &frame);
        for (bool quiet = *kinds == '.'; quiet || batcher_is_full(&batcher); quiet = false) {
            for (Bytes batch = batcher_peek(&batcher); frame_next(&batch, &frame);)
                buf_put_u8(&shown, (uint8_t) frame.kind);
            buf_puts(&shown, "|");
            batcher_drop(&batcher);
        }
    }
    CHECK(strcmp(buf_str(&shown), expected) == 0);
    buf_free(&shown);
    buf_free(&batcher.frames);
}

static void batches_hold_whole_transactions_or_one_piece(void)
{
    check_batches("BCBC", "BCBC|");
    check_batches("BICBI.C.", "BIC||BIC|");
    check_batches("BCBIIIIIIICBC.", "BC|BIII|IIII|C|BC|");
}

int main(void)
{
    static const Test tests[] = {
        {"rounds, each in any order, equal source order", rounds_equal_source_order},
        {"chains applied as one change equal source order", chains_equal_source_order},
        {"ordinary work folds", ordinary_work_folds},
        {"nothing that could fail is folded away", nothing_that_could_fail_is_folded_away},
        {"truncates and new row shapes are fences", truncates_and_new_shapes_are_fences},
        {"many keys stay apart", many_keys_stay_apart},
        {"a batch holds whole transactions, or one piece",
         batches_hold_whole_transactions_or_one_piece},
    };
    return tests_run(tests, LENGTH(tests));
}
