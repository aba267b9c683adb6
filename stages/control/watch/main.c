/*
 * pgs-watch: warns if the job's slot retains too much WAL, or keeps a failure on the target. The
 * supervisor runs it beside the pipeline, and it is for that to report a server that is down.
 */
#include <stdlib.h>

#include "base/encoding.h"
#include "base/mem.h"
#include "base/units.h"
#include "cli/flags.h"
#include "cli/program.h"
#include "cli/supervision.h"
#include "job/control.h"
#include "pg/connect.h"
#include "source/retention.h"

static const Program program = {
    .name = "pgs-watch",
    .summary = "warn of retained WAL, or record a job's failure",
    .remark = "It exits 1 if it has warned, and 75 if the server does not answer.",
    .example = "pgs-watch --source dbname=shop --warn-retained 1GB",
    .settings =
        SETTINGS(SET_SOURCE, SET_TARGET, SET_JOB, SET_WARN_RETAINED, SET_FAILURE, SET_TIMEOUT),
};

static ExitCode check_retained(void)
{
    Conn *source = conn_try_open(CONN_SOURCE, NULL);

    if (!source)
        return PGS_EXIT_TRANSIENT;

    const Retention retention = retention_read(source);
    const bool too_much = retention.bytes > setting_number(SET_WARN_RETAINED);

    if (too_much) {
        char *detail = retention.limited ? xsprintf("The slot will be lost after another %s.",
                                                    size_text(retention.room).text)
                                         : xstrdup("Nothing limits it but the source's disk.");

        log_full(LOG_WARNING, detail,
                 "See \"pgs status\", and look for long transactions on the source.",
                 "slot \"%s\" retains %s of WAL on the source, which is over --warn-retained",
                 setting_text(SET_JOB), size_text(retention.bytes).text);
        free(detail);
    }
    conn_close(source);
    return too_much ? PGS_EXIT_FAILURE : PGS_EXIT_OK;
}

static ExitCode record(const char *failure)
{
    Conn *target = conn_try_open(CONN_TARGET, NULL);
    char *rest = NULL;
    const ExitCode code = (ExitCode) strtol(failure, &rest, 10);

    if (!target)
        return PGS_EXIT_TRANSIENT;

    /* Names come in the stream's encoding, and a long message may be cut within a character. */
    rest += strspn(rest, " ");
    char *message = xstrndup(rest, strcspn(rest, "\n"));
    if (!utf8_is_valid((Bytes){(const uint8_t *) message, strlen(message)})) {
        for (char *c = message; *c; c++)
            *c = (char) (*c & 0x80 ? '?' : *c);
    }

    const bool noted = job_note_failure(target, code, message, LSN_NONE);
    free(message);
    conn_close(target);
    return noted ? PGS_EXIT_OK : PGS_EXIT_TRANSIENT;
}

/* Trouble here is not the job's, and only means that the supervisor should try again. */
static bool keep_quiet(const Failure *failure)
{
    log_debug("%s", failure->message);
    exit(PGS_EXIT_TRANSIENT);
}

/* It is no stage of the attempt, so it does not join the supervision. */
int main(int argc, char **argv)
{
    flags_parse(&program, argc, argv);
    if (getenv(RUN_DIR_VARIABLE))
        log_set_exit_hook(keep_quiet);
    return (int) (setting_given(SET_FAILURE) ? record(setting_text(SET_FAILURE))
                                             : check_retained());
}
