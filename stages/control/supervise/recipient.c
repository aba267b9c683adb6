#include "recipient.h"

bool recipient_is_new(const Run *run)
{
    const bool is_new = job_feeds_other(run->settings, &run->job);

    if (is_new && !setting_is_on(run->settings, SET_TAKE_OVER))
        die_hint(PGS_EXIT_USAGE,
                 "Choose another --job. To have this sink go on where that one is, add --take-over "
                 "once.",
                 "job \"%s\" belongs to another sink, given with --%s",
                 setting_text(run->settings, SET_JOB), setting_info(run->job.recipient)->name);
    return is_new;
}
