#include "job/sinkstage.h"

#include <jansson.h>
#include <stdlib.h>

#include "base/process.h"
#include "cli/dialect.h"
#include "pg/query.h"
#include "rules/rules.h"
#include "sink/event.h"

static const char names_sql[] =
    "SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
    " WHERE c.oid IN (SELECT coalesce(CASE WHEN $2 THEN pg_partition_root(t) END, t)"
    "  FROM unnest(string_to_array($1, ',')::oid[]) t) ORDER BY 1, 2";

bool sinkstage_is_used(const Settings *settings)
{
    return setting_given(settings, SET_KAFKA) || setting_given(settings, SET_WEBHOOK);
}

ExitCode sinkstage_try(const Settings *settings)
{
    if (!sinkstage_is_used(settings))
        return PGS_EXIT_OK;

    char *program = xsprintf("pgs-%s", setting_info(settings_find_recipient(settings))->name);
    const int code =
        process_wait(process_start((char *[]){program, (char[]){"/dev/null"}, NULL}, -1, -1));

    if (code == PROGRAM_NOT_FOUND)
        die_hint(PGS_EXIT_PREREQUISITE,
                 "Install the package of that name, or build pgs where its library is.",
                 "%s is not installed", program);
    free(program);
    return code < KILLED_BY_SIGNAL ? (ExitCode) code : PGS_EXIT_TRANSIENT;
}

/* A broker refuses two topics that differ only in a period and an underscore. */
void sinkstage_require_topics(Conn *source, const char *tables)
{
    const Settings *settings = source->settings;

    if (!setting_given(settings, SET_KAFKA))
        return;

    PGresult *names =
        query(source, names_sql, PARAMS(tables, dialect_of(settings).by_root ? "t" : "f"));
    json_t *holders = json_object();

    for (int row = 0; row < PQntuples(names); row++) {
        const Landing landing =
            rules_landing(rules_of(settings), PQgetvalue(names, row, 0), PQgetvalue(names, row, 1));
        char *label = sql_table_name(landing.schema, landing.table);
        char *topic = event_topic(dialect_topic_prefix(settings), landing.schema, landing.table);
        char *folded = xstrdup(topic);

        for (char *c = strchr(folded, '.'); c; c = strchr(c, '.'))
            *c = '_';

        const char *holder = json_string_value(json_object_get(holders, folded));
        if (holder && strcmp(holder, label) != 0)
            die_hint(PGS_EXIT_CONFLICT, "Rename one of them, or leave it out, with --filter.",
                     "tables %s and %s would share Kafka topic \"%s\"", holder, label, topic);
        json_object_set_new(holders, folded, json_string_nocheck(label));
        free(folded);
        free(topic);
        free(label);
    }
    json_decref(holders);
    PQclear(names);
}
