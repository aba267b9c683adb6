/* pgs-verify: compares the tables' contents at one position on both sides, while writes go on. */
#include <stdlib.h>

#include "base/process.h"
#include "compare.h"
#include "control/admin/subcommand.h"
#include "drift.h"
#include "job/control.h"
#include "job/scope.h"
#include "parents.h"
#include "pg/connect.h"
#include "pg/patterns.h"
#include "pg/query.h"
#include "show.h"
#include "source/worklist.h"
#include "store/shards.h"

static const Program program = {
    .name = "pgs-verify",
    .summary = "compare the tables' contents, and name the rows that differ",
    .operands = "[TABLE...]",
    .example = "pgs verify --source dbname=shop --target dbname=copy public.orders",
    .settings = SETTINGS(SET_SOURCE, SET_TARGET, SET_JOB, SET_REVERSE, SET_FILTER, SET_TEE,
                         SET_JOBS, SET_MAX_KEYS, SET_JSON, SET_TIMEOUT),
};

enum {
    MOST_ROUNDS = 3,
    MOST_JOBS_BY_DEFAULT = 4, /* this host's cores say little of what the servers can spare */
};

/* The job that is being verified. */
typedef struct {
    Conn *source;
    Conn *target;
    Job job;
    Scope scope;
} Context;

/* The job's tables that a pattern matches, or with NULL all of them. */
static void add_tables(Buf *oids, const Context *context, const char *pattern)
{
    char *matches = pattern ? patterns_match(context->source, pattern, PGS_EXIT_USAGE) : NULL;
    char *found = query_text(context->source,
                             "SELECT string_agg(t, ',')"
                             " FROM unnest(string_to_array($1, ',') || string_to_array($2, ',')) t"
                             " WHERE $3::text IS NULL OR t = ANY (string_to_array($3, ','))",
                             PARAMS(context->scope.published, context->scope.strays, matches));

    if (!found)
        die_hint(PGS_EXIT_USAGE, "Name a partition's root if changes are published through that.",
                 "the job has no table %s", pattern ? pattern : "at all");
    buf_printf(oids, "%s%s", oids->len > 0 ? "," : "", found);
    free(found);
    free(matches);
}

static Comparison choose_subjects(const Context *context, Operands patterns)
{
    Comparison comparison = {.cut_over = context->job.state == JOB_CUT_OVER};
    Buf oids = {0};

    for (size_t i = 0; i < MAX(patterns.count, 1); i++)
        add_tables(&oids, context, patterns.items[i]);

    const WorkList list = worklist_measure(context->source, buf_str(&oids));
    for (size_t i = 0; i < list.count; i++)
        *APPEND(comparison.subjects, comparison.count) =
            (Subject){.oid = list.items[i].oid, .size = list.items[i].size};
    free(list.items);
    buf_free(&oids);
    return comparison;
}

static void compare_unsettled(const Context *context, const Comparison *comparison, Pool *pool)
{
    Conn *source = pool->lanes[SOURCE].conn;
    OidMap published =
        publication_describe(source, context->job.publication, context->scope.published);
    OidMap strays = publication_describe(source, NULL, context->scope.strays);
    const bool portable = !subject_hashes_agree(pool);
    Subject **ready = xcalloc(comparison->count, sizeof(Subject *));
    size_t count = 0;

    for (Subject *s = comparison->subjects; s < comparison->subjects + comparison->count; s++) {
        const PublishedTable *table = oidmap_get(&published, s->oid);

        table = table ? table : oidmap_get(&strays, s->oid);
        if (!table && !s->report)
            die_hint(PGS_EXIT_FAILURE, "Run this again.", "a table has just left the publication");
        if (table && s->outcome == OUTCOME_UNSETTLED && subject_describe(s, pool, table, portable))
            ready[count++] = s;
    }
    compare_subjects(pool, ready, count);

    free((void *) ready);
    oidmap_clear(&strays, published_table_free);
    oidmap_clear(&published, published_table_free);
}

static size_t count_unsettled(const Comparison *comparison)
{
    size_t count = 0;

    for (size_t i = 0; i < comparison->count; i++)
        count += comparison->subjects[i].outcome == OUTCOME_UNSETTLED;
    return count;
}

/* No snapshot outlasts a TRUNCATE or a rewrite, so a table that meets one gets another round. */
static void compare_all(const Context *context, Comparison *comparison, bool all)
{
    for (int round = 0; round < MOST_ROUNDS && count_unsettled(comparison) > 0; round++) {
        const size_t width = MIN((size_t) setting_number(context->source->settings, SET_JOBS),
                                 count_unsettled(comparison));
        Pool pool;

        if (comparison->cut_over)
            pool_open_as_they_stand(&pool, context->source, width);
        if (comparison->cut_over || pool_open(&pool, context->source, context->target, width)) {
            comparison->position = pool.position;
            comparison->stuck_at = pool.stuck_at;
            compare_unsettled(context, comparison, &pool);
            if (count_unsettled(comparison) == 0)
                parents_compare(&pool, comparison, all && context->scope.unabridged);
        }
        pool_close(&pool);
    }
    if (comparison->position == LSN_NONE)
        die_hint(PGS_EXIT_FAILURE, "Run this again when the source has no long transactions.",
                 "could not hold the job at a snapshot of the source");
}

static int run(Settings *settings, Operands patterns)
{
    const int64_t default_jobs = MIN((int64_t) process_count_cores(), MOST_JOBS_BY_DEFAULT);
    Context context = {.source = conn_open(settings, CONN_SOURCE)};

    context.target = conn_open(settings, CONN_TARGET);
    conn_pair(context.source, context.target);
    context.job = job_read_started(context.target);
    setting_put_default(settings, SET_PUBLICATION, context.job.publication);
    setting_put_default(settings, SET_SHARD, shard_text(context.target));
    job_require_copied(context.source, context.target, &context.job);
    context.scope = scope_read(context.source, context.target, &context.job);
    setting_put_default(settings, SET_JOBS, number_text((uint64_t) default_jobs).text);

    Comparison comparison = choose_subjects(&context, patterns);
    compare_all(&context, &comparison, patterns.count == 0);
    if (patterns.count == 0 && !comparison.cut_over && !shard_text(context.target))
        comparison.drift = drift_find(context.source, context.target, &context.job, &context.scope);

    const ExitCode code = show_result(context.source, &comparison, context.scope.strays);

    for (size_t i = 0; i < comparison.count; i++)
        subject_free(&comparison.subjects[i]);
    free(comparison.subjects);
    json_decref(comparison.drift);
    scope_free(&context.scope);
    job_free(&context.job);
    conn_close(context.source);
    conn_close(context.target);
    return (int) code;
}

const Subcommand verify_command = {&program, run};
