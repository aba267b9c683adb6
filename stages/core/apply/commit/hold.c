#include "hold.h"

#include "cli/stage.h"
#include "format/receipt.h"
#include "store/position.h"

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
        position_move(applier->target, job, hold, applier->header.timeline)) {
        job->bookmark.position = hold;
        receipt_write(hold);
    }

    for (const int64_t end = clock_ms() + setting_number(applier->settings, SET_TIMEOUT);
         job->hold == hold;) {
        if (clock_ms() >= end && position_break_hold(applier->target, hold))
            log_warning("another command has held the job for too long; carrying on");
        if (stop_is_requested())
            die(PGS_EXIT_TRANSIENT, "stopped while another command held the job");
        clock_sleep_ms(POLL_MS);
        applier_check_job(applier);
    }
}
