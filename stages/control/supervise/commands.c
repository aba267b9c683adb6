#include "commands.h"

#include <stdlib.h>

#include "base/jsonfile.h"
#include "base/log.h"
#include "base/mem.h"
#include "cli/help.h"
#include "clone.h"
#include "sinks.h"

#define COPY_SETTINGS SET_FILTER, SET_JOBS, SET_HOSTS, SET_SPLIT_SIZE, SET_PG_DUMP, SET_TIMEOUT
#define JOB_SETTINGS SET_SOURCE, SET_TARGET, SET_JOB, SET_REVERSE, SET_JSON, SET_TIMEOUT
#define ANY_JOB_SETTINGS JOB_SETTINGS, SET_ARCHIVE, SET_OUTPUT, RECIPIENT_SETTINGS
#define CAPTURE_SETTINGS                                                                           \
    SET_SOURCE, SET_JOB, SET_PUBLICATION, SET_TABLES, SET_UNTIL, SET_FILTER, SET_SEGMENT_SIZE,     \
        SET_DDL, SET_KEYLESS, SET_FAILOVER, SET_PG_DUMP, SET_WARN_RETAINED, SET_TIMEOUT

static bool is_own_filter(const Settings *settings, const char *path)
{
    if (!setting_given(settings, SET_FILTER))
        return false;

    json_t *own = jsonfile_read_object(setting_text(settings, SET_FILTER), "rule file");
    json_t *other = jsonfile_read_object(path, "rule file");
    const bool same = json_equal(own, other);

    json_decref(other);
    json_decref(own);
    return same;
}

/* A fanout has one stream for all of its sinks, and so one filter. */
static void check_targets(const Settings *settings, Operands operands)
{
    for (size_t i = 1; i < operands.count; i++) {
        char *filter = setting_in_job_file(SET_FILTER, operands.items[i]);

        if (filter && !is_own_filter(settings, filter))
            die_hint(PGS_EXIT_USAGE,
                     "Give the fanout that --filter, for all of its sinks, or feed this target "
                     "with a \"pgs run\" of its own.",
                     "target \"%s\" cannot have a filter of its own", operands.items[i]);
        free(filter);
    }
}

