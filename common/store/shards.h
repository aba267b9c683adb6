/*
 * Jobs that feed the same tables, each marking its rows with its own value in one more column. A
 * job remembers its shard, and job_read() tells the session.
 */
#ifndef PGS_STORE_SHARDS_H
#define PGS_STORE_SHARDS_H

#include "format/relation.h"
#include "pg/conn.h"

enum {
    SHARD_TEXT_SIZE = 64
};

/* Both are ASCII, and so the same in every encoding. */
typedef struct {
    char column[SHARD_TEXT_SIZE];
    char value[SHARD_TEXT_SIZE];
} Shard;

/* NAME=VALUE, or NULL if the job is no shard. */
const char *shard_text(const Conn *target);

/* Both are empty for a job that is none. Exits if the setting is bad. */
Shard shard_of(const Conn *target);

/* For job_read(). Exits if the setting differs from what a job has `stored`, which may be NULL. */
void shard_adopt(Conn *target, const char *stored);

/* An SQL condition that holds for the job's own rows, newly allocated. */
char *shard_condition(const Conn *target);

/* Those rows of `scan`, as they follow FROM; newly allocated. */
char *shard_rows(const Conn *target, const char *scan);

/* Gives a source's table the shard's column, last and in any key. False if the name is taken. */
bool shard_widen(const Conn *target, Relation *relation);

#define HINT_SHARD_NAME "Start the shards with another name in --shard."
#define HINT_SHARD_MODE "Use --ddl mirror, add or stop."

#endif
