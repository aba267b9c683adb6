#include "follow.h"

#include <stdlib.h>

#include "alter.h"
#include "base/mem.h"
#include "cli/stage.h"
#include "cli/supervision.h"
#include "job/control.h"
#include "job/reading.h"
#include "partitions.h"
#include "pg/error.h"
#include "pg/query.h"
#include "store/omissions.h"
#include "store/readings.h"
#include "store/shards.h"
#include "store/standing.h"
#include "store/steps.h"
#include "undone.h"

/* The position from which all tables are whole, and as the last reading saw them. */
static Lsn caught_up_at(const Applier *applier)
{
    const Lsn whole_at = tables_whole_at(applier->target);

    return MAX(whole_at, applier->reading.position);
}

/*
 * Changes go by name. So where a name has passed to another column between two readings, the
 * target's column goes with the name, and its values must be copied again.
 */
static void rebind_columns(Conn *target, const Objects *objects)
{
    Object *const end = objects->items + objects->count;

    for (Object *taker = objects->items; taker < end; taker++) {
        const char *name = field_text(taker->wanted, "name");

        if (!taker->wanted || !object_is(taker, "COLUMN") || field_is(taker->applied, "name", name))
            continue;
        for (Object *holder = objects->items; holder < end; holder++) {
            json_t *held = holder->applied;

            if (holder->root != taker->root || holder == taker || !field_is(held, "name", name) ||
                !field_is(held, "kind", "COLUMN"))
                continue;
            holder->applied = taker->applied;
            holder->touched = true;
            taker->applied = held;
            json_object_set_new(held, "fresh", json_true());
            object_mark_stale(target, taker->root->id);
        }
    }
}

static void update_table(Conn *target, const Object *table, bool drops)
{
    if (table->applied && !table->blocked)
        object_rename_table(target, table);
    else if (!table->applied && !table->wanted && drops)
        tables_remove(target, id_oid(table->id));
}

static bool lists_oid(const json_t *list, uint32_t oid)
{
    bool found = false;

    for (size_t i = 0; i < json_array_size(list); i++)
        found |= json_integer_value(json_array_get(list, i)) == oid;
    return found;
}

/* A column that the publication's column list leaves out stays NULL, as in a first copy. */
static void blank_unlisted(const Objects *objects, uint32_t publication)
{
    for (const Object *o = objects->items; o < objects->items + objects->count; o++) {
        if (lists_oid(json_object_get(o->wanted, "unlisted"), publication)) {
            json_object_del(o->wanted, "missing");
            json_object_del(json_object_get(o->wanted, KEY_PROPERTIES), "not null");
        }
    }
}

_Noreturn static void die_of_asking(const Applier *applier)
{
    die_hint(PGS_EXIT_CONFLICT, follow_advice(applier, &(Problem){0}),
             "the source's schema has changed in a way that --ddl %s does not follow",
             applier->reading.mode == DDL_STOP ? "stop" : "add");
}

static bool has_room_beside(const Settings *settings)
{
    json_t *reading = reading_load(settings);
    const bool joins = field_flag(reading, "joins");

    json_decref(reading);
    return joins;
}

