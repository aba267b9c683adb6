#include "hold.h"

#include "cli/stage.h"
#include "format/receipt.h"
#include "pg/query.h"

enum {
    POLL_MS = 10
};

static bool is_past(const Transaction *transaction, Lsn hold)
{
    return transaction->commit_lsn != LSN_NONE ? transaction->commit_lsn >= hold
                                               : transaction->end_lsn > hold;
}

size_t hold_find(const Applier *applier, const Batch *batch, size_t from)
{
    const size_t count = batch_transaction_count(batch);

    if (applier->job.hold == LSN_NEVER)
        return count;
    while (from < count && !is_past(&batch_transactions(batch)[from], applier->job.hold))
        from++;
    return from;
}

void hold_wait(Applier *applier)
{
    Job *job = &applier->job;
    const Lsn hold = job->hold;

    /* Nothing commits between the stored position and the hold, so the target is there already. */
    if (job->bookmark.position < hold && !applier->outdated_timeline &&
        query_run(applier->target,
                  "UPDATE pgs.job SET position = $2, timeline = $3, updated_at = now()"
                  " WHERE name = $1 AND position = $4 AND generation = $5",
                  PARAMS(setting_text(applier->settings, SET_JOB), lsn_text(hold).text,
                         number_text(applier->header.timeline).text,
                         lsn_text(job->bookmark.position).text,
                         number_text(job->generation).text)) > 0) {
        job->bookmark.position = hold;
        receipt_write(hold);
    }

    for (const int64_t end = clock_ms() + setting_number(applier->settings, SET_TIMEOUT);
         job->hold == hold;) {
        if (clock_ms() >= end &&
            query_run(applier->target,
                      "UPDATE pgs.job SET hold_at = NULL WHERE name = $1 AND hold_at = $2",
                      PARAMS(setting_text(applier->settings, SET_JOB), lsn_text(hold).text)) > 0)
            log_warning("another command has held the job for too long; carrying on");
        if (stop_is_requested())
            die(PGS_EXIT_TRANSIENT, "stopped while another command held the job");
        clock_sleep_ms(POLL_MS);
        applier_check_job(applier);
    }
}
