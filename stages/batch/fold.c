/*
 * A change takes the row under its old key, and leaves one under its new key.
 *
 * Under a real key there is one such row at most, so a change waits for whatever last touched
 * either key. Under REPLICA IDENTITY FULL the whole row is the key and equal rows are
 * interchangeable, so a change waits only for the one that wrote the row it takes.
 */
#include "fold.h"

#include <stdlib.h>

#include "format/changes.h"
#include "keymap.h"
#include "mem.h"

/* What is kept of a change that left a row. */
typedef struct {
    const uint8_t *frame;
    uint32_t twin; /* an earlier writer of an equal row, or NO_CHANGE */
    bool inserted; /* it is an insert, or follows from one */
} Written;

struct Fold {
    OidMap relations;
    KeyMap keys;
    Plan plan;
    Written *written; /* beside the plan's entries */
    size_t capacity;
    uint32_t first_round; /* that is open to new changes */
    uint32_t round_count;
    Value old_row[MAX_COLUMNS];
    Value new_row[MAX_COLUMNS];
    Value earlier_row[MAX_COLUMNS];
};

Fold *fold_new(void)
{
    return xcalloc(1, sizeof(Fold));
}

void fold_reset(Fold *fold)
{
    oidmap_clear(&fold->relations, relation_free);
}

void fold_free(Fold *fold)
{
    fold_reset(fold);
    keymap_free(&fold->keys);
    free(fold->plan.entries);
    free(fold->written);
    free(fold);
}

/* Puts all later changes after all earlier ones. */
static void fence(Fold *fold)
{
    fold->first_round = fold->round_count;
    keymap_clear(&fold->keys);
}

static void add_entry(Fold *fold, uint32_t round, Written written)
{
    if (fold->plan.count == fold->capacity) {
        fold->capacity = MAX(fold->capacity * 2, 64);
        fold->plan.entries = xrealloc(fold->plan.entries, fold->capacity * sizeof(PlanEntry));
        fold->written = xrealloc(fold->written, fold->capacity * sizeof(Written));
    }
    fold->written[fold->plan.count] = written;
    fold->plan.entries[fold->plan.count++] = (PlanEntry){round, NO_SUCCESSOR};
    fold->round_count = MAX(fold->round_count, round + 1);
}

static bool has_key(const Relation *relation)
{
    for (size_t i = 0; i < relation->column_count; i++) {
        if (relation->columns[i].is_key)
            return true;
    }
    return relation->identity == IDENTITY_FULL;
}

static bool same_key(const Relation *relation, const Value *a, const Value *b)
{
    for (size_t i = 0; i < relation->column_count; i++) {
        if (relation->columns[i].is_key && b[i].len != VALUE_UNCHANGED && !value_equal(a[i], b[i]))
            return false;
    }
    return true;
}

/* True if the update in `new_row` sends every value that the earlier change did. */
static bool overwrites(Fold *fold, const Relation *relation, const Written *earlier)
{
    bool split = false;

    for (size_t i = 0; i < relation->column_count; i++) {
        if (fold->new_row[i].len != VALUE_UNCHANGED)
            continue;
        if (!split) {
            const Frame frame = frame_at(earlier->frame);
            tuple_split(change_parse(&frame).new_row, fold->earlier_row, relation->column_count);
            split = true;
        }
        if (fold->earlier_row[i].len != VALUE_UNCHANGED)
            return false;
    }
    return true;
}

static bool supersedes(Fold *fold, const Relation *relation, const Change *change,
                       const Written *earlier)
{
    /* The insert is kept, because it must fail if the target has such a row already. */
    if (change->kind == FRAME_DELETE)
        return !earlier->inserted;

    /* Moved to an earlier round, a new key could meet the row that has yet to give it up. */
    if (relation->identity != IDENTITY_FULL && change->old_row.len > 0 &&
        !same_key(relation, fold->old_row, fold->new_row))
        return false;
    return overwrites(fold, relation, earlier);
}

static void fold_change(Fold *fold, const Frame *frame)
{
    const Change change = change_parse(frame);
    const Relation *relation = relation_lookup(&fold->relations, change.relation);
    const bool full = relation->identity == IDENTITY_FULL;
    const uint32_t index = (uint32_t) fold->plan.count;
    Written written = {frame->whole.data, NO_CHANGE, change.kind == FRAME_INSERT};
    uint32_t round = fold->first_round;
    KeyState *key = NULL;
    bool moves = false;

    if (!has_key(relation)) {
        add_entry(fold, round, written);
        return;
    }
    if (change.old_row.len > 0)
        tuple_split(change.old_row, fold->old_row, relation->column_count);
    if (change.new_row.len > 0)
        tuple_split(change.new_row, fold->new_row, relation->column_count);

    if (change.kind != FRAME_INSERT) {
        key = keymap_find(&fold->keys, relation,
                          change.old_row.len > 0 ? fold->old_row : fold->new_row);
        round = MAX(round, key->free_from);

        if (key->writer != NO_CHANGE) {
            const Written *earlier = &fold->written[key->writer];
            PlanEntry *entry = &fold->plan.entries[key->writer];

            round = MAX(round, entry->round + 1);
            if (supersedes(fold, relation, &change, earlier)) {
                entry->successor = index;
                written.inserted = earlier->inserted;
            }
            key->writer = earlier->twin;
        }
        if (!full)
            key->free_from = round + 1;
    }

    if (change.kind == FRAME_INSERT || (change.kind == FRAME_UPDATE && change.old_row.len > 0)) {
        for (size_t i = 0; change.old_row.len > 0 && i < relation->column_count; i++) {
            if (fold->new_row[i].len == VALUE_UNCHANGED)
                fold->new_row[i] = fold->old_row[i];
        }
        const bool stays = key && !full && same_key(relation, fold->old_row, fold->new_row);
        if (!stays) {
            key = keymap_find(&fold->keys, relation, fold->new_row);
            round = MAX(round, key->free_from);
            moves = change.kind == FRAME_UPDATE && !full;
        }
    }

    if (key && change.kind != FRAME_DELETE) {
        written.twin = full ? key->writer : NO_CHANGE;
        key->writer = index;
        if (!full)
            key->free_from = round + 1;
    }
    /* A row that waits for its new key holds the old one for as long. */
    if (moves)
        keymap_find(&fold->keys, relation, fold->old_row)->free_from = round + 1;
    add_entry(fold, round, written);
}

const Plan *fold_batch(Fold *fold, Bytes frames)
{
    fold->plan.batch_size = frames.len;
    fold->plan.digest = plan_digest(frames);
    fold->plan.count = 0;
    fold->round_count = 0;

    fence(fold);
    for (Frame frame; frame_next(&frames, &frame);) {
        if (frame_is_row_change(frame.kind)) {
            fold_change(fold, &frame);
        } else if (frame.kind == FRAME_TRUNCATE) {
            add_entry(fold, fold->round_count, (Written){0});
            fence(fold);
        } else if (frame.kind == FRAME_RELATION) {
            Relation *relation = relation_parse(&frame);
            Relation *outdated = oidmap_put(&fold->relations, relation->oid, relation);

            if (outdated)
                fence(fold);
            relation_free(outdated);
        }
    }
    return &fold->plan;
}
