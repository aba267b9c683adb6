/* What checking has found: problems, each under a topic and with its remedy. */
#ifndef PGS_PG_FINDINGS_H
#define PGS_PG_FINDINGS_H

#include "pg/query.h"

/* In the order of a report. */
typedef enum {
    TOPIC_CONNECTION,
    TOPIC_TLS,
    TOPIC_VERSION,
    TOPIC_WAL_LEVEL,
    TOPIC_SLOTS,
    TOPIC_SENDERS,
    TOPIC_WAL_LIMIT,
    TOPIC_SOURCE_PRIVILEGES,
    TOPIC_PUBLICATION,
    TOPIC_IDENTITY,
    TOPIC_TRANSACTIONS,
    TOPIC_TARGET,
    TOPIC_TARGET_PRIVILEGES,
    TOPIC_ENCODING,
    TOPIC_PG_DUMP,
    TOPIC_EXTENSIONS,
    TOPIC_ROLES,
    TOPIC_COLUMNS,
    TOPIC_EMPTY,
    TOPIC_NOT_CARRIED,
    TOPIC_CONTINUITY,
    TOPIC_REVERSE,

    TOPIC_TABLES, /* from here on, those of a cutover */
    TOPIC_SCHEMA,
    TOPIC_DATABASE,
    TOPIC_STATISTICS,
    TOPIC_PAUSE,
    TOPIC_FENCE,
    TOPIC_WRITES,
    TOPIC_DRAIN,
    TOPIC_SEQUENCES,
    TOPIC_UNLOGGED,
    TOPIC_EXTENSION_TABLES,
    TOPIC_LARGE_OBJECTS,
    TOPIC_VIEWS,
    TOPIC_JOB,
    TOPIC_COUNT,
} Topic;

typedef enum {
    GRADE_PASS,
    GRADE_ADVICE, /* a warning in a report, but too common to be one in a log */
    GRADE_WARN,
    GRADE_FAIL,
} Grade;

typedef struct {
    Topic topic;
    Grade grade;
    char *problem;
    char *remedy; /* a sentence, with the SQL or setting that mends it; NULL for a pass */
} Finding;

/* `Findings f = {0}` has none. */
typedef struct {
    Finding *items;
    size_t count;
    Topic topic; /* of those that are added next */
    bool examined[TOPIC_COUNT];
} Findings;

/* Turns to a topic. One that ends with no finding has passed. */
void findings_on(Findings *findings, Topic topic);

/* Takes both strings. */
void findings_add(Findings *findings, Grade grade, char *problem, char *remedy);

/* Adds a finding for each row (problem, remedy) that the query returns. */
void findings_query(Findings *findings, Grade grade, Conn *conn, const char *sql, Params params);

bool findings_have_failure(const Findings *findings);

/* Logs the findings and forgets them. If any is a failure, exits with `code`. */
void findings_enforce(Findings *findings, ExitCode code);

void findings_free(Findings *findings);

#endif
