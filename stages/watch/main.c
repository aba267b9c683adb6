/*
 * pgs-watch: runs beside a job, across its attempts. It warns when the slot retains too much WAL,
 * and keeps the job's last failure on the target. It connects only for a moment, and a server that
 * is down is for the pipeline to report.
 */
#include <fcntl.h>
#include <stdlib.h>

#include "clock.h"
#include "encoding.h"
#include "io.h"
#include "lines.h"
#include "mem.h"
#include "pg/control.h"
#include "pg/query.h"
#include "pg/source.h"
#include "stage.h"
#include "units.h"

static const Program program = {
    .name = "pgs-watch",
    .summary = "warn of retained WAL, and record a job's failures",
    .remark = "Each failure is a line \"CODE MESSAGE\" on the pipe, whose end ends the program.",
    .operands = "PIPE",
    .least_operands = 1,
    .most_operands = 1,
    .example = "pgs-watch --source dbname=shop --target dbname=copy /dev/stdin",
    .settings = SETTINGS(SET_SOURCE, SET_TARGET, SET_JOB, SET_WARN_RETAINED, SET_TIMEOUT),
};

enum {
    CHECK_MS = 10000,
    REMINDER_MS = 600000,
};

/* Returns true if it has warned. */
static bool check_retained(void)
{
    Conn *source = conn_try_open(CONN_SOURCE, NULL);

    if (!source)
        return false;

    PGresult *slot = query_try(source,
                               "SELECT " SQL_END_OF_LOG " - restart_lsn, safe_wal_size"
                               " FROM pg_replication_slots WHERE slot_name = $1",
                               PARAMS(setting_text(SET_JOB)));
    const int64_t retained = PQntuples(slot) > 0 ? (int64_t) result_number(slot, 0, 0) : 0;
    const bool too_much = retained > setting_number(SET_WARN_RETAINED);

    if (too_much) {
        char *detail = PQgetisnull(slot, 0, 1)
                           ? xstrdup("Nothing limits it but the source's disk.")
                           : xsprintf("The slot will be lost after another %s.",
                                      size_text(MAX((int64_t) result_number(slot, 0, 1), 0)).text);

        log_full(LOG_WARNING, detail,
                 "See \"pgs status\", and look for long transactions on the source.",
                 "slot \"%s\" retains %s of WAL on the source, which is over --warn-retained",
                 setting_text(SET_JOB), size_text(retained).text);
        free(detail);
    }
    PQclear(slot);
    conn_close(source);
    return too_much;
}

/* Returns false if it is worth another try. */
static bool record(char *line)
{
    Conn *target = conn_try_open(CONN_TARGET, NULL);
    char *message = NULL;
    const ExitCode code = (ExitCode) strtol(line, &message, 10);

    if (!target)
        return false;

    /* Names come in the stream's encoding, and a long message may be cut within a character. */
    if (!utf8_is_valid((Bytes){(const uint8_t *) message, strlen(message)})) {
        for (char *c = message; *c; c++)
            *c = (char) (*c & 0x80 ? '?' : *c);
    }
    job_note_failure(target, code, message + strspn(message, " "), LSN_NONE);
    conn_close(target);
    return true;
}

/* Trouble here is not the job's. */
static bool keep_quiet(const Failure *failure)
{
    log_debug("%s", failure->message);
    return true;
}

int main(int argc, char **argv)
{
    const Operands operands = stage_init(&program, argc, argv);
    Lines input = {.fd = open(operands.items[0], O_RDONLY | O_NONBLOCK),
                   .name = "the pipe of failures"};
    char *unrecorded = NULL;
    int64_t check_at = 0;

    if (input.fd < 0)
        die_errno("could not open %s", input.name);
    log_set_exit_hook(keep_quiet);

    for (bool more = true; more;) {
        if (clock_ms() >= check_at)
            check_at = clock_ms() + (check_retained() ? REMINDER_MS : CHECK_MS);
        if (io_poll(&(struct pollfd){.fd = input.fd, .events = POLLIN}, 1, CHECK_MS))
            more = lines_fill(&input);

        for (const char *line = NULL; (line = lines_next(&input));) {
            free(unrecorded);
            unrecorded = xstrdup(line);
        }
        if (unrecorded && record(unrecorded)) {
            free(unrecorded);
            unrecorded = NULL;
        }
    }
    free(unrecorded);
    return PGS_EXIT_OK;
}
