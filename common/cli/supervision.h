/*
 * How a stage and the front door's supervisor talk. By hand, with no supervisor, none of this
 * has any effect.
 *
 * The supervisor names a private directory in PGS_RUN_DIR, with two FIFOs. Stages write Reports
 * to one. Nobody reads the other, the lifeline: a byte in it asks every stage to stop, and its
 * closing, which the kernel does even when the supervisor is killed, ends them at once.
 */
#ifndef PGS_CLI_SUPERVISION_H
#define PGS_CLI_SUPERVISION_H

#include <stdint.h>

#include "base/log.h"
#include "cli/settings.h"

#define PIPELINES_VARIABLE "PGS_PIPELINES"
#define RUN_DIR_VARIABLE "PGS_RUN_DIR"
#define ESTABLISHED_VARIABLE "PGS_RUN_ESTABLISHED" /* set once REPORT_ESTABLISHED has come */
#define REPORT_FIFO "reports"
#define LIFELINE_FIFO "lifeline"

enum {
    RETENTION_REPORT_MS = 10000,
    LONGEST_HINT = 16384,
};

typedef enum {
    REPORT_STARTED,
    REPORT_ENDED,        /* a stage that started and never ended was killed */
    REPORT_FAILED,       /* a: exit code; b: whether it is secondary; text: the message */
    REPORT_OUTDATED,     /* the schema is not as it was read, so the stage ends; text: why */
    REPORT_ESTABLISHED,  /* the settings lead to a real job, so faults are worth waiting out */
    REPORT_PIN,          /* a: a setting that later attempts must keep; text: its value */
    REPORT_COPY_TOTAL,   /* a: tables; b: bytes */
    REPORT_COPY_DONE,    /* a: tables; b: bytes; both since this stage's last report */
    REPORT_UNDER_WAY,    /* the run has its job, which has a publication */
    REPORT_RETAINED,     /* a: the bytes of WAL that the slot retains */
    REPORT_HINT,         /* text: a piece of the hint of the failure that follows */
    REPORT_NEWCOMERS,    /* the source has tables that are not in the reading; the stream goes on */
    REPORT_TABLES_MOVED, /* some wait, or have been taken over; a: a copy has been called off */
    REPORT_DELIVERED,    /* a: events that a sink has taken; b: dead letters; since the last */
    REPORT_RETRY, /* a batch has not been taken; a: retries; b: whether for long; text: why */
} ReportKind;

/* Smaller than PIPE_BUF, so that reports from several stages never mix. */
typedef struct {
    ReportKind kind;
    int32_t pid;
    int64_t a;
    int64_t b;
    char stage[32];
    char text[448];
} Report;

/* Joins the supervisor, if there is one. It asks for a stop by way of SIGTERM. */
void supervision_join(void);

/* For a program that is about to exec another; exiting does this by itself. */
void supervision_leave(void);

void supervision_report(ReportKind kind, int64_t a, int64_t b, const char *text);

/* As from the stage of that name. */
void supervision_report_failure(const char *stage, const Failure *failure);

/*
 * For a stage that cannot go on with the reading that it was given. By hand it is a passing fault.
 */
_Noreturn void supervision_end_outdated(const char *reason);

/* For whoever has the last word: the supervisor, or by hand pgs-snapshot. */
void supervision_warn_of_unfinished_copy(const char *job);

#endif
