/*
 * The event trigger that describes each change of the source's schema in a logical message. All the
 * jobs that follow a database share one, and are listed in a comment on its schema.
 *
 * Any role can write a logical message, so the trigger signs its own with a key that only its
 * owner can read.
 */
#ifndef PGS_SOURCE_TRIGGER_H
#define PGS_SOURCE_TRIGGER_H

#include <jansson.h>

#include "base/buf.h"
#include "pg/conn.h"
#include "pg/findings.h"

#define TRIGGER_SCHEMA "pgs_ddl"

/* SQL for the list, as an array. A job's name is a slot's, and so has no blank in it. */
#define SQL_TRIGGER_JOBS                                                                           \
    "coalesce((SELECT string_to_array(obj_description(oid, 'pg_namespace'), ' ')"                  \
    " FROM pg_namespace WHERE nspname = '" TRIGGER_SCHEMA "'), '{}')"

typedef struct {
    uint8_t bytes[32];
} TriggerKey;

/* True if the trigger is in working order, and lists this job. */
bool trigger_serves_job(Conn *source);

/*
 * describe.sql as the trigger has it, which another version may have installed. Whatever only one
 * of the two described would seem to have been dropped.
 */
const char *trigger_describing_sql(Conn *source);

/*
 * Describes these objects in the WAL, as the trigger would. Some changes fire none, such as
 * REASSIGN OWNED; and for the others the sinks find that they have the descriptions already.
 */
void trigger_announce(Conn *source, const json_t *ids);

/* Whether the job could install it, if the ddl setting calls for it. */
void trigger_check(Findings *findings, Conn *source);

/*
 * Its messages are in UTF-8, so a stream that follows them must be too. NULL if the stream does not
 * follow them. Exits if the encoding setting says otherwise.
 */
const char *trigger_needed_encoding(const Conn *source);

/* Returns true if the job has been without it until now. */
bool trigger_install(Conn *source);

/* Takes the job off the list, and drops the trigger with the last. */
void trigger_release(Conn *source, const char *job);

/* True if it lists the job, in whatever state it is. */
bool trigger_lists_job(Conn *source, const char *job);

TriggerKey trigger_read_key(Conn *source);
bool trigger_has_signed(const TriggerKey *key, uint32_t xid, Bytes content);

#endif
