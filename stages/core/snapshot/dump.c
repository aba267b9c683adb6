/* Runs pg_dump under the snapshot, with no secret among its arguments. */
#include "dump.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/io.h"
#include "base/mem.h"
#include "base/process.h"
#include "base/write.h"
#include "pg/connect.h"
#include "source/dumper.h"
#include "source/trigger.h"

/* Those of our pinned settings that shape a constant, and that pg_dump does not set itself. */
#define LITERAL_SETTINGS "-c standard_conforming_strings=on -c lc_monetary=C"

/* Changes with any DDL that could get in pg_dump's way, but not with temporary tables. */
static const char catalog_digest_sql[] =
    "WITH schema AS (SELECT oid, xmin FROM pg_namespace WHERE nspname !~ '^pg_'),"
    " class AS (SELECT oid, xmin FROM pg_class WHERE relnamespace IN (SELECT oid FROM schema))"
    "SELECT sum(xmin::text::int8) FROM (SELECT xmin FROM schema UNION ALL SELECT xmin FROM class"
    " UNION ALL SELECT xmin FROM pg_attribute WHERE attrelid IN (SELECT oid FROM class)"
    " UNION ALL SELECT xmin FROM pg_constraint WHERE connamespace IN (SELECT oid FROM schema)"
    " UNION ALL SELECT xmin FROM pg_type WHERE typnamespace IN (SELECT oid FROM schema)"
    " UNION ALL SELECT xmin FROM pg_proc WHERE pronamespace IN (SELECT oid FROM schema)"
    " UNION ALL SELECT xmin FROM pg_trigger WHERE tgrelid IN (SELECT oid FROM class)"
    " UNION ALL SELECT xmin FROM pg_rewrite WHERE ev_class IN (SELECT oid FROM class)) AS entry";

typedef struct {
    char **words;
    size_t count;
} Command;

static void add(Command *command, char *word)
{
    *APPEND(command->words, command->count) = word;
}

static void put_option(Buf *conninfo, const char *keyword, const char *value)
{
    buf_printf(conninfo, "%s='", keyword);
    for (const char *c = value; *c; c++)
        buf_printf(conninfo, "%s%c", *c == '\'' || *c == '\\' ? "\\" : "", *c);
    buf_puts(conninfo, "' ");
}

/* libpq has a variable for the password alone. Other secrets go in a service file in memory. */
static void pass_secret(const char *keyword, const char *value)
{
    static int service_fd = -1;

    if (strcmp(keyword, "password") == 0) {
        setenv("PGPASSWORD", value, 1);
        return;
    }

    char *text = xsprintf("%s%s=%s\n", service_fd < 0 ? "[pgs]\n" : "", keyword, value);
    if (service_fd < 0) {
        service_fd = memfd_create("service", 0);
        char *path = xsprintf("/dev/fd/%d", service_fd);
        setenv("PGSERVICEFILE", path, 1);
        setenv("PGSERVICE", "pgs", 1);
        free(path);
    }
    if (!write_all(service_fd, text, strlen(text)))
        die_errno("could not pass the connection's secrets to pg_dump");
    free(text);
}

/* The options of the open connection, narrowed to the one server that it reached. */
static char *connection_argument(const Conn *source)
{
    static const char *const left_out[] = {"service", "hostaddr", "replication", "client_encoding"};
    PQconninfoOption *options = PQconninfo(source->pg);
    char *settings = xsprintf("%s " LITERAL_SETTINGS, PQoptions(source->pg));
    Buf conninfo = {0};

    buf_puts(&conninfo, "--dbname=");
    for (const PQconninfoOption *option = options; option->keyword; option++) {
        bool wanted = option->val && *option->val &&
                      (!option->compiled || strcmp(option->val, option->compiled) != 0);

        for (size_t i = 0; i < LENGTH(left_out); i++)
            wanted &= strcmp(option->keyword, left_out[i]) != 0;
        if (wanted && option->dispchar[0] == '*')
            pass_secret(option->keyword, option->val);
        else if (wanted)
            put_option(&conninfo, option->keyword, option->val);
    }
    put_option(&conninfo, "options", settings);
    put_option(&conninfo, "host", PQhost(source->pg));
    put_option(&conninfo, "hostaddr", PQhostaddr(source->pg));
    put_option(&conninfo, "port", PQport(source->pg));
    PQconninfoFree(options);
    free(settings);
    return buf_str(&conninfo);
}

