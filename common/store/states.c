#include "store/states.h"

#include <stdlib.h>

#include "base/log.h"

const char *const table_state_names[TABLE_STATE_COUNT] = {
    [TABLE_WAITING] = "waiting",
    [TABLE_COPYING] = "copying",
    [TABLE_CATCHING_UP] = "catching up",
    [TABLE_CURRENT] = "current",
};

TableState table_state_named(const char *name)
{
    for (TableState state = TABLE_WAITING; state < TABLE_STATE_COUNT; state++) {
        if (strcmp(name, table_state_names[state]) == 0)
            return state;
    }
    die(PGS_EXIT_DAMAGED, "the job's state has a table that is \"%s\"", name);
}

void job_free(Job *job)
{
    free(job->name);
    free(job->publication);
    *job = (Job){0};
}

void stored_table_free(void *table)
{
    StoredTable *doomed = table;

    free(doomed->schema);
    free(doomed->name);
    free(doomed);
}

bool job_feeds_other(const Settings *settings, const Job *job)
{
    const Setting given = settings_find_recipient(settings);

    return given != SET_END && job->recipient != SET_END && given != job->recipient;
}
