#include "resolve.h"

#include <stdlib.h>

#include "base/mem.h"
#include "core/apply/schema/follow.h"
#include "explain.h"
#include "obstacle.h"
#include "ordered.h"
#include "pg/error.h"
#include "store/conflicts.h"

#define UNIQUE_VIOLATION "23505"

/* In the order of the on-conflict setting's choices. */
typedef enum {
    WINNER_NONE,
    WINNER_SOURCE,
    WINNER_TARGET,
} Winner;

enum {
    MOST_TRIES = 64 /* of one change, each of which has cleared one unique index */
};

/* A change that has failed. */
typedef struct {
    const Applier *applier;
    Pipeline *pipeline;
    Winner winner;
    const Item *item;
    Lsn commit_lsn;
    Row row; /* what is being tried in its place */
} Dispute;

bool resolve_is_wanted(const Applier *applier)
{
    return setting_number(applier->settings, SET_ON_CONFLICT) != WINNER_NONE ||
           conflicts_have_skips(applier->target);
}

static void begin_try(Pipeline *pipeline)
{
    pipeline_reset(pipeline);
    pipeline_send(pipeline, "SAVEPOINT try", NO_PARAMS, ANY_COUNT);
}

/* If it has failed, the pipeline says how, but the transaction can go on. */
static bool end_try(Pipeline *pipeline)
{
    const bool done = pipeline_finish(pipeline);

    query_run(pipeline->conn, done ? "RELEASE try" : "ROLLBACK TO try; RELEASE try", NO_PARAMS);
    return done;
}

static bool is_duplicate(const Pipeline *pipeline)
{
    return error_is(pipeline->error, UNIQUE_VIOLATION);
}

static bool is_missing(const Dispute *d)
{
    return !d->pipeline->error && d->pipeline->rows == 0 && d->row.kind != FRAME_INSERT;
}

/* An object of strings, without the values that the source did not send. */
static char *values_as_json(const Relation *relation, const Value *values, bool only_key)
{
    json_t *object = json_object();

    for (size_t i = 0; i < relation->column_count; i++) {
        const Value value = values[i];

        if (value.len != VALUE_UNCHANGED && (!only_key || relation->columns[i].is_key))
            json_object_set_new_nocheck(
                object, relation->columns[i].name,
                value.len == VALUE_NULL
                    ? json_null()
                    : json_stringn_nocheck((const char *) value.data, (size_t) value.len));
    }

    char *text = description_text(object);
    json_decref(object);
    return text;
}

/* For the failure that the pipeline has. */
static void record(const Dispute *d, const char *resolution, const Obstacle *obstacle)
{
    static const char *const changes[] = {"delete", "update", "insert"};
    const Relation *relation = d->item->table->relation;
    const PGresult *error = d->pipeline->error;
    const Change change = item_change(d->item);
    const Row sent = row_of(d->item->table, &change, &change);
    char *key = values_as_json(relation, sent.old_row, true);
    char *row = sent.kind == FRAME_DELETE ? NULL : values_as_json(relation, sent.new_row, false);

    conflicts_record(d->pipeline->conn,
                     &(Conflict){.commit_lsn = d->commit_lsn,
                                 .schema = relation->schema,
                                 .table = relation->name,
                                 .change = changes[action_of(sent.kind)],
                                 .kind = is_duplicate(d->pipeline) ? "duplicate"
                                         : is_missing(d)           ? "missing"
                                                                   : "refused",
                                 .resolution = resolution,
                                 .detail = error ? error_text_of_rows(error) : NULL,
                                 .key = key,
                                 .source_row = row,
                                 .target_row = obstacle->json});
    free(row);
    free(key);
}

static void record_winner(const Dispute *d, const Obstacle *obstacle)
{
    record(d, d->winner == WINNER_SOURCE ? "source-wins" : "target-wins", obstacle);
}

/* A large value that an update has left alone is known only if it is part of the key. */
static bool turn_into_insert(Row *row, const Relation *relation)
{
    static Value whole[MAX_COLUMNS];

    for (size_t i = 0; i < relation->column_count; i++) {
        const bool omitted = row->new_row[i].len == VALUE_UNCHANGED;

        whole[i] = omitted && relation->columns[i].is_key ? row->old_row[i] : row->new_row[i];
        if (whole[i].len == VALUE_UNCHANGED)
            return false;
    }
    *row = (Row){.kind = FRAME_INSERT, .old_row = whole, .new_row = whole};
    return true;
}

typedef enum {
    VERDICT_STOP,
    VERDICT_SETTLED,
    VERDICT_TRY_AGAIN,
} Verdict;

