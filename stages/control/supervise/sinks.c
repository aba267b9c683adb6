#include "sinks.h"

#include "base/mem.h"
#include "cli/program.h"

/* One job file may serve several commands. */
static void keep_only(Settings *settings, Setting kept)
{
    static const Setting sinks[] = {SINK_SETTINGS};

    for (size_t i = 0; i < LENGTH(sinks); i++) {
        if (sinks[i] != kept)
            setting_put(settings, sinks[i], NULL);
    }
}

void sinks_for_run(Run *run)
{
    keep_only(run->settings, SET_TARGET);
    run->sink = &target_sink;
}

void sinks_for_copy(Run *run)
{
    sinks_for_run(run);
    setting_put(run->settings, SET_UNTIL, NULL);
    run->copies_only = true;
}

/* Once the settings are in the environment, nothing shows which was given the most directly. */
void sinks_for_any(Run *run)
{
    (void) run;
    store_choose_sink(run->settings);
}

void sinks_for_resync(Run *run)
{
    store_choose_sink(run->settings);
    setting_put(run->settings, SET_UNTIL, NULL);
    run->sink = &target_sink;
    run->requests = run->copies_only = true;
}

void sinks_for_json(Run *run)
{
    const Setting sink = settings_find_one(run->settings, SETTINGS(SET_OUTPUT, RECIPIENT_SETTINGS));

    keep_only(run->settings, sink);
    setting_put(run->settings, SET_TEE, NULL);
    setting_put(run->settings, SET_RECEIPTS, NULL);
    run->sink = sink == SET_OUTPUT ? &file_sink : sink != SET_END ? &command_sink : &stdout_sink;
}

void sinks_for_capture(Run *run)
{
    keep_only(run->settings, SET_ARCHIVE);
    setting_assign(run->settings, SET_ARCHIVE, *run->operands++, "on the command line");
    run->sink = &archive_sink;
}
