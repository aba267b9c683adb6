/* What the parts of pgs-cutover share. Each adds what it did, or could not do, to `findings`. */
#ifndef PGS_CUTOVER_H
#define PGS_CUTOVER_H

#include "job/share.h"
#include "pg/findings.h"

/* In pg_stat_activity: a session in this database that is neither pgs nor a slot's reader. */
#define SQL_IS_OTHERS_SESSION                                                                      \
    "datname = current_database() AND usesysid IS NOT NULL AND pid <> pg_backend_pid()"            \
    " AND application_name !~ '^pgs-(cutover|status|verify|watch|stream|prepare|apply)$'"          \
    " AND NOT EXISTS (SELECT FROM pg_replication_slots WHERE active_pid = pid)"

typedef struct {
    const Settings *settings;
    Conn *source;
    Conn *target;
    Job job;
    Scope scope;
    Findings findings;
    Schemas schemas;
    bool schema_differs;
    char *began_at; /* on the source's clock; no write may come after it */
    char *unfence;  /* the SQL that lifts the fence, or NULL if there is none */
    bool carried;   /* the target has been given rows outside the stream */
} Cutover;

/* Whether the job holds all that it should, and the target's schema is as the source's. */
void survey(Cutover *cutover);

/* Part of that. It also carries the database's own grants and settings. */
void compare_schemas(Cutover *cutover);

/* Puts up the fence if that is asked for, and notes whether there is one. */
void fence(Cutover *cutover);

/* A fence that this cutover has put up falls when the process ends, unless it is kept. */
void fence_keep(void);
void fence_lift(Cutover *cutover);

/* Those that are populated on the source, unless nothing has changed since the last cutover. */
void refresh_views(Cutover *cutover);

#endif
