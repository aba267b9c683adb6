#include "recipient.h"

bool recipient_is_new(const Run *run)
{
    const bool is_new = job_feeds_other(run->settings, &run->job);

    if (is_new && !setting_is_on(run->settings, SET_TAKE_OVER))
        die_hint(PGS_EXIT_USAGE, HINT_OTHER_SINK, "%s",
                 job_name_other_sink(run->settings, &run->job));
    return is_new;
}
