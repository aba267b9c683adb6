/*
 * A change takes the row under its old key, and leaves one under its new key.
 *
 * Under a real key there is one such row at most, so a change waits for whatever last touched
 * either key. Under REPLICA IDENTITY FULL the whole row is the key and equal rows are
 * interchangeable, so a change waits only for the one that wrote the row it takes.
 */
#include "fold.h"

#include <stdlib.h>

#include "base/mem.h"
#include "format/changes.h"
#include "keymap.h"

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

/* Makes the change the successor of the row's last writer, if it leaves nothing of that. */
static void try_to_supersede(Fold *fold, const Relation *relation, const Change *change,
                             uint32_t writer, Written *written)
{
    const Written *earlier = &fold->written[writer];

    /* An insert is kept before a delete, because it must fail if the target has such a row. */
    if (change->kind == FRAME_DELETE ? !earlier->inserted : overwrites(fold, relation, earlier)) {
        fold->plan.entries[writer].successor = (uint32_t) fold->plan.count;
        written->inserted = earlier->inserted;
    }
}

/* The key of the row that the change leaves, which may have values only in the old row. */
static KeyState *find_new_key(Fold *fold, const Relation *relation, const Change *change)
{
    for (size_t i = 0; change->old_row.len > 0 && i < relation->column_count; i++) {
        if (fold->new_row[i].len == VALUE_UNCHANGED)
            fold->new_row[i] = fold->old_row[i];
    }
    return keymap_find(&fold->keys, relation, fold->new_row);
}

/* These two return the change's round. */
static uint32_t place_by_key(Fold *fold, const Relation *relation, const Change *change,
                             Written *written)
{
    const bool has_old = change->old_row.len > 0;
    KeyState *key = keymap_find(&fold->keys, relation, has_old ? fold->old_row : fold->new_row);
    uint32_t round = MAX(fold->first_round, key->free_from);

    /* Folded into an earlier round, a move could meet the row that has yet to give up its key. */
    if (change->kind == FRAME_UPDATE && has_old &&
        !same_key(relation, fold->old_row, fold->new_row)) {
        const uint32_t vacant_from = find_new_key(fold, relation, change)->free_from;

        round = MAX(round, vacant_from);
        *keymap_find(&fold->keys, relation, fold->old_row) = (KeyState){round + 1, NO_CHANGE};
        key = find_new_key(fold, relation, change);
    } else if (change->kind != FRAME_INSERT && key->writer != NO_CHANGE) {
        try_to_supersede(fold, relation, change, key->writer, written);
    }

    key->free_from = round + 1;
    key->writer = change->kind == FRAME_DELETE ? NO_CHANGE : (uint32_t) fold->plan.count;
    return round;
}

static uint32_t place_by_whole_row(Fold *fold, const Relation *relation, const Change *change,
                                   Written *written)
{
    uint32_t round = fold->first_round;

    if (change->kind != FRAME_INSERT) {
        KeyState *key = keymap_find(&fold->keys, relation,
                                    change->old_row.len > 0 ? fold->old_row : fold->new_row);

        if (key->writer != NO_CHANGE) {
            round = fold->plan.entries[key->writer].round + 1;
            try_to_supersede(fold, relation, change, key->writer, written);
            key->writer = fold->written[key->writer].twin;
        }
    }
    if (change->kind != FRAME_DELETE) {
        KeyState *key = find_new_key(fold, relation, change);

        written->twin = key->writer;
        key->writer = (uint32_t) fold->plan.count;
    }
    return round;
}

static void fold_change(Fold *fold, const Frame *frame)
{
    const Change change = change_parse(frame);
    const Relation *relation = relation_lookup(&fold->relations, change.relation);
    Written written = {frame->whole.data, NO_CHANGE, change.kind == FRAME_INSERT};
    uint32_t round = fold->first_round;

    if (change.old_row.len > 0)
        tuple_split(change.old_row, fold->old_row, relation->column_count);
    if (change.new_row.len > 0)
        tuple_split(change.new_row, fold->new_row, relation->column_count);

    if (relation->identity == IDENTITY_FULL)
        round = place_by_whole_row(fold, relation, &change, &written);
    else if (relation_has_key(relation))
        round = place_by_key(fold, relation, &change, &written);
    add_entry(fold, round, written);
}

const Plan *fold_batch(Fold *fold, Bytes frames)
{
    fold->plan.batch_size = frames.len;
    fold->plan.digest = 0;
    fold->plan.count = 0;
    fold->round_count = 0;

    fence(fold);
    for (Frame frame; frame_next(&frames, &frame);) {
        fold->plan.digest = plan_digest(fold->plan.digest, &frame);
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
