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
 */
#ifndef PGS_JOB_LOOK_H
#define PGS_JOB_LOOK_H

#include "schema/description.h"
#include "source/worklist.h"

/* A job keeps its mode unless it is given another. `last` is NULL for a new job, here and below. */
void look_recall_mode(const json_t *last);

/* Also installs or releases the event trigger, and lets new tables join an own publication. */
json_t *look_take(Conn *source, const json_t *last);

/* For a sink that takes no later copies, and so would lack the rows of a table that joined. */
json_t *look_take_without_joining(Conn *source, const json_t *last);

/* True if the job should take another. With `at_all`, even if that would find nothing to do. */
bool look_is_outdated(const json_t *look, Conn *source, bool at_all);

/*
 * For when a snapshot has been taken: starts afresh if it may have a column that the look has not
 * held to the filter's rules. `look` may be NULL.
 */
void look_require_same_columns(const json_t *look, Conn *source);

/*
 * A partition that has left its root stays there on the target until that is level, and would take
 * with it what the source has put in a default partition. This lists each root whose default
 * partitions hold anything as `copied`, and returns true if one was not listed before.
 */
bool look_copy_misrouted(json_t *look, Conn *source);

/* True while the stream runs up to a held snapshot, which starting afresh would lose. */
bool look_must_wait(void);

bool look_lists_table(const json_t *look, const char *key, uint32_t oid);

/*
 * Writes the file that the look setting names, by default beside the work list. It also tells the
 * script what to do before it streams, in PGS_DUE: nothing, a "snapshot", or a snapshot that the
 * sink must first be brought "level" with. Returns true unless it is nothing.
 */
bool look_hand_over(json_t *look, const WorkList *list, bool started);

/*
 * Turns the until setting into a position that later attempts keep, but no earlier than `least`. A
 * sink is whole only from its latest copy on. So with one to take, "now" is left for pgs-stream to
 * settle afterwards; and so it is after a look, if it was asked for.
 */
void look_settle_until(Conn *source, bool looking, bool copying, Lsn least);

/* From the file that the look setting names; NULL without that setting. */
json_t *look_read(void);

#endif