/* `cause` is the frame that has brought this about, or NULL. */
static bool reconcile(Applier *applier, DdlMode mode, const json_t *cause, Lsn position,
                      Problem *problem)
{
    Conn *target = applier->target;
    Editor editor = {.target = target,
                     .mode = mode,
                     .whole = applier->reading.whole,
                     .older =
                         target->version / 10000 < (int) applier->header.server_version / 10000 &&
                         standing_read(target).is_reverse,
                     .puts_off = mode != DDL_FOLLOW && !cause && has_room_beside(applier->settings),
                     .filtered = applier->header.filter != FILTER_NONE,
                     .caught_up = applier->beside == LSN_NONE && position >= caught_up_at(applier)};
    const bool drops = mode_drops(mode);
    const bool makes_tables = mode == DDL_MIRROR || field_flag(cause, "complete");

    omissions_wake_holders(target);

    Objects objects = objects_read_due(target, mode, editor.whole, json_object_get(cause, "copied"),
                                       makes_tables);

    blank_unlisted(&objects, applier->header.publication_oid);
    partitions_move_rows(applier, &objects, mode, cause);
    if (!drops)
        rebind_columns(target, &objects);
    if (mode == DDL_ADD || mode == DDL_MIRROR)
        partitions_schedule(applier, &objects, cause, makes_tables);

    query_run(target, "SET LOCAL check_function_bodies = off; SET LOCAL enable_seqscan = on",
              NO_PARAMS);
    const bool done = alter_objects(&editor, &objects, problem);
    query_run(target, "SET LOCAL enable_seqscan = off", NO_PARAMS);

    applier->reading.unsettled = false;
    for (const Object *o = objects.items; o < objects.items + objects.count; o++) {
        applier->reading.unsettled |= !o->settled;
        if (o->routed && o->created)
            partitions_absorb(applier, o->root);
        if (o != o->root || !o->touched || !id_is_relation(o->id))
            continue;
        if (o->created && lists_oid(json_object_get(json_object_get(cause, "born"), o->id),
                                    applier->header.publication_oid))
            object_add_table(target, o, position);
        update_table(target, o, drops);
    }
    omissions_save(target, &objects);
    objects_save(target, &objects);
    applier->undone.any = omissions_exist(target);
    buf_free(&applier->asked);
    applier->asked = editor.asked;
    if (done && editor.urgent)
        die_of_asking(applier);
    return done;
}

bool follow_can_read_again(const Settings *settings)
{
    return setting_given(settings, SET_READING) && !reading_must_wait(settings);
}

/* The position of the reading that this attempt began with, or LSN_NONE. */
static Lsn attempt_read_at(const Settings *settings)
{
    json_t *reading = reading_load(settings);
    const Lsn position = field_lsn(reading, "position");

    json_decref(reading);
    return position;
}

static void reconcile_or_die(Applier *applier, const json_t *cause)
{
    Problem problem = {0};

    if (reconcile(applier, applier->reading.mode, cause, applier->job.bookmark.position, &problem))
        return;

    /*
     * Descriptions are read after the fingerprints, and may show a change that calls for a copy. So
     * a reading that is stored gets a successor, which has a later position.
     */
    const Lsn read_at = !cause && follow_can_read_again(applier->settings)
                            ? attempt_read_at(applier->settings)
                            : LSN_NONE;
    if (read_at != LSN_NONE && read_at <= applier->reading.position)
        supervision_end_outdated(problem.message);
    die_hint(PGS_EXIT_CONFLICT, problem.hint, "%s", problem.message);
}

void follow_reading(Applier *applier, const Frame *frame, Lsn snapshot, bool starts_job)
{
    Conn *target = applier->target;
    json_t *reading = description_parse(frame->payload);
    const json_t *copied = json_object_get(reading, "copied");

    if (!json_object_get(reading, KEY_FINGERPRINTS)) {
        objects_store(target, frame->payload, starts_job);
        json_decref(reading);
        return;
    }

    if (!field_flag(reading, "delivered"))
        readings_save(target, reading, snapshot);
    applier_load_reading(applier);
    if (applier->reading.mode == DDL_FOLLOW && shard_text(target))
        die_hint(PGS_EXIT_USAGE, HINT_SHARD_MODE, "a shard cannot use --ddl follow");

    if (!starts_job) {
        Buf oids = {0};

        for (size_t i = 0; i < json_array_size(copied); i++)
            sql_list_oid(&oids, id_oid(json_string_value(json_array_get(copied, i))));

        /* Beside the stream, it is for that to let go of them. */
        if (applier->beside == LSN_NONE)
            tables_mark_waiting(target, buf_str(&oids));
        if (applier->reading.mode == DDL_MIRROR &&
            json_array_size(json_object_get(reading, "changed")) > 0)
            steps_hasten(target);
        buf_free(&oids);
        applier_read_copies(applier);
        objects_adopt(target);
        reconcile_or_die(applier, reading);
    }
    json_decref(reading);
}

