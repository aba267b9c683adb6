/* pgs-cleanup: removes a job's slot, its own publication and its state; never a user's data. */
#include <stdio.h>

#include "cli/output.h"
#include "pg/connect.h"
#include "pg/query.h"
#include "source/publication.h"
#include "source/source.h"
#include "source/trigger.h"
#include "store/state.h"
#include "store/steps.h"
#include "store/store.h"
#include "subcommand.h"

static const Program program = {
    .name = "pgs-cleanup",
    .summary = "remove a job's slot, its own publication and its state",
    .example = "pgs-cleanup --source dbname=shop --target dbname=copy --yes",
    .settings = SETTINGS(SET_SOURCE, SET_TARGET, SET_JOB, SET_YES, SET_JSON, SET_TIMEOUT),
};

static bool acting;
static json_t *objects; /* what has been found, and what became of it */

static void note(const Settings *settings, const char *action, const char *side, const char *kind,
                 const char *reason)
{
    json_array_append_new(objects, json_pack("{ss ss ss ss ss?}", "action", action, "side", side,
                                             "kind", kind, "name", setting_text(settings, SET_JOB),
                                             "reason", reason));
}

static void note_removal(const Settings *settings, const char *side, const char *kind)
{
    note(settings, acting ? "removed" : "would remove", side, kind, NULL);
}

/* A side that cannot be reached does not keep the other from being cleaned. */
static Conn *reach(const Settings *settings, ConnKind kind, Failure *failure)
{
    Failure why;
    Conn *conn = conn_try_open(settings, kind, &why);

    if (!conn) {
        if (failure->message)
            log_full(LOG_ERROR, NULL, NULL, "%s", failure->message);
        *failure = (Failure){.code = PGS_EXIT_FAILURE,
                             .message = why.message,
                             .hint = "Nothing was removed there. Run this again once it is back."};
    }
    return conn;
}

/* A running job gives way when it is interrupted, and stops once it finds its state gone. */
static void claim(Conn *target, const Job *job)
{
    if (job->exists)
        job_interrupt(target);
    if (!job_lock(target, setting_number(target->settings, SET_TIMEOUT)))
        die_hint(PGS_EXIT_FAILURE, "Stop its run, then run this again.",
                 "could not stop job \"%s\": it is still running", conn_job(target));
}

/* Jobs share a name by default, so a slip in --source or --target can lead to someone else's. */
static const char *reason_to_keep(Conn *source, const Conn *target, const Job *job,
                                  const Slot *slot)
{
    if (job->exists && source_is_other(source, job->bookmark.system_id, job->bookmark.database_oid))
        return "the target's job follows another source";
    if (target && !job->exists && slot->ours && slot->active_pid != 0 &&
        slot->confirmed != LSN_NONE)
        return "it is feeding something other than this target";
    return NULL;
}

static void clean_source(Conn *source, const Conn *target, const Job *job)
{
    const Slot slot = slot_read(source, conn_job(source));
    const char *keep = reason_to_keep(source, target, job, &slot);

    if (slot.exists && (keep || !slot.ours)) {
        note(source->settings, "kept", "source", "replication slot",
             keep ? keep : "it belongs to another database or plug-in");
    } else if (slot.exists) {
        if (acting)
            slot_drop(source, conn_job(source));
        note_removal(source->settings, "source", "replication slot");
    }

    if (!keep && trigger_lists_job(source, conn_job(source))) {
        if (acting)
            trigger_release(source, conn_job(source));
        note_removal(source->settings, "source", "event trigger");
    }

    if (!keep && acting) {
        Store *store = store_open(source->settings, SINK_COMMAND);

        store_forget(store);
        store_close(store);
    }

    if (!publication_made_for_job(source))
        return;
    if (keep) {
        note(source->settings, "kept", "source", "publication", keep);
    } else {
        if (acting)
            publication_drop(source);
        note_removal(source->settings, "source", "publication");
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

static int run(Settings *settings, Operands none)
{
    (void) none;
    acting = setting_is_on(settings, SET_YES);
    objects = json_array();
    if (!setting_given(settings, SET_TARGET))
        setting_required(settings, SET_SOURCE);

    Failure unreached = {0};
    Conn *source =
        setting_given(settings, SET_SOURCE) ? reach(settings, CONN_SOURCE, &unreached) : NULL;
    Conn *target =
        setting_given(settings, SET_TARGET) ? reach(settings, CONN_TARGET, &unreached) : NULL;
    Job job = target ? job_read(target) : (Job){0};

    if (acting && target)
        claim(target, &job);

    if (source)
        clean_source(source, target, &job);
    if (job.exists)
        warn_of_unfinished_schema(target);
    if (job.exists && acting)
        job_forget(target);
    if (job.exists)
        note_removal(settings, "target", "job state");

    if (setting_is_on(settings, SET_JSON))
        output_json(json_pack("{ss sb sO}", "job", setting_text(settings, SET_JOB), "complete",
                              acting && !unreached.message, "objects", objects));
    else
        print_objects(settings, !unreached.message);
    if (unreached.message)
        die_of(&unreached);

    json_decref(objects);
    job_free(&job);
    conn_close(source);
    conn_close(target);
    return PGS_EXIT_OK;
}

const Subcommand cleanup_command = {&program, run};