static Verdict judge_missing(Dispute *d)
{
    record_winner(d, &(Obstacle){0});
    if (d->row.kind == FRAME_DELETE || d->winner == WINNER_TARGET)
        return VERDICT_SETTLED;
    return turn_into_insert(&d->row, d->item->table->relation) ? VERDICT_TRY_AGAIN : VERDICT_STOP;
}

/* A row with the same key is updated, and so keeps the target's own columns. Any other must go. */
static Verdict judge_duplicate(Dispute *d)
{
    Conn *target = d->pipeline->conn;
    Table *table = d->item->table;
    Verdict verdict = VERDICT_STOP;
    Obstacle obstacle = {0};

    if (d->row.kind == FRAME_INSERT && table->relation->identity != IDENTITY_FULL)
        obstacle = obstacle_by_key(target, table, &d->row);

    /* An index that the source has dropped by now must cost no row. */
    const bool same_key = obstacle.tid != NULL;
    if (!same_key && !follow_may_lag(d->applier, d->commit_lsn))
        obstacle = obstacle_by_index(target, table, &d->row, d->pipeline->error);

    if (obstacle.tid) {
        record_winner(d, &obstacle);
        if (d->winner == WINNER_TARGET)
            verdict = VERDICT_SETTLED;
        else if (same_key || obstacle_remove(target, table, &obstacle))
            verdict = VERDICT_TRY_AGAIN;
        if (same_key)
            d->row.kind = FRAME_UPDATE;
    }
    obstacle_free(&obstacle);
    return verdict;
}

static bool resolve(Dispute *d)
{
    Verdict verdict = VERDICT_TRY_AGAIN;

    query_run(d->pipeline->conn, "SAVEPOINT dispute", NO_PARAMS);
    for (int tries = 0; tries < MOST_TRIES && verdict == VERDICT_TRY_AGAIN; tries++) {
        verdict = is_missing(d)               ? judge_missing(d)
                  : is_duplicate(d->pipeline) ? judge_duplicate(d)
                                              : VERDICT_STOP;
        if (verdict != VERDICT_TRY_AGAIN)
            break;
        begin_try(d->pipeline);
        ordered_send_change(d->pipeline, d->item, &d->row);
        if (end_try(d->pipeline))
            verdict = VERDICT_SETTLED;
    }
    query_run(d->pipeline->conn,
              verdict == VERDICT_SETTLED ? "RELEASE dispute"
                                         : "ROLLBACK TO dispute; RELEASE dispute",
              NO_PARAMS);
    return verdict == VERDICT_SETTLED;
}

static bool skip(const Dispute *d)
{
    Conn *target = d->pipeline->conn;

    if (!conflicts_may_skip(target, d->commit_lsn, item_digest(d->item)))
        return false;

    Obstacle present = obstacle_by_key(target, d->item->table, &d->row);
    record(d, "skipped", &present);
    obstacle_free(&present);
    return true;
}

static Lsn commit_of(const Range *range, size_t index)
{
    const size_t in_batch = range->last->item_end - range->item_count + index;
    const Transaction *transaction = range->transactions;

    while (transaction->item_end <= in_batch)
        transaction++;
    return transaction->commit_lsn;
}

static bool settle(const Applier *applier, Pipeline *pipeline, const Range *range, size_t index)
{
    const Item *item = &range->items[index];

    if (!item->table || pipeline_was_too_large(pipeline))
        return false;

    const Change change = item_change(item);
    Dispute d = {.applier = applier,
                 .pipeline = pipeline,
                 .winner = (Winner) setting_number(applier->settings, SET_ON_CONFLICT),
                 .item = item,
                 .commit_lsn = commit_of(range, index),
                 .row = row_of(item->table, &change, &change)};

    if (!(d.winner != WINNER_NONE && resolve(&d)) && !skip(&d))
        return false;
    pipeline_reset(pipeline);
    return true;
}

/* Runs of changes grow while they fit, so that a few conflicts cost few round trips. */
void resolve_send(const Applier *applier, Pipeline *pipeline, const Range *range)
{
    size_t width = 1;

    if (!pipeline_finish(pipeline))
        return;
    for (size_t at = 0; at < range->item_count;) {
        const size_t count = MIN(width, range->item_count - at);

        begin_try(pipeline);
        ordered_send(pipeline, range->items + at, count);
        if (end_try(pipeline)) {
            at += count;
            width *= 2;
        } else if (count > 1) {
            width = 1;
        } else if (!settle(applier, pipeline, range, at++)) {
            return;
        }
    }
}