static bool target_has_object(Conn *target, const json_t *change)
{
    char *text = description_text(change);
    Buf sql = {0};

    buf_puts(&sql, "SELECT pg_get_object_address(type, names, arguments) FROM jsonb_to_record(");
    sql_put_literal(&sql, text);
    buf_puts(&sql, ") AS (type text, names text[], arguments text[])");

    PGresult *result = edit_try(target, buf_str(&sql));
    const bool found = result_is_ok(result);

    PQclear(result);
    buf_free(&sql);
    free(text);
    return found;
}

/* The trigger of version 1 has no description of the rarer kinds, which are for the user. */
static bool check_undescribed(const Applier *applier, const json_t *ddl, Problem *problem)
{
    const json_t *changes = json_object_get(ddl, "changes");

    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i);

        if (!field_flag(change, "undescribed"))
            continue;

        char *message = xsprintf("cannot follow %s for %s %s", field_text(ddl, "command"),
                                 field_text(change, "type"), field_text(change, "identity"));
        if (applier->reading.whole &&
            target_has_object(applier->target, change) == field_flag(change, "dropped")) {
            problem_set(problem, message, "Do the same on the target, then run again.");
            return false;
        }
        if (!applier->reading.whole || strncmp(field_text(ddl, "command"), "ALTER", 5) == 0)
            log_warning("%s", message);
        free(message);
    }
    return true;
}

static void take_rewrite(Conn *target, const json_t *ddl)
{
    const char *id = field_text(ddl, "rewritten");
    char *handle = object_read_handle(target, id);

    object_mark_stale(target, id);
    if (handle && field_flag(ddl, "values_changed"))
        edit_empty_stale(target, handle, NULL);
    free(handle);
}

/* Rows that are at another position cannot take the command. A type may concern any table's. */
static void call_off_copies(const Applier *applier, const json_t *ddl, Lsn commit_lsn)
{
    const json_t *ids = json_object_get(ddl, "ids");
    const json_t *families = json_object_get(ddl, "families");
    json_t *concerned = ids ? json_deep_copy(ids) : json_array();
    bool any_type = false;
    Buf oids = {0};

    json_array_append(concerned, json_object_get(ddl, "rewritten"));
    for (size_t i = 0; i < json_array_size(families); i++) {
        const json_t *root = json_array_get(json_array_get(families, i), 0);

        json_array_append(concerned, json_object_get(root, "id"));
        json_array_extend(concerned, json_object_get(root, "above"));
    }
    for (size_t i = 0; i < json_array_size(concerned); i++) {
        const char *id = json_string_value(json_array_get(concerned, i));

        any_type |= id && id_is_of(id, "pg_type");
        if (id && id_is_relation(id))
            sql_list_oid(&oids, id_oid(id));
    }

    /* The copy may hold a lock that the command needs, so its end cannot wait for the commit. */
    if (tables_call_off(applier->target, any_type ? NULL : buf_str(&oids), commit_lsn))
        supervision_report(REPORT_TABLES_MOVED, true, 0, NULL);
    buf_free(&oids);
    json_decref(concerned);
}

