/*
 * pgs-attach: for output that has no target database. It finds or makes a slot, then runs a command
 * with "copy" added to it if the existing rows or a look at the schema are due, and again with
 * "stream".
 *
 * With --output or --exec the slot is the job's. Without them nothing may be confirmed, so the
 * command is set up to read a temporary copy: of the job's slot, or else of a temporary one.
 */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/mem.h"
#include "base/process.h"
#include "cli/stage.h"
#include "cli/supervision.h"
#include "cli/wal2json.h"
#include "job/checks.h"
#include "job/look.h"
#include "memory.h"
#include "pg/connect.h"
#include "rules/keyed.h"
#include "sink/outfile.h"
#include "source/continuity.h"
#include "source/export.h"
#include "source/publication.h"
#include "source/source.h"
#include "source/trigger.h"
#include "source/vet.h"
#include "watch.h"

static const Program program = {
    .name = "pgs-attach",
    .summary = "find or make a slot for JSON output, and run a command to copy and to stream",
    .operands = "-- COMMAND...",
    .least_operands = 1,
    .example = "pgs-attach --source dbname=shop -- sh -c 'pgs-stream | pgs-decode | pgs-json'",
    .settings =
        SETTINGS(SET_SOURCE, SET_JOB, SET_PUBLICATION, SET_TABLES, SET_UNTIL, SET_DDL, SET_OPTION,
                 SET_FILTER, SET_WITH_SNAPSHOT, SET_OUTPUT, SET_EXEC, SET_WORK, SET_TIMEOUT),
    .drains = true,
};

enum {
    CLAIM_WAIT_MS = 2000, /* for the session of a run that has just been killed */
    POLL_MS = 20,
};

static void claim_job(Conn *source)
{
    const int64_t deadline = clock_ms() + CLAIM_WAIT_MS;

    while (!query_is_true(source, "SELECT pg_try_advisory_lock(hashtext('pgs json'), hashtext($1))",
                          PARAMS(setting_text(SET_JOB)))) {
        if (clock_ms() >= deadline)
            die_hint(getenv(ESTABLISHED_VARIABLE) ? PGS_EXIT_TRANSIENT : PGS_EXIT_FAILURE,
                     "Stop the other run first, or choose another --job.",
                     "job \"%s\" is already running", setting_text(SET_JOB));
        clock_sleep_ms(POLL_MS);
    }
}

static void pin_position(Setting setting, Lsn position)
{
    setting_assign(setting, lsn_text(position).text, "");
    supervision_report(REPORT_PIN, setting, 0, lsn_text(position).text);
}

/* wal2json writes times in the zone that a session starts with. */
static void choose_text_settings(Conn *source)
{
    if (!setting_given(SET_ENCODING) && strcmp(conn_server_encoding(source), "SQL_ASCII") != 0)
        setting_assign(SET_ENCODING, "UTF8", "");

    if (wal2json_options()->version != 0 && !setting_given(SET_TIME_ZONE)) {
        char *zone = query_text(source, "RESET timezone; SHOW timezone", NO_PARAMS);
        setting_assign(SET_TIME_ZONE, zone, "");
        free(zone);
    }
}

static void follow_if_asked(Conn *source)
{
    if (setting_number(SET_DDL) == DDL_FOLLOW)
        trigger_install(source);
}

/* With no earlier look to compare with, any column could be a new one. */
static void trust_no_column(void)
{
    setting_assign(SET_STRICT, "true", "");
}

static void publish(Conn *source)
{
    char *tables = publication_planned_tables(source);
    Findings findings = {0};

    check_source_server(&findings, source);
    check_source_tables(&findings, source, setting_text(SET_PUBLICATION), tables);
    if (!*tables && !setting_given(SET_PUBLICATION))
        findings_add(&findings, GRADE_FAIL, xstrdup("there is no table to publish"),
                     xstrdup("Check the database in --source, or name a --publication."));
    findings_enforce(&findings, PGS_EXIT_PREREQUISITE);
    vet_rules_on_source(source, setting_text(SET_PUBLICATION), tables);
    if (!setting_given(SET_PUBLICATION))
        publication_create(source, tables);
    free(tables);
}

