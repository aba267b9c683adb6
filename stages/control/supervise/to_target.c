/* A job whose sink is another database. */
#include <stdlib.h>

#include "base/mem.h"
#include "beside.h"
#include "job/checks.h"
#include "job/control.h"
#include "job/feeders.h"
#include "job/hosts.h"
#include "job/roles.h"
#include "job/ruled.h"
#include "pg/connect.h"
#include "ready.h"
#include "send.h"
#include "sinks.h"
#include "source/continuity.h"
#include "source/publication.h"
#include "source/source.h"
#include "store/standing.h"

/* Each batch costs a round trip, in which the target is idle. */
#define DISTANT_BATCH_SIZE "4MB"

enum {
    DISTANT_US = 5000
};

static void open_target(Run *run)
{
    conn_check_string(run->settings, CONN_SOURCE); /* before any wait for the target */
    hosts_of(run->settings); /* a bad file is refused before anything is made */
    run->store = store_open(run->settings, SINK_TARGET);
}

static void suit_servers(Run *run)
{
    Conn *target = store_conn(run->store);

    job_choose_encoding(run->settings, run_source(run), target);
    if (!setting_given(run->settings, SET_BATCH_SIZE) && target->round_trip_us >= DISTANT_US)
        setting_put(run->settings, SET_BATCH_SIZE, DISTANT_BATCH_SIZE);
}

/* A missing role stops a new job just as it would a running one. */
static ExitCode refusal_code(const Findings *findings)
{
    for (const Finding *f = findings->items; f < findings->items + findings->count; f++) {
        if (f->grade == GRADE_FAIL && f->topic != TOPIC_ROLES)
            return PGS_EXIT_PREREQUISITE;
    }
    return PGS_EXIT_CONFLICT;
}

/* Before the target is told of a reading that may name them. */
static void provide_roles(Run *run)
{
    Conn *source = run_source(run);
    char *tables = publication_tables(source, publication_name(run->settings));
    Findings findings = {0};

    if (setting_is_on(run->settings, SET_ROLES))
        roles_create(source, store_conn(run->store), tables);
    roles_check(&findings, source, store_conn(run->store), tables);
    if (findings_have_failure(&findings))
        findings_enforce(&findings, PGS_EXIT_CONFLICT);
    findings_free(&findings);
    free(tables);
}

/* A first copy that was cut short before anything landed has lost its snapshot. */
static void begin(Run *run)
{
    Findings findings = {0};

    job_require_awake(store_conn(run->store));
    job_require_made(run->settings, &run->job);
    suit_servers(run);
    run_require_slot(run, run->job.exists);
    run->due = check_new_job(&findings, run->source, store_conn(run->store), &run->job);
    findings_enforce(&findings, refusal_code(&findings));

    char *tables = worklist_oids(&run->due, 0, run->due.count, 0);
    /* It may yet be refused, so try before creating. */
    conn_close(conn_open(run->settings, CONN_WALSENDER));
    slot_drop(run->source, setting_text(run->settings, SET_JOB));
    run_publish(run, tables);
    feeders_note_upstream(run->source, store_conn(run->store));
    free(tables);
}

/* A resync leaves the slot alone, unless it has to follow the schema's changes up to its copy. */
static void resume(Run *run)
{
    Conn *target = store_conn(run->store);

    job_require_awake(target);
    if (setting_is_on(run->settings, SET_TAKE_OVER))
        standing_set_fanned_out(target, false);
    if (!run->requests || setting_number(run->settings, SET_DDL) == DDL_FOLLOW)
        job_require_own_slot(target, PGS_EXIT_USAGE);
    suit_servers(run);
    continuity_require(run->source, &run->job.bookmark);
    feeders_note_upstream(run->source, store_conn(run->store));
}

/*
 * What a reading has still to describe may be needed for the rows, and only a stopped stream waits.
 */
static Timing plan(Run *run)
{
    const bool beside = beside_is_possible(run) && !field_flag(run->reading, "thorough");

    provide_roles(run);
    ruled_require_purged(run->reading, store_conn(run->store));
    if (!beside)
        beside_stop(run);
    if (run->job.state != JOB_NEW)
        ready_list_due(run);
    return beside ? COPY_BESIDE : COPY_NOW;
}

static void tell(Run *run, Timing timing)
{
    const bool has_news = field_flag(run->reading, "news") || run->due.count > 0;
    const bool copying = timing == COPY_NOW && run->due.count > 0;

    send_settle_until(run, has_news, copying, ready_latest_copy(run));
    if (copying)
        return;
    if (has_news)
        send_with_reading(run, &(WorkList){0}, "run", send_to_target);
    ready_request_copies(run);
}

/* With the event trigger, the other tables' changes are applied first, up to the copy's snapshot.
 */
static bool copy(Run *run)
{
    if (description_mode(run->reading) == DDL_FOLLOW && run->job.state != JOB_NEW)
        ready_pass_over_due(run);
    return send_with_reading(run, &run->due, "run", send_to_target);
}

/* Whether a new table may pass a filter is settled by a reading, before any of its changes. */
static Pipe *stream(Run *run)
{
    const bool joins = beside_is_possible(run) && !setting_given(run->settings, SET_FILTER);

    run_brief(run, NULL, json_pack("{sb sb}", "typed", true, "joins", joins));

    Settings own = settings_copy(run->settings);
    setting_put(&own, SET_UNTIL, run->until);

    Pipe *pipe = pipe_start(&own, "run", NULL);
    settings_free(&own);
    return pipe;
}

const Sink target_sink = {SINK_TARGET, open_target, begin, resume, plan, tell, copy, stream, NULL};
