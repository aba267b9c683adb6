/*
 * The life of a job, whatever its sink.
 *
 *   CLAIM ─┬─▶ BEGIN ──┬─▶ READ_SCHEMA ─┬─▶ COPY ─┬─▶ STREAM ─▶ DONE
 *          └─▶ RESUME ─┘        ▲       └─────────┘     │
 *                               └───────────────────────┘
 *
 * A stream ends when it has reached its end, when the run is to stop, or when the source's schema
 * has changed and must be read again. It goes on while a target takes in new tables, and while
 * any copy runs beside it. A fault ends the attempt, and the next one starts from CLAIM.
 */
#include "life.h"

#include <malloc.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "base/stop.h"
#include "beside.h"
#include "job/control.h"
#include "job/counters.h"
#include "job/reading.h"
#include "reopen.h"
#include "rules/keyed.h"
#include "source/idle.h"
#include "source/keyless.h"
#include "source/source.h"
#include "source/trigger.h"
#include "store/standing.h"
#include "store/tables.h"

typedef enum {
    REQUEST,
    CLAIM,
    BEGIN,
    RESUME,
    READ_SCHEMA,
    COPY,
    STREAM,
    DONE,
} Stage;

enum {
    CLAIM_WAIT_MS = 2000, /* for the session of a run that has just been killed */
    FOLDER_POLL_MS = 500,
    SWITCH_POLL_MS = 50,
};

static void report_established(void)
{
    supervision_report(REPORT_ESTABLISHED, 0, 0, NULL);
}

/* A running job takes the copies itself. Only a target has all that they need without one. */
static Stage request(Run *run)
{
    run_finish(run->settings, pipe_start(run->settings, "resync", run->operands));
    if (store_find_sink(run->settings) != SINK_TARGET)
        return DONE;

    Store *store = store_open(run->settings, SINK_TARGET);
    char *table = store_is_claimed(store) ? NULL : tables_find_unfinished(store_conn(store));
    const Stage next = table ? CLAIM : DONE;

    free(table);
    store_close(store);
    return next;
}

/* A cutover takes its mark away again if the application cannot be moved. */
static void await_switch(Run *run)
{
    while (standing_read(store_conn(run->store)).step == CUTOVER_SWITCHING) {
        if (stop_is_requested())
            exit(PGS_EXIT_OK);
        clock_sleep_ms(SWITCH_POLL_MS);
    }
    run_recall(run);
}

static Stage claim(Run *run)
{
    run->sink->open(run);

    /* After a fault, the holder may well be our own last session. */
    if (!store_claim(run->store, CLAIM_WAIT_MS))
        die_hint(run->established ? PGS_EXIT_TRANSIENT : PGS_EXIT_FAILURE,
                 "Stop the other run first, or choose another --job.",
                 "job \"%s\" is already running", setting_text(run->settings, SET_JOB));
    run_recall(run);
    if (run->job.state == JOB_CUT_OVER && run->established)
        await_switch(run);

    if (run->job.state == JOB_NEW)
        return BEGIN;
    if (run->job.state != JOB_CUT_OVER)
        return RESUME;

    /* A run that a cutover has interrupted ends quietly, even if it began by reopening the job. */
    if (run->established) {
        log_info("job \"%s\" has been cut over, so this run ends",
                 setting_text(run->settings, SET_JOB));
        return DONE;
    }
    if (run->copies_only || !setting_is_on(run->settings, SET_REOPEN))
        job_require_open(run->settings, &run->job);
    reopen(store_conn(run->store), &run->job);
    run_recall(run);
    return RESUME;
}

static Stage begin(Run *run)
{
    const SinkKind sink = run->sink->kind;
    const bool adopts = sink != SINK_TARGET && setting_is_on(run->settings, SET_TAKE_OVER);

    if (run->established && !run->job.exists && sink != SINK_STDOUT && !adopts)
        die(PGS_EXIT_CONTINUITY, "job \"%s\" has been removed%s",
            setting_text(run->settings, SET_JOB), sink == SINK_TARGET ? " from the target" : "");
    setting_put_default(run->settings, SET_ENCODING, trigger_needed_encoding(run_source(run)));
    run->sink->begin(run);
    return READ_SCHEMA;
}

static Stage resume(Run *run)
{
    json_t *last = store_load_reading(run->store);

    report_established();
    if (run->sink->kind != SINK_STDOUT)
        supervision_report(REPORT_PIN, SET_JOB, 0, setting_text(run->settings, SET_JOB));
    setting_put_default(run->settings, SET_DDL, reading_mode_name(last));
    json_decref(last);
    setting_put_default(run->settings, SET_PUBLICATION, run->job.publication);
    run->sink->resume(run);
    header_check_filter(keyed_filter_mark(rules_of(run->settings)), run->job.filter);
    if (run->sink->kind != SINK_STDOUT)
        keyless_keep_setting(run_source(run));
    beside_recover(run);
    return READ_SCHEMA;
}

/* An event trigger that has just been put back has missed things, whichever reading comes to be
 * used.
 */