/* The snapshot, which may be NULL, is for this phase alone. */
static pid_t start_command(Operands command, const char *phase, const Export *snapshot)
{
    char **argv = xcalloc(command.count + 2, sizeof *argv);

    memcpy((void *) argv, (void *) command.items, command.count * sizeof *argv);
    argv[command.count] = xstrdup(phase);
    settings_export();
    if (snapshot) {
        char *token = export_token(snapshot);
        setting_export_as(SET_EXPORTED, token);
        free(token);
    }

    const pid_t pid = process_start(argv, -1, -1);
    free(argv[command.count]);
    free((void *) argv);
    return pid;
}

/* Exits unless all went well. A reader that has seen enough, as head does, is no fault. */
static void finish_command(pid_t pid)
{
    const int status = process_wait(pid);

    if (status != 0)
        exit(setting_given(SET_SLOT_COPY) && io_ready(STDOUT_FILENO, 0) ? PGS_EXIT_OK : status);
    if (stop_is_requested())
        exit(PGS_EXIT_OK);
}

/* The changes will follow on from the snapshot, wherever the job's slot stands. */
static void copy_rows(Conn *source, Export *export, Operands command)
{
    char *tables = publication_tables(source, export->header.publication);
    WorkList list = worklist_measure(source, tables);

    for (size_t i = 0; i < list.count; i++)
        list.items[i].flags = 0; /* no schema is wanted, and values are wanted as text */
    worklist_write(&list, setting_required(SET_WORK));

    export->header.start = export->lsn;
    finish_command(start_command(command, "copy", export));

    free(list.items);
    free(tables);
}

/* Before anything is made on the source, in case the file is refused. */
static Bookmark resume_file(const char *path)
{
    const OutFile file = outfile_open(path);
    const Bookmark bookmark = file.checkpoint.bookmark;

    if (bookmark.position != LSN_NONE) {
        header_check_filter(keyed_filter_mark(), file.checkpoint.filter);
        setting_assign(SET_START, lsn_text(bookmark.position).text, "");
        supervision_report(REPORT_ESTABLISHED, 0, 0, NULL);
    }
    outfile_close(&file);
    return bookmark;
}

/* Exits if the schema has changed in a way that the filter's rules do not cover. */
static json_t *take_look(Conn *source, const json_t *last)
{
    look_recall_mode(last);

    json_t *look = look_take_without_joining(source, last);
    if (rules_all()->count > 0) {
        char *tables = publication_tables(source, publication_name());

        vet_rules_on_source(source, publication_name(), tables);
        free(tables);
    }
    return look;
}

/* A look becomes the last one only when what it has found has been delivered. */
static void show_look(Conn *source, json_t *look, Operands command)
{
    if (json_array_size(json_object_get(look, "changed")) > 0 && wal2json_options()->version == 0) {
        worklist_write(&(WorkList){0}, setting_text(SET_WORK));
        finish_command(start_command(command, "copy", NULL));
    }
    memory_keep(source, look);
}

/*
 * A command leaves no record of what it has had. So its slot is kept only once the rows have been
 * delivered, and a slot that exists stands for a finished copy.
 */
static void begin_delivery(Conn *source, bool copying, Operands command)
{
    const bool slot_comes_last = copying && setting_given(SET_EXEC);
    Export export = export_create(source, !slot_comes_last);

    if (copying)
        copy_rows(source, &export, command);
    if (slot_comes_last)
        slot_copy(source, export.slot, setting_text(SET_JOB), false);
    setting_assign(SET_START, lsn_text(export.lsn).text, "");
    export_close(&export);
}

