/* The settings of the way back, which come from those of the way there. */
#include "cli/settings.h"

#include <stdlib.h>
#include <string.h>

#include "base/hint.h"
#include "base/log.h"
#include "base/mem.h"

/* The two slots may be on one server, so the jobs cannot share a name. */
#define SUFFIX "_reverse"

/* Newly allocated; NULL if it would be too long. */
static char *name_twin(const char *job)
{
    const size_t len = strlen(job);

    if (len > strlen(SUFFIX) && strcmp(job + len - strlen(SUFFIX), SUFFIX) == 0)
        return xstrndup(job, len - strlen(SUFFIX));
    return len + strlen(SUFFIX) <= LONGEST_SLOT_NAME ? xsprintf("%s" SUFFIX, job) : NULL;
}

bool settings_turn_round(Settings *settings)
{
    static const Setting one_way[] = {SET_PUBLICATION, SET_TABLES,  SET_TEE,    SET_PG_DUMP,
                                      SET_ENCODING,    SET_ARCHIVE, SET_OUTPUT, RECIPIENT_SETTINGS};
    char *twin = name_twin(setting_text(settings, SET_JOB));
    SettingValue *source = settings->given[SET_SOURCE];

    if (!twin)
        return false;
    settings->given[SET_SOURCE] = settings->given[SET_TARGET];
    settings->given[SET_TARGET] = source;
    setting_put(settings, SET_JOB, twin);
    setting_put(settings, SET_REVERSED, setting_is_on(settings, SET_REVERSED) ? NULL : "true");
    for (size_t i = 0; i < LENGTH(one_way); i++)
        setting_put(settings, one_way[i], NULL);
    free(twin);
    return true;
}

void settings_require_reversible(const Settings *settings)
{
    char *twin = name_twin(setting_text(settings, SET_JOB));

    if (setting_given(settings, SET_FILTER))
        die_hint(PGS_EXIT_USAGE,
                 "What a filter masks or leaves out would be lost on the old server too.",
                 "a job with a filter cannot be reversed");
    if (setting_given(settings, SET_SHARD))
        die_hint(PGS_EXIT_USAGE, "The target has the other shards' rows too.",
                 "a shard's job cannot be reversed");
    if (!twin)
        die_hint(PGS_EXIT_USAGE, "Give the job a shorter name.",
                 "cannot reverse job \"%s\": with \"" SUFFIX "\", its name is too long for a slot",
                 setting_text(settings, SET_JOB));
    free(twin);
}

void settings_heed_reverse(Settings *settings)
{
    if (setting_is_on(settings, SET_REVERSE)) {
        settings_require_reversible(settings);
        settings_turn_round(settings);
        setting_put(settings, SET_REVERSE, NULL);
    }
    hint_set_reverse(setting_is_on(settings, SET_REVERSED));
}
