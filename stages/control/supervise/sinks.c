#include "sinks.h"

#include "base/mem.h"

/* One job file may serve several commands. */
static void keep_only(Setting kept)
{
    static const Setting sinks[] = {SET_TARGET, SET_ARCHIVE, SET_OUTPUT, SET_EXEC};

    for (size_t i = 0; i < LENGTH(sinks); i++) {
        if (sinks[i] != kept)
            setting_forget(sinks[i]);
    }
}

void sinks_for_run(Run *run)
{
    keep_only(SET_TARGET);
    run->sink = &target_sink;
}

void sinks_for_copy(Run *run)
{
    sinks_for_run(run);
    setting_forget(SET_UNTIL);
    run->copies_only = true;
}

void sinks_for_resync(Run *run)
{
    store_choose_sink();
    setting_forget(SET_UNTIL);
    run->sink = &target_sink;
    run->requests = run->copies_only = true;
}

void sinks_for_json(Run *run)
{
    settings_exclude(SET_OUTPUT, SET_EXEC);
    keep_only(setting_given(SET_OUTPUT) ? SET_OUTPUT : SET_EXEC);
    setting_forget(SET_TEE);
    run->sink = setting_given(SET_OUTPUT) ? &file_sink
                : setting_given(SET_EXEC) ? &command_sink
                                          : &stdout_sink;
}

void sinks_for_capture(Run *run)
{
    keep_only(SET_ARCHIVE);
    setting_assign(SET_ARCHIVE, *run->operands++, "on the command line");
    run->sink = &archive_sink;
}