static Timing take_reading(Run *run)
{
    const bool owes_thorough = field_flag(run->reading, "thorough");

    run_require_same_rules(run->settings);
    json_decref(run->last);
    json_decref(run->reading);
    run->last = run->job.state == JOB_NEW ? NULL : store_load_reading(run->store);
    run->reading = reading_take(run_source(run), run->last,
                                run->sink->kind == SINK_TARGET || run->sink->kind == SINK_ARCHIVE);
    if (owes_thorough)
        reading_make_thorough(run->reading);
    beside_heed_reading(run);
    return run->sink->plan(run);
}

static void forget_readings(Run *run)
{
    json_decref(run->last);
    json_decref(run->reading);
    run->last = run->reading = NULL;
    free(run->due.items);
    run->due = (WorkList){0};
    run_leave_source(run);
    malloc_trim(0);
}

static Stage read_schema(Run *run)
{
    const Timing timing = take_reading(run);

    report_established();
    supervision_report(REPORT_UNDER_WAY, 0, 0, NULL);
    run->sink->tell(run, timing);
    if (timing == COPY_NOW && (run->due.count > 0 || run->job.state == JOB_NEW))
        return COPY;
    run->beside.ruled_out = false;
    if (timing == COPY_LATER && run->due.count > 0)
        beside_probe(run);
    return run->copies_only ? DONE : STREAM;
}

static Stage copy(Run *run)
{
    if (!run->sink->copy(run)) {
        run_recall(run);
        return READ_SCHEMA;
    }
    run->beside.ruled_out = false;
    run_recall(run);
    return run->copies_only ? DONE : STREAM;
}

/* Tables that have only just come need nothing of the stream. False if more than that has changed.
 */
static bool admit_newcomers(Run *run)
{
    const bool quiet = take_reading(run) == COPY_BESIDE && beside_admit(run);

    if (quiet) {
        forget_readings(run);
        beside_start(run);
    }
    return quiet;
}

/* Deals with what has happened while the stream runs. False if that calls for a reading. */
static bool attend(Run *run, News *news)
{
    const News heard = *news;
    const bool asked = store_poll(run->store);

    *news = (News){0};
    if (heard.copy_outdated)
        beside_call_off(run);
    return (!heard.newcomers || admit_newcomers(run)) &&
           beside_tend(run, heard.tables_moved || asked);
}

static Stage stream(Run *run)
{
    Pipe *pipe = run->sink->stream(run);
    bool carries_on = true;

    if (!run->beside.pipe)
        supervision_report(REPORT_COPY_TOTAL, 0, 0, NULL); /* what a copy left may be gone */
    forget_readings(run);
    while (!pipe_is_over(pipe)) {
        const bool listening = carries_on && !stop_is_requested();
        const int socket = listening ? store_socket(run->store) : -1;
        int64_t timeout_ms = run->sink->tick ? run->sink->tick(run) : INT64_MAX;

        if (listening)
            timeout_ms = MIN(timeout_ms, socket < 0 ? FOLDER_POLL_MS : beside_due_in(run));
        pipes_wait(socket, timeout_ms);
        if (listening && !stop_is_requested() && !attend(run, pipe_news(pipe))) {
            carries_on = false;
            pipe_end_stream(pipe);
        }
    }

    const Verdict verdict = pipe_finish(pipe);
    if (verdict.outdated && !stop_is_requested())
        log_info("%s; reading the schema again", verdict.message);
    else if (!verdict.outdated)
        run_enforce(run->settings, &verdict);
    if (stop_is_requested())
        return DONE;
    if (carries_on && !verdict.outdated) {
        beside_conclude(run);
        return DONE;
    }
    run_recall(run);
    return READ_SCHEMA;
}

/* A run that has come to its end may not have given the upkeep a turn since. */
static void leave_sequences_current(Run *run)
{
    SequenceWatch watch = {0};

    sequences_keep_up(&watch, run_source(run), store_conn(run->store));
    sequence_watch_free(&watch);
}

void life_live(void *argument)
{
    static Stage (*const steps[DONE])(Run *) = {
        [REQUEST] = request,         [CLAIM] = claim, [BEGIN] = begin,   [RESUME] = resume,
        [READ_SCHEMA] = read_schema, [COPY] = copy,   [STREAM] = stream,
    };
    Run *run = argument;
    Conn *keeper = NULL;

    pipes_supervise(run_listen, run, run->sink->kind == SINK_STDOUT);
    for (Stage stage = run->requests ? REQUEST : CLAIM; stage != DONE && !stop_is_requested();) {
        const bool starting = stage == BEGIN || stage == RESUME;

        stage = steps[stage](run);

        /* A target may leave its slot unread for long, as while it builds its indexes. */
        if (starting && run->sink->kind == SINK_TARGET)
            keeper = idle_prevent(run_source(run));
    }
    beside_stop(run);
    if (run->sink->kind == SINK_TARGET && run->job.state == JOB_STREAMING && !stop_is_requested())
        leave_sequences_current(run);
    conn_close(keeper);
    run_leave_source(run);
}
