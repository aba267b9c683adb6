/* pgs-cleanup: removes a job's slot, its own publication and its state; never a user's data. */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "cli/output.h"
#include "job/control.h"
#include "pg/connect.h"
#include "pg/query.h"
#include "source/publication.h"
#include "source/source.h"
#include "source/trigger.h"
#include "store/neighbours.h"
#include "store/standing.h"
#include "store/state.h"
#include "store/steps.h"
#include "store/store.h"
#include "subcommand.h"

static const Program program = {
    .name = "pgs-cleanup",
    .summary = "remove a job's slot, its own publication and its state",
    .example = "pgs-cleanup --source dbname=shop --target dbname=copy --yes",
    .settings =
        SETTINGS(SET_SOURCE, SINK_SETTINGS, SET_JOB, SET_REVERSE, SET_YES, SET_JSON, SET_TIMEOUT),
};

enum {
    CLAIM_TRY_MS = 200
};

static bool acting;
static bool turned;     /* to the twin, whose source is the user's target */
static json_t *objects; /* what has been found, and what became of it */

static void note(const char *action, const char *side, const char *kind, const char *name,
                 const char *reason)
{
    if (turned)
        side = strcmp(side, "source") == 0 ? "target" : "source";
    json_array_append_new(objects, json_pack("{ss ss ss ss ss?}", "action", action, "side", side,
                                             "kind", kind, "name", name, "reason", reason));
}

static void note_removal(const char *side, const char *kind, const char *name)
{
    note(acting ? "removed" : "would remove", side, kind, name, NULL);
}

static void note_identity(const char *table, const char *reason)
{
    if (reason)
        note("kept", "source", "full replica identity", table, reason);
    else
        note_removal("source", "full replica identity", table);
}

/* A side that cannot be reached does not keep the other from being cleaned. */
static void note_unreached(Failure *failure, const Failure *why)
{
    if (failure->message)
        log_full(LOG_ERROR, NULL, NULL, "%s", failure->message);
    *failure = (Failure){.code = PGS_EXIT_FAILURE,
                         .message = why->message,
                         .hint = "Nothing was removed there. Run this again once it is back."};
}

/*
 * A running job gives way when it is interrupted, or loses its stream; and stops once it finds its
 * state gone. `source` is NULL unless the slot there is the job's.
 */
static void claim(Store *store, Conn *source, const Job *job)
{
    const int64_t deadline = clock_ms() + setting_number(store_settings(store), SET_TIMEOUT);

    if (job->exists)
        store_interrupt(store);
    while (!store_claim(store, CLAIM_TRY_MS)) {
        if (clock_ms() >= deadline)
            die_hint(PGS_EXIT_FAILURE, "Stop its run, then run this again.",
                     "could not stop job \"%s\": it is still running",
                     setting_text(store_settings(store), SET_JOB));
        if (source && slot_read(source, setting_text(store_settings(store), SET_JOB)).ours)
            slot_evict(source, setting_text(store_settings(store), SET_JOB));
    }
}

static bool is_for_other_sink(Conn *source, Store *store)
{
    char *sink = store_name_sink(store);
    const bool other = publication_is_for_other(source, sink);

    free(sink);
    return other;
}

/* True if a later job has taken the name, as it may once this one's slot is gone. */
static bool has_been_succeeded(Conn *source, Store *store, const Job *job, const Slot *slot)
{
    if (job->state == JOB_NEW)
        return false;
    if (publication_made_for_job(source))
        return !publication_is_own(source) || !job_has_begun(source, job);
    return !store_keeps_job(store) && slot->confirmed > job->bookmark.position;
}

/*
 * Jobs share a name by default, so a slip in a setting can lead to someone else's. `feed` is the
 * source's own store, and `store` is NULL for a target that cannot be reached. One without the job
 * may have been cleaned while the source was away.
 */
