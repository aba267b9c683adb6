/* pgs-skip: passes over the transaction that has stopped a job. */
#include <stdio.h>
#include <stdlib.h>

#include "base/hint.h"
#include "cli/output.h"
#include "job/checks.h"
#include "job/control.h"
#include "pg/connect.h"
#include "source/source.h"
#include "source/waiting.h"
#include "store/conflicts.h"
#include "subcommand.h"

static const Program program = {
    .name = "pgs-skip",
    .summary = "pass over the transaction that has stopped a job",
    .operands = "LSN",
    .least_operands = 1,
    .most_operands = 1,
    .example = "pgs-skip --target dbname=copy 16/B374D848",
    .settings = SETTINGS(SET_SOURCE, SINK_SETTINGS, SET_JOB, SET_CHANGE, SET_JSON, SET_TIMEOUT),
};

enum {
    CLAIM_WAIT_MS = 2000
};

/* Only a target knows which transaction it could not take. For the others the slot is asked. */
static void require_waiting(Settings *settings, Store *store, Lsn lsn)
{
    Conn *source = conn_open(settings, CONN_SOURCE);
    Job job = store_read(store);

    if (!store_lasts(store))
        die_hint(PGS_EXIT_PREREQUISITE,
                 "Use a role that owns the feed's publication, or have the command pass over it.",
                 "cannot skip %s: job \"%s\" has nowhere to record that", lsn_text(lsn).text,
                 setting_text(settings, SET_JOB));
    if (job.publication)
        setting_put(settings, SET_PUBLICATION, job.publication);
    check_begun_feed(source, &job);
    if (lsn < job.bookmark.position || lsn >= source_mark_now(source) ||
        waiting_find(source, lsn, lsn + 1).commit_lsn != lsn)
        die_hint(PGS_EXIT_USAGE, "Give the position of its commit, which JSON has as \"lsn\".",
                 "cannot skip %s: job \"%s\" has no transaction waiting there", lsn_text(lsn).text,
                 setting_text(settings, SET_JOB));
    job_free(&job);
    conn_close(source);
}

/* False if it had been skipped already. */
static bool skip(Settings *settings, Store *store, Lsn lsn)
{
    if (!store_claim(store, CLAIM_WAIT_MS))
        die_hint(PGS_EXIT_FAILURE, "A transaction can be skipped only while the job is stopped.",
                 "could not skip %s: job \"%s\" is running", lsn_text(lsn).text,
                 setting_text(settings, SET_JOB));
    if (setting_is_on(settings, SET_CHANGE))
        return store_skip_change(store, lsn);
    if (store_sink(store) != SINK_TARGET)
        require_waiting(settings, store, lsn);
    store_skip(store, lsn);
    return true;
}

static bool was_skipped(Store *store, Lsn lsn)
{
    json_t *known = json_pack("{so}", "skipped", store_read_skips(store));
    const bool skipped = field_lists(known, "skipped", lsn_text(lsn).text);

    json_decref(known);
    return skipped;
}

static int run(Settings *settings, Operands operands)
{
    Lsn lsn = LSN_NONE;

    if (!lsn_parse(operands.items[0], &lsn))
        die_hint(PGS_EXIT_USAGE,
                 for_job("Give the one that the error names, as in \"pgs skip 16/B374D848\"."),
                 "invalid argument: it is not a position");

    Store *store = store_open(settings, store_choose_sink(settings));
    Job job = job_read_begun(store);

    setting_put_default(settings, SET_JOB, job.name);
    job_require_open(settings, &job);

    if (setting_is_on(settings, SET_CHANGE) && store_sink(store) != SINK_TARGET)
        die_hint(PGS_EXIT_USAGE, "Leave it out, to skip the whole transaction.",
                 "cannot use --change: job \"%s\" has no target", setting_text(settings, SET_JOB));

    const bool whole = was_skipped(store, lsn);
    const bool repeated = whole || !skip(settings, store, lsn);

    if (setting_is_on(settings, SET_JSON))
        output_json(json_pack("{ss so sb}", "job", setting_text(settings, SET_JOB), "skipped",
                              output_lsn(lsn), "repeated", repeated));
    else if (setting_is_on(settings, SET_CHANGE) && !whole)
        printf(
            for_job("The change that stopped the transaction at %s will be skipped, and recorded "
                    "in " CONFLICT_TABLE " on the target.\nCarry on with \"pgs run\".\n"),
            lsn_text(lsn).text);
    else if (store_sink(store) != SINK_TARGET)
        printf("The transaction at %s %s skipped. Start the job again to carry on.\n",
               lsn_text(lsn).text, repeated ? "was already" : "is");
    else
        printf(for_job("The transaction at %s %s skipped, and is recorded in " SKIPPED_TABLE
                       " on the target.\n"
                       "Carry on with \"pgs run\"; \"pgs verify\" shows what the target lacks.\n"),
               lsn_text(lsn).text, repeated ? "was already" : "is");
    output_flush();
    job_free(&job);
    store_close(store);
    return PGS_EXIT_OK;
}

const Subcommand skip_command = {&program, run};
