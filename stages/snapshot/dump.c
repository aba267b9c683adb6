/* Runs pg_dump under the snapshot, with no secret among its arguments. */
#include "dump.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "io.h"
#include "mem.h"
#include "pg/dumper.h"
#include "pg/error.h"
#include "pg/trigger.h"
#include "process.h"

/* Those of our pinned settings that shape a constant, and that pg_dump does not set itself. */
#define LITERAL_SETTINGS "-c standard_conforming_strings=on -c lc_monetary=C"

/* In pg_dump's messages, what a lost connection or concurrent DDL leaves. */
static const char *const passing_faults[] = {
    "connection",
    "server closed",
    "terminating",
    "canceling",
    "deadlock",
    "snapshot",
    "SSL",
    "cache lookup",
    "could not open relation",
    "does not exist",
};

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
    if (!io_write_all(service_fd, text, strlen(text)))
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

_Noreturn static void die_of_pg_dump(int status, char *errors)
{
    bool passing = status > KILLED_BY_SIGNAL;

    errors[strcspn(errors, "\n")] = '\0';
    for (size_t i = 0; i < LENGTH(passing_faults); i++)
        passing |= strstr(errors, passing_faults[i]) != NULL;
    die_hint(passing && !error_is_refusal(errors) ? PGS_EXIT_TRANSIENT : PGS_EXIT_PREREQUISITE,
             "Mend that, or create the tables on the target yourself.",
             "could not read the source's schema: %s", *errors ? errors : "pg_dump was killed");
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
    Buf errors = {0};

    add(&command, dumper_find(source, &findings));
    findings_enforce(&findings, PGS_EXIT_PREREQUISITE);
    for (size_t i = 0; i < LENGTH(flags); i++)
        add(&command, xstrdup(flags[i]));
    add(&command, xsprintf("--snapshot=%s", export->name));
    add(&command, xsprintf("--encoding=%s", export->header.encoding));
    add(&command, connection_argument(source));
    exclude_unreadable(&command, source);
    add(&command, NULL);

    const int status = process_capture(command.words, &archive, &errors);
    if (status != 0)
        die_of_pg_dump(status, buf_str(&errors));

    const Dump dump = dump_parse(buf_bytes(&archive));
    for (size_t i = 0; i < command.count; i++)
        free(command.words[i]);
    free(command.words);
    buf_free(&archive);
    buf_free(&errors);
    return dump;
}
