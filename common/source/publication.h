/*
 * The job's publication and its tables. A list of tables is their OIDs between commas.
 *
 * A job's own publication has the job's name, and lists ordinary tables and partitions one by
 * one. So it needs no superuser, and a later table without a key cannot make writes fail.
 */
#ifndef PGS_SOURCE_PUBLICATION_H
#define PGS_SOURCE_PUBLICATION_H

#include "format/relation.h"
#include "pg/conn.h"
#include "rules/rules.h"
#include "source/keyless.h"

/* How the comment on a job's own publication begins. Sources keep it, so it stays. */
#define OWNER_COMMENT "Made by pgs for the job of this name; pgs cleanup removes it."

/* In the place of a name, for a clone: all columns but generated ones, and no replica identity. */
#define NO_PUBLICATION ""

/* The publication setting, or else the job's name. */
const char *publication_name(const Settings *settings);

/* True if pgs has made a publication for this job, whether or not the job reads that one. */
bool publication_made_for_job(Conn *source);

/* True if the publication that the job reads is the one that pgs has made for it. */
bool publication_is_own(Conn *source);

/* Takes a result of (OID, schema, name), and lists those that the filter does not leave out. */
char *publication_unless_omitted(const Rules *rules, PGresult *tables);

/* The tables that a publication publishes now. Here and below, less any that a filter omits. */
char *publication_tables(Conn *source, const char *name);

/* The tables of a new job: the named publication's, or those that its own would have. */
char *publication_planned_tables(Conn *source);

/* True if these tables, with their partitions, are all the logged tables of the database. */
bool publication_covers_database(Conn *source, const char *tables);

/* Makes the job's own publication, in place of any that an unfinished start has left. Its
 * comment names the sink, unless that is NULL. */
void publication_create(Conn *source, const char *tables, const char *sink);

/* True if the job's own publication says that it was made for a sink not named like that. */
bool publication_is_for_other(Conn *source, const char *sink);

/*
 * The SQL with which a user can add tables to a publication, newly allocated; NULL if all are
 * partitioned. It first gives a replica identity to those that lack one, or the application's
 * updates would fail.
 */
char *publication_adding_sql(Conn *source, const char *name, const char *tables);

/*
 * Drops the publication of the job's name, after keyless_release(). Ask publication_made_for_job()
 * first.
 */
void publication_drop(Conn *source, KeylessVisitor *visit);

typedef struct {
    Relation *relation; /* with the columns that the stream has */
    bool partitioned;
    bool has_column_list;
    bool has_generated; /* among those columns */
    bool emptied;       /* by the filter, and so its row filter is "false" */
    char *row_filter;   /* or NULL */
} PublishedTable;

/* Maps OIDs to PublishedTable. With `name` NULL, as the job's own publication would have them. */
OidMap publication_describe(Conn *source, const char *name, const char *tables);

void published_table_free(void *table);

#endif