/* pg_dump locks every table that it lists, which takes the right to read it. */
static void exclude_unreadable(Command *command, Conn *source)
{
    PGresult *result =
        query(source,
              "SELECT nspname, relname FROM pg_class c"
              " JOIN pg_namespace n ON n.oid = relnamespace"
              " WHERE relkind IN ('r', 'p') AND nspname !~ '^(pg_|information_schema$)'"
              "  AND NOT (has_table_privilege(c.oid, 'SELECT')"
              "           AND has_schema_privilege(n.oid, 'USAGE'))",
              NO_PARAMS);

    for (int row = 0; row < PQntuples(result); row++) {
        char *name = sql_table_name(PQgetvalue(result, row, 0), PQgetvalue(result, row, 1));
        add(command, xsprintf("--exclude-table=%s", name));
        free(name);
    }
    PQclear(result);
}

/* It takes a new connection, as pg_dump did, and exits if that or the snapshot is not to be had. */
static bool schema_has_changed(const Settings *settings, const Export *export)
{
    Conn *source = conn_open(settings, CONN_SOURCE);
    char *now = query_text(source, catalog_digest_sql, NO_PARAMS);

    export_begin(export, source);

    char *then = query_text(source, catalog_digest_sql, NO_PARAMS);
    const bool changed = strcmp(now, then) != 0;

    free(then);
    free(now);
    conn_close(source);
    return changed;
}

/* pg_dump gives no SQLSTATE. A failure lasts if it repeats, with the source up and unchanged. */
static void run_pg_dump(const Settings *settings, const Command *command, const Export *export,
                        Buf *archive)
{
    Buf errors = {0};

    for (int tries = 1;; tries++) {
        archive->len = errors.len = 0;

        const int status = process_capture(command->words, archive, &errors);
        if (status == 0)
            break;

        const bool passing = status > KILLED_BY_SIGNAL || schema_has_changed(settings, export);
        char *reason = buf_str(&errors);

        reason[strcspn(reason, "\n")] = '\0';
        if (passing || tries > 1)
            die_hint(passing ? PGS_EXIT_TRANSIENT : PGS_EXIT_PREREQUISITE,
                     "Mend that, or create the tables on the target yourself.",
                     "could not read the source's schema: %s",
                     *reason ? reason : "pg_dump ended without a word");
    }
    buf_free(&errors);
}

Dump dump_take(Conn *source, const Export *export)
{
    static const char *const flags[] = {
        "--format=custom",      "--schema-only",
        "--no-password",        "--compress=0",
        "--no-publications",    "--no-subscriptions",
        "--exclude-schema=pgs", ("--exclude-schema=" TRIGGER_SCHEMA),
    };
    Findings findings = {0};
    Command command = {0};
    Buf archive = {0};

    add(&command, dumper_find(source, &findings));
    findings_enforce(&findings, PGS_EXIT_PREREQUISITE);
    for (size_t i = 0; i < LENGTH(flags); i++)
        add(&command, xstrdup(flags[i]));
    add(&command, xsprintf("--snapshot=%s", export->name));
    add(&command, xsprintf("--encoding=%s", export->header.encoding));
    add(&command, connection_argument(source));
    exclude_unreadable(&command, source);
    add(&command, NULL);

    run_pg_dump(source->settings, &command, export, &archive);

    const Dump dump = dump_parse(buf_bytes(&archive));
    for (size_t i = 0; i < command.count; i++)
        free(command.words[i]);
    free(command.words);
    buf_free(&archive);
    return dump;
}
