/* What the other shards of a target have of its schema, and what they are waiting for. */
#ifndef PGS_STORE_PEERS_H
#define PGS_STORE_PEERS_H

#include "pg/conn.h"
#include "schema/description.h"

typedef struct {
    uint64_t sharing; /* other shards that have an object's root */
    uint64_t alike;   /* those of them that have the object too */
} Peers;

/* What they have been brought to must contain `pattern`, and have that SQL unless it is NULL. */
Peers peers_count(Conn *target, const json_t *root, const json_t *pattern, const char *create);

/*
 * A statement that would not suit a shard that is behind is awaited by each that comes to it. The
 * last runs it, and tells the others. This returns the jobs, among those that peers_count() finds
 * alike, that have yet to come; newly allocated, or NULL.
 */
char *peers_find_late(Conn *target, const json_t *root, const json_t *pattern, const char *sql);

/* Replaces what the job awaits with this array of statements. */
void peers_await(Conn *target, const json_t *statements);

void peers_tell_done(Conn *target, const char *sql);
bool peers_have_done(Conn *target, const char *sql);

/* Once the job's own descriptions have caught up with all that. */
void peers_stop_waiting(Conn *target);

#endif
