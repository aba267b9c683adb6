/*
 * A reading of the source's schema compares the tables' fingerprints with those of the last reading
 * that the sink has. It is a JSON object, which goes from whoever claims the job to the stages in a
 * file:
 *
 *   ddl, tables   the settings of those names
 *   own, whole    new tables may join the publication; it is meant to have every table
 *   position      the reading has seen all that committed before this
 *   stamps        the fingerprints; see fingerprints.h
 *   versions      those of all objects, unless the sink is a feed; with `pulse`, see versions.h
 *   ruled         see schema/roster.h
 *   withdrawn     the target's names of what the filter has only now come to leave out
 *   changed       the ids of the objects to describe; with `enums`, those too
 *   thorough      everything is to be described
 *   copied        the ids of the tables whose rows the stream cannot supply
 *   new           the same, unless the sink has seen them created
 *   left          pairs of OIDs: a partition that has left the publication, and its old root
 *   news          the sink should have this reading, even with nothing to copy
 *
 * The supervisor adds what one pipe must know:
 *
 *   deferred      the ids of the tables whose copy comes later
 *   delivered     the sink has had the reading, and needs only the tables that are copied described
 *   joins         new tables can join while the stream goes on
 *   typed         the sink refuses an enum's label that it lacks
 *   beside        the ids of the only tables that the stream is for
 *   passed        those of the tables whose changes a feed is to pass over
 *   replaced      those whose rows a feed is to put a truncate before
 *   skipped       the commit positions of the transactions whose changes are left out
 */
#ifndef PGS_JOB_READING_H
#define PGS_JOB_READING_H

#include "schema/description.h"
#include "source/worklist.h"

/* For the ddl setting, since a job keeps its mode unless it is given another. NULL for NULL. */
const char *reading_mode_name(const json_t *reading);

/* `last` is NULL for a new job, here and below. */
/* Also installs or releases the event trigger, and lets new tables join an own publication. */
json_t *reading_take(Conn *source, const json_t *last, bool with_versions);

static inline bool reading_has_versions(const json_t *reading)
{
    return *field_text(reading, "versions") != '\0';
}

/* Exits as the next reading would for the sake of the filter, and changes nothing. */
void reading_rehearse(Conn *source, const json_t *last);

void reading_make_thorough(json_t *reading);

/* Gives it the present fingerprints and position, and compares nothing. */
void reading_refresh(json_t *reading, Conn *source);

/* Adds the fields for a snapshot whose sink has had the reading already. Returns `extras`. */
json_t *reading_mark_delivered(json_t *extras);

/*
 * A partition that has left its root stays there on the target until that is caught up, and would
 * take with it what the source has put in a default partition. This lists each root whose default
 * partitions hold anything as `copied`, and returns true if one was not listed before.
 */
bool reading_copy_misrouted(json_t *reading, Conn *source);

/* True while the stream runs up to a held snapshot, which another reading would lose. */
bool reading_must_wait(const Settings *settings);

bool reading_lists_table(const json_t *reading, const char *key, uint32_t oid);

/* From the file that the reading setting names; NULL without that setting. */
json_t *reading_load(const Settings *settings);

#endif
