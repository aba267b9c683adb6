/*
 * What pgs-dispatch and pgs-agent say to each other over ssh: JSON objects, one a line.
 *
 * The dispatcher sends an order, which holds all the settings, so that none is in a command line.
 * The agent answers with "alive" at every beat, passes on its stages' reports, and ends with
 * "exit". The dispatcher's beats are empty lines, and the end of its output asks for a stop. Each
 * side takes a silence as long as --timeout for the other's death.
 */
#ifndef PGS_JOB_PROTOCOL_H
#define PGS_JOB_PROTOCOL_H

#include <jansson.h>

#include "base/buf.h"
#include "cli/supervision.h"

typedef enum {
    REPLY_NONE, /* any other line, such as a login script's greeting */
    REPLY_ALIVE,
    REPLY_REPORT,
    REPLY_EXIT,
} ReplyKind;

typedef struct {
    ReplyKind kind;
    int code;      /* of REPLY_EXIT */
    Report report; /* of REPLY_REPORT */
} Reply;

/* The time between beats. */
int64_t protocol_beat_ms(const Settings *settings);

/* Appends an order: the settings, the other PG* variables, and the files that a job reads. */
void order_put(const Settings *settings, Buf *out);

/* Makes these this process's settings and environment. The files go into `directory`. */
void order_adopt(Settings *settings, const char *line, const char *directory);

void reply_put(Buf *out, const Reply *reply);
Reply reply_parse(const char *line);

#endif
