/*
 * A look at the source's schema compares the tables' stamps with those of the last look that the
 * sink has. It is a JSON object, which goes from whoever claims the job to the stages in a file:
 *
 *   ddl, tables   the settings of those names
 *   own, whole    new tables may join the publication; it is meant to have every table
 *   position      the look has seen all that committed before this
 *   stamps        see stamps.h
 *   ruled         see schema/roster.h
 *   withdrawn     the target's names of what the filter has only now come to leave out
 *   changed       the ids of the tables to describe; with `enums`, those too
 *   thorough      everything is to be described
 *   copied        the ids of the tables whose rows the stream cannot supply
 *   new           the same, unless the sink has seen them created
 *   left          pairs of OIDs: a partition that has left the publication, and its old root
 *   news          the sink should have this look, even with nothing to copy
 *
 * The supervisor adds what one pipe must know:
 *
 *   deferred      the ids of the tables whose copy comes later
 *   delivered     the sink has had the look, and needs only the tables that are copied described
 *   joins         new tables can join while the stream goes on
 *   typed         the sink refuses an enum's label that it lacks
 *   beside        the ids of the only tables that the stream is for
 *   passed        those of the tables whose changes a feed is to pass over
 *   replaced      those whose rows a feed is to put a truncate before
 */
#ifndef PGS_JOB_LOOK_H
#define PGS_JOB_LOOK_H

#include "schema/description.h"
#include "source/worklist.h"

/* A job keeps its mode unless it is given another. `last` is NULL for a new job, here and below. */
void look_recall_mode(const json_t *last);

/* Also installs or releases the event trigger, and lets new tables join an own publication. */
json_t *look_take(Conn *source, const json_t *last);

void look_make_thorough(json_t *look);

/* Gives it the present stamps and position, and compares nothing. */
void look_restamp(json_t *look, Conn *source);

/* Adds the fields for a snapshot whose sink has had the look already. Returns `extras`. */
json_t *look_mark_delivered(json_t *extras);

/*
 * A partition that has left its root stays there on the target until that is level, and would take
 * with it what the source has put in a default partition. This lists each root whose default
 * partitions hold anything as `copied`, and returns true if one was not listed before.
 */
bool look_copy_misrouted(json_t *look, Conn *source);

/* True while the stream runs up to a held snapshot, which another look would lose. */
bool look_must_wait(void);

bool look_lists_table(const json_t *look, const char *key, uint32_t oid);

/* From the file that the look setting names; NULL without that setting. */
json_t *look_read(void);

#endif