static const Command commands[] = {
    {"demo",
     RUN_ONCE,
     NULL,
     {.name = "pgs demo",
      .summary = "run the whole job on two throwaway local servers",
      .example = "pgs demo"}},
    {"run",
     RUN_JOB,
     sinks_for_run,
     {.name = "pgs run",
      .summary = "copy a database if the job is new, then keep it current",
      .example = "pgs run --source 'host=old dbname=shop' --target 'host=new dbname=shop'",
      .settings =
          SETTINGS(SET_SOURCE, SET_TARGET, SET_JOB, SET_PUBLICATION, SET_TABLES, SET_UNTIL, SET_DDL,
                   SET_KEYLESS, SET_TEE, SET_REPLACE, SET_SHARD, SET_ON_CONFLICT, SET_ROLES,
                   SET_FAILOVER, SET_BATCH_SIZE, SET_READERS, SET_READ_AHEAD, SET_CHUNK_SIZE,
                   SET_WALSENDER_ONLY, SET_COMMITTED_ONLY, SET_WARN_RETAINED, SET_TAKE_OVER,
                   SET_REOPEN, SET_REVERSE, COPY_SETTINGS)}},
    {"copy",
     RUN_JOB,
     sinks_for_copy,
     {.name = "pgs copy",
      .summary = "take the first copy, or what is left of it, and no changes",
      .example = "pgs copy --config shop.json --hosts hosts",
      .settings = SETTINGS(SET_SOURCE, SET_TARGET, SET_JOB, SET_PUBLICATION, SET_TABLES, SET_DDL,
                           SET_KEYLESS, SET_TEE, SET_REPLACE, SET_SHARD, SET_ROLES, SET_FAILOVER,
                           SET_WARN_RETAINED, SET_REVERSE, COPY_SETTINGS)}},
    {"clone",
     RUN_CLONE,
     clone_set_up,
     {.name = "pgs clone",
      .summary = "make a one-off copy, whole or a masked part, with no slot",
      .example = "pgs clone --source dbname=shop --target dbname=staging --filter rules.json",
      .settings = SETTINGS(SET_SOURCE, SET_TARGET, SET_ARCHIVE, SET_TABLES, SET_FILTER, SET_REPLACE,
                           SET_ROLES, SET_JOBS, SET_SPLIT_SIZE, SET_PG_DUMP, SET_TIMEOUT)}},
    {"check",
     RUN_DIRECTLY,
     sinks_for_any,
     {.name = "pgs check",
      .summary = "report every problem that a job would meet, and change nothing",
      .example = "pgs check --config shop.json",
      .settings = SETTINGS(ANY_JOB_SETTINGS, SET_SUGGEST_FILTER, SET_CLONE, SET_PUBLICATION,
                           SET_TABLES, SET_DDL, SET_KEYLESS, SET_FILTER, SET_REPLACE, SET_SHARD,
                           SET_ROLES, SET_FAILOVER, SET_PG_DUMP, SET_WITH_REVERSE, SET_TOPIC_PREFIX,
                           SET_KAFKA_OPTION, SET_WEBHOOK_CA)}},
    {"status",
     RUN_DIRECTLY,
     sinks_for_any,
     {.name = "pgs status",
      .summary = "show a job's state, lag, retained WAL and progress",
      .remark = "What a job file says comes before any option or variable.",
      .operands = "[JOBFILE...]",
      .example = "pgs status --config shop.json --watch",
      .settings =
          SETTINGS(ANY_JOB_SETTINGS, SET_PROMETHEUS, SET_WATCH, SET_INTERVAL, SET_MAX_LAG)}},
    {"verify",
     RUN_DIRECTLY,
     NULL,
     {.name = "pgs verify",
      .summary = "compare the tables' contents, and name the rows that differ",
      .operands = "[TABLE...]",
      .example = "pgs verify --config shop.json public.orders 'audit.*'",
      .settings =
          SETTINGS(JOB_SETTINGS, SET_PUBLICATION, SET_FILTER, SET_TEE, SET_JOBS, SET_MAX_KEYS)}},
    {"cutover",
     RUN_DIRECTLY,
     NULL,
     {.name = "pgs cutover",
      .summary = "make the target ready for the application, and stop the job",
      .example = "pgs cutover --config shop.json --fence",
      .settings = SETTINGS(JOB_SETTINGS, SET_PUBLICATION, SET_FILTER, SET_DDL, SET_TEE, SET_FENCE,
                           SET_ACCEPT_SCHEMA, SET_QUIET_TIME, SET_REPLACE, SET_WITH_REVERSE,
                           SET_PAUSE, SET_SWITCH, SET_RESUME, SET_MAX_PAUSE)}},
    {"skip",
     RUN_DIRECTLY,
     sinks_for_any,
     {.name = "pgs skip",
      .summary = "pass over the transaction that has stopped a job",
      .operands = "LSN",
      .example = "pgs skip --config shop.json 16/B374D848",
      .settings = SETTINGS(ANY_JOB_SETTINGS, SET_CHANGE)}},
    {"resync",
     RUN_JOB,
     sinks_for_resync,
     {.name = "pgs resync",
      .summary = "copy tables again",
      .operands = "TABLE...",
      .least_operands = 1,
      .example = "pgs resync --config shop.json public.orders 'audit.*'",
      .settings = SETTINGS(SET_SOURCE, SINK_SETTINGS, SET_JOB, SET_PUBLICATION, SET_REVERSE,
                           COPY_SETTINGS)}},
    {"json",
     RUN_JOB,
     sinks_for_json,
     {.name = "pgs json",
      .summary = "write changes as JSON to stdout, a file, a command, Kafka or a webhook",
      .example = "pgs json --source dbname=shop --snapshot | jq .new",
      .settings =
          SETTINGS(SET_SOURCE, SET_JOB, SET_PUBLICATION, SET_TABLES, SET_UNTIL, SET_DDL,
                   SET_KEYLESS, SET_OPTION, SET_FILTER, SET_WITH_SNAPSHOT, SET_FORMAT, SET_KEYED,
                   SET_OUTPUT, RECIPIENT_SETTINGS, SET_TOPIC_PREFIX, SET_KAFKA_OPTION,
                   SET_WEBHOOK_CA, SET_DEAD_LETTER, SET_BATCH_SIZE, SET_TIME_ZONE, SET_CHUNK_SIZE,
                   SET_WALSENDER_ONLY, SET_WARN_RETAINED, SET_TAKE_OVER, SET_TIMEOUT)}},
    {"capture",
     RUN_JOB,
     sinks_for_capture,
     {.name = "pgs capture",
      .summary = "write a first copy and then the changes to an archive of files",
      .operands = "DIR",
      .least_operands = 1,
      .most_operands = 1,
      .example = "pgs capture --source dbname=shop /var/archive/shop",
      .settings = SETTINGS(CAPTURE_SETTINGS)}},
    {"replay",
     RUN_RETRYING,
     NULL,
     {.name = "pgs replay",
      .summary = "build a database from an archive or a file, up to a position or time",
      .operands = "DIR|FILE",
      .least_operands = 1,
      .most_operands = 1,
      .example = "pgs replay --target dbname=copy --until '2026-03-04 05:06+01' /var/archive/shop",
      .settings =
          SETTINGS(SET_TARGET, SET_JOB, SET_UNTIL, SET_FOLLOW, SET_REPLACE, SET_SHARD,
                   SET_ON_CONFLICT, SET_BATCH_SIZE, SET_READERS, SET_READ_AHEAD, SET_TIMEOUT),
      .reads_files = true}},
    {"fanout",
     RUN_JOB,
     sinks_for_capture,
     {.name = "pgs fanout",
      .summary = "feed an archive and several targets from one slot",
      .operands = "DIR TARGET_FILE...",
      .least_operands = 2,
      .example = "pgs fanout --source dbname=shop /var/archive/shop east.json west.json",
      .settings = SETTINGS(CAPTURE_SETTINGS, SET_REPLACE, SET_ON_CONFLICT, SET_BATCH_SIZE,
                           SET_READERS, SET_READ_AHEAD),
      .check_operands = check_targets}},
    {"fleet",
     RUN_RETRYING,
     NULL,
     {.name = "pgs fleet",
      .summary = "run many jobs, here or on several hosts",
      .remark = "What a job file says comes before any option or variable.",
      .operands = "JOBFILE...",
      .least_operands = 1,
      .example = "pgs fleet --hosts hosts jobs/*.json",
      .settings = SETTINGS(SET_HOSTS, SET_REVERSE, SET_UNTIL, SET_JOBS, SET_TIMEOUT)}},
    {"agent",
     RUN_DIRECTLY,
     NULL,
     {.name = "pgs agent",
      .summary = "do the work that --hosts sends to this host",
      .example = "ssh worker pgs agent --version"}},
    {"cleanup",
     RUN_DIRECTLY,
     sinks_for_any,
     {.name = "pgs cleanup",
      .summary = "remove a job's slot, its own publication and its state",
      .example = "pgs cleanup --config shop.json --yes",
      .settings = SETTINGS(ANY_JOB_SETTINGS, SET_YES)}},
};

static const Program front_door = {
    .name = "pgs",
    .summary = "PostgreSQL replication and change capture",
    .example = "pgs run --source 'host=old dbname=shop' --target 'host=new dbname=shop'",
};

const Command *command_find(const char *word)
{
    const Program *programs[LENGTH(commands) + 1] = {NULL};

    for (size_t i = 0; i < LENGTH(commands); i++)
        programs[i] = &commands[i].program;
    return &commands[help_choose_command(word, &front_door, programs)];
}
