/* What the parts of pgs-cutover share. Each adds what it did, or could not do, to `findings`. */
#ifndef PGS_CUTOVER_H
#define PGS_CUTOVER_H

#include "job/share.h"
#include "pg/findings.h"
#include "twin.h"

/* In pg_stat_activity: a session in this database that is neither pgs nor a slot's reader. */
#define SQL_IS_OTHERS_SESSION                                                                      \
    "datname = current_database() AND usesysid IS NOT NULL AND pid <> pg_backend_pid()"            \
    " AND application_name !~ '^pgs-(cutover|status|verify|watch|stream|job|apply|read-ahead)$'"   \
    " AND NOT EXISTS (SELECT FROM pg_replication_slots WHERE active_pid = pid)"

/* Each is noted before it is tried. The keeper shares this memory; see keeper.c. */
typedef struct {
    bool twin_begun;
    bool pausing;        /* the application is owed a resume */
    bool fencing;        /* the source's fence is this cutover's to lift */
    bool marking;        /* and so is the mark on the job */
    bool target_is_open; /* the application may write there, though it is not meant to yet */
    bool switching;
    bool switched; /* from here on there is no way but forward */
    pid_t command; /* the group of the user's command that is running, or 0 */
    bool lifted;   /* these two are the keeper's answers */
    bool target_fenced;
} Progress;

typedef struct {
    const Settings *settings;
    Conn *source;
    Conn *target;
    Conn *frozen; /* to the source, for a snapshot */
    Job job;
    Standing standing; /* as this cutover found it */
    Twin *twin;        /* NULL unless there is a way back to set up */
    Progress *progress;
    Scope scope;
    Findings findings;
    Schemas schemas;
    bool schema_differs;
    char *began_at; /* on the source's clock; no write may come after it */
    char *unfence;  /* the SQL that lifts the fence, or NULL if there is none */
    Lsn drained_to;
    bool carried; /* the target has been given rows outside the stream */
} Cutover;

/* Whether the job holds all that it should, and the target's schema is as the source's. */
void survey(Cutover *cutover);

/* Part of that. It also carries the database's own grants and settings. */
void compare_schemas(Cutover *cutover);

bool fence_is_up(Conn *conn);

/* Puts up the source's fence if that is asked for, and notes whether there is one. */
void fence(Cutover *cutover);

/* For either side. Each ends the sessions that it may, and is false if there was nothing to do. */
bool fence_raise(Conn *conn);
bool fence_lower(Conn *conn);

/* From now on, whatever `progress` shows is taken back or seen through, however this process ends.
 */
void keeper_start(Cutover *cutover);

/* Has that done now, and waits for it. Unless the cutover is through, the sessions are lost. */
void keeper_finish(Cutover *cutover);

/* Runs one of the user's commands, if it is given, for at most so long. Returns its exit code. */
int pause_run(const Cutover *cutover, Setting command, int64_t limit_ms);

/* Exits unless those commands go together. */
void pause_check_settings(const Settings *settings);

/* Holds the application back. Once --max-pause has passed, whatever is under way fails. */
void pause_begin(Cutover *cutover);
bool pause_is_overdue(void);

/* Points it at the target, and lets it go on. */
void pause_end(Cutover *cutover);

/* Makes the twin, dormant, in place of any that there was. */
void reverse_prepare(Cutover *cutover);

/* Lets it run from where the job was cut over. */
void reverse_wake(Cutover *cutover);

/* Removes a dormant twin, in sessions of its own. */
void reverse_abandon(const Settings *settings);

/* The tables that autovacuum has yet to get to. */
void analyze_tables(Cutover *cutover);

/* Those that are populated on the source, unless nothing has changed since the last cutover. */
void refresh_views(Cutover *cutover);

#endif
