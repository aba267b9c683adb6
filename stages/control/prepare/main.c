/*
 * pgs-prepare: claims the job, checks it, and runs a command with the settings that follow from
 * both servers. The command inherits the session that holds the claim.
 */
#include <stdlib.h>

#include "base/mem.h"
#include "base/process.h"
#include "cli/stage.h"
#include "cli/supervision.h"
#include "job/control.h"
#include "job/feeders.h"
#include "job/hosts.h"
#include "job/look.h"
#include "job/ruled.h"
#include "pg/connect.h"
#include "pg/query.h"
#include "ready.h"
#include "reopen.h"
#include "rules/keyed.h"
#include "source/continuity.h"
#include "source/idle.h"
#include "source/source.h"
#include "source/trigger.h"

static const Program program = {
    .name = "pgs-prepare",
    .summary = "claim a job, check it, list the tables to copy, and run a command",
    .operands = "-- COMMAND...",
    .least_operands = 1,
    .example = "pgs-prepare --work tables -- sh -c 'pgs-snapshot | pgs-apply'",
    .settings =
        SETTINGS(SET_SOURCE, SET_TARGET, SET_JOB, SET_PUBLICATION, SET_TABLES, SET_WORK, SET_UNTIL,
                 SET_LOOK, SET_DDL, SET_FILTER, SET_REPLACE, SET_REOPEN, SET_FAILOVER, SET_JOBS,
                 SET_HOSTS, SET_SPLIT_SIZE, SET_BATCH_SIZE, SET_ENCODING, SET_PG_DUMP, SET_TIMEOUT),
};

/* Each batch costs a round trip, in which the target is idle. */
#define DISTANT_BATCH_SIZE "4MB"

enum {
    CLAIM_WAIT_MS = 2000, /* for the session of a run that has just been killed */
    DISTANT_US = 5000,
};

static Job claim_job(Conn *target)
{
    const bool established = getenv(ESTABLISHED_VARIABLE) != NULL;

    /* After a fault, the holder may well be our own last session. */
    if (!job_lock(target, CLAIM_WAIT_MS))
        die_hint(established ? PGS_EXIT_TRANSIENT : PGS_EXIT_FAILURE,
                 "Stop the other run first, or choose another --job.",
                 "job \"%s\" is already running", setting_text(SET_JOB));

    const Job job = job_read(target);
    if (established && !job.exists)
        die(PGS_EXIT_CONTINUITY, "job \"%s\" has been removed from the target",
            setting_text(SET_JOB));
    return job;
}

/* A run that a cutover has interrupted ends quietly, even if it began by reopening the job. */
static void heed_cutover(Conn *target, const Job *job)
{
    if (getenv(ESTABLISHED_VARIABLE)) {
        log_info("job \"%s\" has been cut over, so this run ends", setting_text(SET_JOB));
        exit(PGS_EXIT_OK);
    }
    if (!setting_is_on(SET_REOPEN))
        job_require_open(job);
    reopen(target, job);
}

/* Text is converted only where it must be, and then through the one encoding that all can reach. */
static void choose_encoding(Conn *source, Conn *target)
{
    const char *own = conn_server_encoding(source);
    const bool raw = strcmp(own, "SQL_ASCII") == 0;
    const bool same = strcmp(own, conn_server_encoding(target)) == 0;

    conn_pair(source, target);
    trigger_choose_encoding(source);
    if (!setting_given(SET_ENCODING))
        setting_assign(SET_ENCODING, raw || (same && !setting_given(SET_FILTER)) ? own : "UTF8",
                       "");
}

static Lsn latest_copy(Conn *target)
{
    return query_lsn(
        target, "SELECT max(copied_at) FROM pgs.relation WHERE job = $1 AND NOT " SQL_AWAITS_COPY,
        PARAMS(setting_text(SET_JOB)));
}

/* A copy that would be one part is done before GNU parallel has started. */
static uint64_t default_jobs(const WorkList *list)
{
    const uint64_t one_part = MIN(SMALLEST_PART, (uint64_t) setting_number(SET_SPLIT_SIZE));

    return worklist_cost(list) <= one_part ? 1 : hosts_count_cores();
}

int main(int argc, char **argv)
{
    const Operands command = stage_init(&program, argc, argv);

    conn_check_string(CONN_SOURCE); /* before any wait for the target */
    setting_required(SET_WORK);
    hosts_all(); /* a bad file is refused before anything is made */

    Conn *target = conn_open(CONN_TARGET);
    const Job job = claim_job(target);
    const bool started = job.bookmark.position != LSN_NONE;

    if (job.cut_over)
        heed_cutover(target, &job);
    if (started) {
        supervision_report(REPORT_ESTABLISHED, 0, 0, NULL);
        setting_assign(SET_START, lsn_text(job.bookmark.position).text, "");
        if (!setting_given(SET_PUBLICATION))
            setting_assign(SET_PUBLICATION, job.publication, "");
    }

    json_t *last = started ? job_read_look(target) : NULL;
    look_recall_mode(last);

    Conn *source = conn_open(CONN_SOURCE);
    choose_encoding(source, target);
    if (started) {
        continuity_require(source, &job.bookmark);
        header_check_filter(keyed_filter_mark(), job.filter);
    }

    WorkList list = started ? (WorkList){0} : plan_new_job(source, target, &job);
    json_t *look = look_take(source, last);
    ruled_require_purged(look, target);
    if (started)
        list = plan_known_job(source, target, look, field_lsn(last, "position"));
    supervision_report(REPORT_ESTABLISHED, 0, 0, NULL);
    feeders_note_upstream(source, target);
    worklist_write(&list, setting_text(SET_WORK));
    look_settle_until(source, look_hand_over(look, &list, started), list.count > 0,
                      latest_copy(target));

    const Conn *keeper = idle_prevent(source);
    if (keeper)
        conn_leave_open(keeper);
    conn_close(source);

    if (!setting_given(SET_JOBS))
        setting_assign(SET_JOBS, number_text(default_jobs(&list)).text, "");
    if (!setting_given(SET_BATCH_SIZE) && target->round_trip_us >= DISTANT_US)
        setting_assign(SET_BATCH_SIZE, DISTANT_BATCH_SIZE, "");
    settings_export();
    conn_bequeath(target);
    supervision_leave();
    process_exec(command.items);
}
