/* The prerequisites of a job. Checking changes nothing, and finds every problem in one go. */
#ifndef PGS_PG_CHECKS_H
#define PGS_PG_CHECKS_H

#include "oidmap.h"
#include "pg/query.h"

typedef enum {
    GRADE_WARN,
    GRADE_FAIL,
} Grade;

typedef struct {
    Grade grade;
    char *problem;
    char *remedy; /* a sentence, with the SQL or setting that mends it */
} Finding;

typedef struct {
    Finding *items;
    size_t count;
} Findings;

/* Takes both strings. */
void findings_add(Findings *findings, Grade grade, char *problem, char *remedy);

/* Adds a finding for each row (problem, remedy) that the query returns. */
void findings_query(Findings *findings, Grade grade, Conn *conn, const char *sql, Params params);

/* Logs the findings and forgets them. If any is a failure, exits with `code`. */
void findings_enforce(Findings *findings, ExitCode code);

/* Whether the source can have a new job at all. */
void check_source_server(Findings *findings, Conn *source);

/* Whether these tables, by OID, can be published and copied. NULL stands for an own publication. */
void check_source_tables(Findings *findings, Conn *source, const char *publication,
                         const char *tables);

/* Returns false if the target is the source itself, whose tables are not worth checking. */
bool check_target_server(Findings *findings, Conn *target, Conn *source);

#endif