static void deliver(Conn *source, Operands command)
{
    const char *job = setting_text(SET_JOB);

    claim_job(source);

    const Slot slot = slot_read(source, job);
    const bool resuming = setting_given(SET_START) || (setting_given(SET_EXEC) && slot.exists);
    const bool copying = setting_is_on(SET_WITH_SNAPSHOT) && !resuming;

    if (setting_is_on(SET_WITH_SNAPSHOT) && resuming && !getenv(ESTABLISHED_VARIABLE))
        log_info("job \"%s\" has begun already, so no snapshot is taken", job);
    if (resuming || slot.exists)
        slot_require_usable(&slot, job);

    const bool remembers = memory_is_possible(source, slot.exists);
    json_t *last = slot.exists ? memory_recall(source) : NULL;

    if (!remembers || (slot.exists && !last))
        trust_no_column();
    if (!slot.exists)
        publish(source);

    json_t *look = remembers ? take_look(source, last) : NULL;
    if (!look)
        follow_if_asked(source);
    supervision_report(REPORT_ESTABLISHED, 0, 0, NULL);

    /* Before the slot, so that a slot without a look shows that one has been lost. */
    if (look && !slot.exists)
        memory_keep(source, look);
    if (copying || !slot.exists)
        begin_delivery(source, copying, command);

    /* Only from here on do the stages get it: a first copy's would show every table as changed. */
    const bool has_news = look && look_hand_over(look, &(WorkList){0}, false);
    if (has_news && slot.exists)
        show_look(source, look, command);
    json_decref(look);
    json_decref(last);
    finish_command(start_command(command, "stream", NULL));
}

static bool has_exited(pid_t pid)
{
    siginfo_t info = {0};

    return waitid(P_PID, (id_t) pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

/* The stream's copy of the slot moves on. The original would retain WAL, so it goes at once. */
static void watch_through_new_slot(Conn *source, Operands command)
{
    Export export = export_create(source, false);

    if (setting_is_on(SET_WITH_SNAPSHOT))
        copy_rows(source, &export, command);

    setting_assign(SET_PUBLICATION, export.header.publication, "");
    setting_assign(SET_JOB, export.slot, "");
    setting_assign(SET_WALSENDER_ONLY, "true", "");
    pin_position(SET_START, export.lsn);

    const pid_t pid = start_command(command, "stream", NULL);
    while (!has_exited(pid) && slot_read(source, setting_text(SET_SLOT_COPY)).confirmed == LSN_NONE)
        clock_sleep_ms(POLL_MS);
    export_close(&export);
    finish_command(pid);
}

static void watch(Conn *source, Operands command)
{
    const Slot slot = slot_read(source, setting_text(SET_JOB));
    const bool resuming = setting_given(SET_START);
    char *copy = xsprintf("pgs_peek_%d", PQbackendPID(source->pg));

    setting_assign(SET_SLOT_COPY, copy, "");
    free(copy);
    watch_sweep(source);

    if (!slot.exists && resuming)
        die_hint(PGS_EXIT_CONTINUITY, "Use --output or --exec, whose slot outlasts a fault.",
                 "cannot go on from %s: the temporary slot went with its connection",
                 setting_text(SET_START));

    /* Each run is a new job, and takes the columns that it finds. After a fault it is not. */
    if (resuming)
        trust_no_column();
    if (!slot.exists) {
        watch_begin(source);
        publish(source);
    }
    follow_if_asked(source);
    supervision_report(REPORT_ESTABLISHED, 0, 0, NULL);

    if (!slot.exists || (setting_is_on(SET_WITH_SNAPSHOT) && !resuming))
        watch_through_new_slot(source, command);
    else
        finish_command(start_command(command, "stream", NULL));
}

int main(int argc, char **argv)
{
    const Operands command = stage_init(&program, argc, argv);

    setting_required(SET_SOURCE);
    settings_exclude(SET_OUTPUT, SET_EXEC);
    wal2json_options();
    keyed_filter_mark(); /* reads the rules and the key */

    const Bookmark stored =
        setting_given(SET_OUTPUT) ? resume_file(setting_text(SET_OUTPUT)) : (Bookmark){0};
    static Conn *source; /* which lasts until exit, as watch_begin() needs */
    source = conn_open(CONN_SOURCE);
    if (stored.position != LSN_NONE)
        continuity_require(source, &stored);
    choose_text_settings(source);
    if (setting_given(SET_UNTIL))
        pin_position(SET_UNTIL, source_resolve_until(source));

    if (setting_given(SET_OUTPUT) || setting_given(SET_EXEC))
        deliver(source, command);
    else
        watch(source, command);
    return PGS_EXIT_OK;
}