static const char *reason_to_keep(Store *feed, Store *store, const Job *job)
{
    static const char other[] = "it belongs to another sink; to remove it, give that sink or none";
    Conn *source = store_conn(feed);
    const Slot slot = slot_read(source, setting_text(store_settings(feed), SET_JOB));
    const SinkKind sink = store_find_sink(store_settings(feed));

    if (job_feeds_other(store_settings(feed), job))
        return other;
    if (sink == SINK_COMMAND)
        return job->exists || settings_find_recipient(store_settings(feed)) == SET_END ? NULL
                                                                                       : other;
    if (job->bookmark.system_id != 0 &&
        source_is_other(source, job->bookmark.system_id, job->bookmark.database_oid))
        return sink == SINK_TARGET ? "the target's job follows another source"
                                   : "the job follows another source";
    if (store_keeps_job(feed))
        return other;
    if (!store)
        return publication_is_for_other(source, "database") ? other : NULL;
    if (job->exists)
        return has_been_succeeded(source, store, job, &slot) ? other : NULL;
    if (sink != SINK_TARGET || is_for_other_sink(source, store))
        return other;
    if (slot.ours && slot.active_pid != 0 && slot.confirmed != LSN_NONE)
        return "it is feeding something other than this target";
    return NULL;
}

/* A command's state is in the comment on its publication, or is only a slot that marks its own. */
static void clean_feed(Store *feed)
{
    char *marker = store_find_marker(feed);

    if (marker)
        note_removal("source", "marker slot", marker);
    else if (store_keeps_job(feed))
        note_removal("source", "job state", setting_text(store_settings(feed), SET_JOB));
    if (acting)
        store_forget(feed);
    free(marker);
}

static void clean_source(Store *feed, const char *keep)
{
    Conn *source = store_conn(feed);
    const char *name = setting_text(store_settings(feed), SET_JOB);
    const Slot slot = slot_read(source, name);

    if (slot.exists && (keep || !slot.ours)) {
        note("kept", "source", "replication slot", name,
             keep ? keep : "it belongs to another database or plug-in");
    } else if (slot.exists) {
        if (acting)
            slot_drop(source, name);
        note_removal("source", "replication slot", name);
    }

    if (!keep && trigger_lists_job(source, name)) {
        if (acting)
            trigger_release(source, name);
        note_removal("source", "event trigger", name);
    }

    /* A marker is seen from every database of the server, as is the slot that it marks. */
    if (!keep && (slot.ours || !slot.exists))
        clean_feed(feed);

    if (!publication_made_for_job(source))
        return;
    if (keep) {
        note("kept", "source", "publication", name, keep);
    } else {
        if (acting)
            publication_drop(source, note_identity);
        else
            keyless_release(source, false, note_identity);
        note_removal("source", "publication", name);
    }
}

static void warn_of_unfinished_schema(Conn *target)
{
    const uint64_t missing = steps_count_missing(target);

    if (missing > 0)
        log_full(
            LOG_WARNING, NULL,
            "Drop the tables that it has created before you copy again: a new job uses a table "
            "that exists as it is.",
            "the job's copy is not finished, and %s of its indexes, constraints and triggers "
            "have not been made",
            number_text(missing).text);
}

static void clean_sink(Store *store)
{
    static const char *const sides[] = {
        [SINK_TARGET] = "target", [SINK_ARCHIVE] = "archive", [SINK_FILE] = "output"};

    if (store_sink(store) == SINK_COMMAND || !store_keeps_job(store))
        return;
    if (store_sink(store) == SINK_TARGET)
        warn_of_unfinished_schema(store_conn(store));
    if (acting)
        store_forget(store);
    note_removal(sides[store_sink(store)], "job state",
                 setting_text(store_settings(store), SET_JOB));
}

static void print_objects(const Settings *settings, bool complete)
{
    static const char *const columns[] = {"action", "kind", "name", "side", "reason"};
    static const char *const leads[] = {"", "", "", "on the ", "since "};
    Grid grid = {0};

    for (size_t i = 0; i < json_array_size(objects); i++) {
        for (size_t k = 0; k < LENGTH(columns); k++) {
            const char *text = output_field(json_array_get(objects, i), columns[k]);
            if (text)
                grid_cell(&grid, "%s%s", leads[k], text);
        }
        grid_end_row(&grid);
    }
    grid_print(&grid);

    if (json_array_size(objects) == 0 && complete)
        printf("Job \"%s\" has left nothing to remove.\n", setting_text(settings, SET_JOB));
    else if (!acting)
        printf("Nothing was removed. Add --yes to go ahead.\n");
    output_flush();
}

