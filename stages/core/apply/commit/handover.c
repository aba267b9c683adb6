#include "handover.h"

#include "base/clock.h"
#include "base/stop.h"
#include "cli/supervision.h"
#include "core/apply/schema/follow.h"
#include "job/reading.h"

enum {
    LONGEST_WAIT_MS = 250,
    POLL_MS = 2,
};

bool handover_is_due(const Applier *applier)
{
    return applier->tables_moved && applier->beside == LSN_NONE;
}

void handover_make(Applier *applier)
{
    const Lsn position = applier->job.bookmark.position;
    const int64_t deadline = clock_ms() + LONGEST_WAIT_MS;
    Handover handover = tables_hand_over(applier->target, position);
    bool changed = handover.changed;

    /* A stream that is only just behind might stay so for ever, unless this one waits for it. */
    while (handover.catching_up != LSN_NONE && handover.catching_up >= applier->told_at &&
           clock_ms() < deadline) {
        clock_sleep_ms(POLL_MS);
        handover = tables_hand_over(applier->target, position);
        changed |= handover.changed;
    }

    /* A reading that concerns none of the stream's tables is applied beside it. */
    const Lsn read_at = applier->reading.position;
    applier_load_reading(applier);
    changed |= applier->reading.position != read_at;
    if (changed) {
        applier_read_copies(applier);
        follow_do_due_work(applier);
    }
    if ((changed || handover.waiting) && follow_can_read_again(applier->settings))
        supervision_report(REPORT_TABLES_MOVED, 0, 0, NULL);

    /* Whatever the work that was due has sent back to waiting is told of the next time. */
    applier->tables_moved = changed && applier->has_unfinished_tables;
    applier->told_at = position;
}

void handover_require_copies(Applier *applier)
{
    while (handover_is_due(applier))
        handover_make(applier);
    if (!applier->has_unfinished_tables || setting_given(applier->settings, SET_READING) ||
        reading_must_wait(applier->settings) || stop_is_requested())
        return;

    const char *table = tables_find_unfinished(applier->target);
    if (table)
        die_hint(
            PGS_EXIT_CONFLICT,
            "Everything else has been applied. A capture takes the copy soon after the change; "
            "otherwise use \"pgs resync\".",
            "table \"%s\" must be copied again, and the input has no such copy", table);
}
