/* The prerequisites of a job. Checking changes nothing, and finds every problem in one go. */
#ifndef PGS_JOB_CHECKS_H
#define PGS_JOB_CHECKS_H

#include "pg/findings.h"
#include "sink/archive.h"
#include "source/worklist.h"
#include "store/state.h"

/* A query that returns a problem and its remedy, or nothing. */
typedef struct {
    Topic topic;
    Grade grade;
    const char *sql;
} Check;

/* Each query is given the same `params`. */
void checks_run(Findings *findings, Conn *conn, const Check *checks, size_t count, Params params);

/* Whether the source can have a new job at all. */
void check_source_server(Findings *findings, Conn *source);

/* Whether these tables, by OID, can be published and copied. NULL stands for an own publication. */
void check_source_tables(Findings *findings, Conn *source, const char *publication,
                         const char *tables);

/* Returns false if the target is the source itself. `source` may be NULL. */
bool check_target_server(Findings *findings, Conn *target, Conn *source);

/* All that a new job needs. Returns the tables to copy. `target` may be NULL. */
WorkList check_new_job(Findings *findings, Conn *source, Conn *target, const Job *job);

/* The same for an archive, and for a feed; the latter returns its tables' OIDs, newly allocated. */
WorkList check_new_archive(Findings *findings, Conn *source);
char *check_new_feed(Findings *findings, Conn *source);

/* Whether a new job with this sink may use the slot of its name, if there is one. */
void check_slot_owner(Findings *findings, Conn *source, SinkKind sink, bool its_own);

/* Exits with PGS_EXIT_CONTINUITY unless a feed that has begun can go on with this source. */
void check_begun_feed(Conn *source, const Job *job);

/* The same for an archive. Returns where its slot stands. */
Lsn check_begun_archive(Conn *source, Archive *archive);

#endif
