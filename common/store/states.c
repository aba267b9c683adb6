#include "store/states.h"

#include <stdlib.h>
#include <xxhash.h>

#include "base/log.h"
#include "base/mem.h"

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

/* Brokers may be listed in any order. */
static uint64_t hash_brokers(const char *list)
{
    uint64_t sum = 0;

    for (size_t len = 0; *list; list += len + strspn(list + len, ", ")) {
        len = strcspn(list, ", ");
        sum += len > 0 ? XXH3_64bits(list, len) : 0;
    }
    return sum;
}

static uint64_t hash_url(const char *url)
{
    const char *host = strstr(url, "//") ? strstr(url, "//") + 2 : url;
    const char *login_end = memrchr(host, '@', strcspn(host, "/?#"));

    host = login_end ? login_end + 1 : host;
    return XXH3_64bits(host, strcspn(host, "?#"));
}

uint64_t recipient_address(const Settings *settings)
{
    const Setting given = settings_find_recipient(settings);

    return given == SET_KAFKA     ? hash_brokers(setting_text(settings, given))
           : given == SET_WEBHOOK ? hash_url(setting_text(settings, given))
                                  : 0;
}

bool job_feeds_other(const Settings *settings, const Job *job)
{
    const Setting given = settings_find_recipient(settings);

    return given != SET_END && job->recipient != SET_END &&
           (given != job->recipient ||
            (job->address != 0 && job->address != recipient_address(settings)));
}

char *job_name_other_sink(const Settings *settings, const Job *job)
{
    return xsprintf("job \"%s\" belongs to another sink, given with %s--%s",
                    setting_text(settings, SET_JOB),
                    setting_given(settings, job->recipient) ? "another " : "",
                    setting_info(job->recipient)->name);
}
