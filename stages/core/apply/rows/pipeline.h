/*
 * Statements sent to the target without waiting for each answer. Each comes with the count of rows
 * that it must touch. The first error or wrong count is kept, and later statements are not sent.
 * A passing fault exits at once.
 */
#ifndef PGS_APPLY_PIPELINE_H
#define PGS_APPLY_PIPELINE_H

#include "pg/query.h"
#include "statement.h"

enum {
    ANY_COUNT = -1,
    COUNT_FOR_NEXT = -2, /* any rows that it finds count as those that the next one touches */
};

typedef struct {
    int64_t rows;
    const Statement *statement; /* these three are for the message, and may be NULL */
    const uint8_t *frame;
    const LaxConstraint *lax;
    Form *prepares;   /* which has no name after all, if this fails */
    bool *finds_none; /* takes the answer, unless it is NULL */
    bool is_commit;   /* which the caller has taken for granted, so that its failure is fatal */
    Lsn receipt;      /* to write once this succeeds, or LSN_NONE */
} Expectation;

/* Work for the time that an answer takes. It returns when the socket is readable, or false if done.
 */
typedef struct {
    bool (*work)(void *context, int socket); /* may be NULL */
    void *context;
} Meanwhile;

/* Zero but for `conn` at first. */
typedef struct {
    Conn *conn;
    bool divisible; /* so that it is no passing fault to run out of room; see below */
    Meanwhile meanwhile;
    bool copying; /* all that is queued is the end of a COPY, which no pipeline may hold */
    Expectation *queue;
    size_t queued;
    size_t queued_bytes;
    uint64_t prepared; /* statements so far */
    int64_t found;     /* by the last statement, if it was one with COUNT_FOR_NEXT */
    bool failed;
    Expectation unmet;
    int64_t rows;    /* that it touched instead */
    PGresult *error; /* NULL if it was the count that was wrong */
} Pipeline;

void pipeline_send(Pipeline *pipeline, const char *sql, Params params, int64_t rows);

/* As pipeline_send(), without parameters, for a statement that needs more said of it. */
void pipeline_send_query(Pipeline *pipeline, const char *sql, Expectation expectation);

/* Prepares the form at its first use. Any `lengths` are those of binary values, and 0 for text. */
void pipeline_send_form(Pipeline *pipeline, Form *form, Params params, const int *lengths,
                        Expectation expectation);

/* Commits while the caller goes on to the next batch. A receipt for `position`, unless that is
 * LSN_NONE, follows with the answer. */
void pipeline_send_commit(Pipeline *pipeline, Lsn position);

/* For a COPY whose end has been sent, after pipeline_finish(). Its answer is read when need be. */
void pipeline_expect_copy(Pipeline *pipeline, Expectation expectation);

/* Has the target start on all that is queued, some of which libpq would hold back. */
void pipeline_flush(Pipeline *pipeline);

/* Waits for every answer, after which the connection is free for other uses. */
bool pipeline_finish(Pipeline *pipeline);

/* Judges a result that was obtained some other way, and takes it. */
void pipeline_check(Pipeline *pipeline, PGresult *result, Expectation expectation);

/* True if it has failed because the target ran out of locks or memory. */
bool pipeline_was_too_large(const Pipeline *pipeline);

/* Forgets the failure. */
void pipeline_reset(Pipeline *pipeline);

#endif