bool follow_ddl(Applier *applier, const Frame *frame, Lsn commit_lsn, Problem *problem)
{
    json_t *ddl = description_parse(frame->payload);
    const bool describes = !json_object_get(ddl, "failure") && !json_object_get(ddl, "rewritten");
    bool done = true;

    /* A poll finds, as a rule, only what the trigger has told of. */
    if (describes && !objects_store(applier->target, frame->payload, false) &&
        field_flag(ddl, "polled")) {
        json_decref(ddl);
        return true;
    }
    call_off_copies(applier, ddl, commit_lsn);
    steps_hasten(applier->target);
    if (json_object_get(ddl, "failure")) {
        problem_set(problem,
                    xsprintf("cannot follow %s, which the source could not describe: %s",
                             field_text(ddl, "command"), field_text(ddl, "failure")),
                    "Do the same on the target by hand.");
        done = false;
    } else if (json_object_get(ddl, "rewritten")) {
        take_rewrite(applier->target, ddl);
    } else {
        done = check_undescribed(applier, ddl, problem) &&
               reconcile(applier, DDL_FOLLOW, ddl, commit_lsn, problem);
    }
    applier_read_copies(applier);
    json_decref(ddl);
    return done;
}

const char *follow_advice(const Applier *applier, const Problem *problem)
{
    const Buf *asked = &applier->asked;
    static char *advice;

    if (asked->len == 0)
        return problem->hint;
    free(advice);
    advice = xsprintf("Run this on the target, then run again: %.*s", (int) asked->len,
                      (const char *) asked->data);
    return advice;
}

void follow_retry(Applier *applier)
{
    query_run(applier->target, "BEGIN", NO_PARAMS);
    steps_take_turn(applier->target);
    applier_load_reading(applier);
    objects_adopt(applier->target);
    reconcile_or_die(applier, NULL);
    query_run(applier->target, "COMMIT", NO_PARAMS);
}

/* Returns the position at which to call it again, or LSN_NEVER. */
static Lsn settle_what_waits(Applier *applier)
{
    if (!applier->reading.unsettled)
        return LSN_NEVER;
    follow_retry(applier);
    applier_read_copies(applier);

    const Lsn caught_up = caught_up_at(applier);
    if (applier->job.bookmark.position < caught_up)
        return applier->reading.unsettled ? caught_up : LSN_NEVER;
    if (applier->asked.len > 0)
        die_of_asking(applier);
    return LSN_NEVER;
}

void follow_do_due_work(Applier *applier)
{
    const Lsn steps_due_at = steps_run_due(applier->target);

    undone_retry(applier, follow_retry);

    const bool was_unsettled = applier->reading.unsettled;
    const Lsn schema_due_at = settle_what_waits(applier);

    if (was_unsettled)
        steps_run_due(applier->target); /* those that waited for a partition to be attached */
    if (follow_can_read_again(applier->settings) && steps_can_validate(applier->target))
        supervision_report(REPORT_TABLES_MOVED, 0, 0, NULL);
    applier->work_due_at = MIN(steps_due_at, schema_due_at);
    if (applier->bindings.count > 0 && applier->job.bookmark.position >= applier->reading.position)
        applier_read_copies(applier);
    else if (applier->bindings.count > 0)
        applier->work_due_at = MIN(applier->work_due_at, applier->reading.position);
}

bool follow_may_lag(const Applier *applier, Lsn commit_lsn)
{
    if (applier->reading.mode != DDL_MIRROR || !follow_can_read_again(applier->settings))
        return false;

    const Lsn read_at = attempt_read_at(applier->settings);
    return read_at != LSN_NONE && commit_lsn >= read_at;
}

void follow_reconsider(Applier *applier, const Problem *problem, Lsn commit_lsn)
{
    if (!follow_can_read_again(applier->settings))
        return;

    const Lsn read_at = attempt_read_at(applier->settings);
    if (read_at != LSN_NONE && commit_lsn >= read_at)
        supervision_end_outdated("a change does not fit, and the source's schema may have changed");

    /* It has a name that was borne only between two readings, or a value that was good only then.
     */
    const uint32_t table = problem->misshapen || applier->reading.mode != DDL_MIRROR
                               ? problem->misshapen
                               : problem->refusing;
    if (table && applier->reading.mode != DDL_FOLLOW && applier->asked.len == 0 &&
        commit_lsn < applier->reading.position) {
        tables_mark_waiting(applier->target, number_text(table).text);
        supervision_end_outdated(problem->message);
    }
}