/* What a job has on its two sides. */
typedef struct {
    Settings *settings;
    Store *feed;  /* the source's; NULL if that is not given, or cannot be reached */
    Store *store; /* the sink's, likewise */
    SinkKind sink;
} Sides;

static Sides open_sides(Settings *settings, Failure *unreached)
{
    Sides sides = {.settings = settings, .sink = store_choose_sink(settings)};
    Failure why;

    if (setting_given(settings, SET_SOURCE) &&
        !(sides.feed = store_try_open(settings, SINK_COMMAND, &why)))
        note_unreached(unreached, &why);
    if (sides.sink == SINK_COMMAND)
        sides.store = sides.feed;
    else if (!(sides.store = store_try_open(settings, sides.sink, &why)))
        note_unreached(unreached, &why);
    return sides;
}

static void close_sides(const Sides *sides)
{
    if (sides->store != sides->feed)
        store_close(sides->store);
    store_close(sides->feed);
}

static void clean(const Sides *sides)
{
    Store *feed = sides->feed;
    Store *store = sides->store;
    Job job = store ? store_read(store) : (Job){0};

    setting_put_default(sides->settings, SET_JOB, job.name);
    if (job.publication)
        setting_put(sides->settings, SET_PUBLICATION, job.publication);

    const char *keep = feed ? reason_to_keep(feed, store, &job) : NULL;
    if (acting && store && (job.exists || sides->sink == SINK_TARGET))
        claim(store, feed && !keep && job.exists ? store_conn(feed) : NULL, &job);
    if (feed)
        clean_source(feed, keep);
    if (store)
        clean_sink(store);
    job_free(&job);
}

/* True if the job of that name on this server is one of a pair. */
static bool is_paired(Store *store, const Settings *settings)
{
    if (!store || neighbours_access(store_conn(store)) != ACCESS_READABLE)
        return false;

    Conn conn = *store_conn(store);
    conn.settings = settings;

    const Standing standing = standing_read(&conn);
    return standing.is_reverse || standing.reverse_from != LSN_NONE;
}

/* A job that merely has a twin's name is someone else's. */
static void clean_twin(const Sides *sides, Failure *unreached)
{
    Settings settings = settings_copy(sides->settings);
    Store *target = sides->sink == SINK_TARGET ? sides->store : NULL;
    const bool may_have_twin =
        sides->sink == SINK_TARGET ||
        (sides->sink == SINK_COMMAND && settings_find_recipient(&settings) == SET_END);

    if (!sides->feed)
        setting_put(&settings, SET_SOURCE, NULL);
    if (!target)
        setting_put(&settings, SET_TARGET, NULL);
    if (may_have_twin && settings_turn_round(&settings) &&
        (is_paired(target, sides->settings) || is_paired(sides->feed, &settings))) {
        const Sides twin = open_sides(&settings, unreached);

        turned = true;
        clean(&twin);
        turned = false;
        close_sides(&twin);
    }
    settings_free(&settings);
}

static int run(Settings *settings, Operands none)
{
    (void) none;
    acting = setting_is_on(settings, SET_YES);
    objects = json_array();
    if (store_choose_sink(settings) == SINK_COMMAND)
        setting_required(settings, SET_SOURCE);

    Failure unreached = {0};
    const Sides sides = open_sides(settings, &unreached);

    clean_twin(&sides, &unreached);
    clean(&sides);

    if (setting_is_on(settings, SET_JSON))
        output_json(json_pack("{ss sb sO}", "job", setting_text(settings, SET_JOB), "complete",
                              acting && !unreached.message, "objects", objects));
    else
        print_objects(settings, !unreached.message);
    if (unreached.message)
        die_of(&unreached);

    json_decref(objects);
    close_sides(&sides);
    return PGS_EXIT_OK;
}

const Subcommand cleanup_command = {&program, run};
