/*
 * The table pgs.object, which has two descriptions of each object of the source's schema: the
 * latest that has arrived, and what the target has been brought to. An object is settled once
 * nothing more is to be done about the difference, unless as omissions.h has it. A family that the
 * target lacks is dormant.
 *
 * An applied description may also be `fresh`: it has just been made or retyped, and so has
 * all its properties followed, even in a mode that would otherwise leave them. A wanted one may be
 * `doubted`: what the target has under that name may be out of date.
 */
#ifndef PGS_STORE_OBJECTS_H
#define PGS_STORE_OBJECTS_H

#include "base/oidmap.h"
#include "format/relation.h"
#include "pg/conn.h"
#include "schema/description.h"

typedef struct Object Object;

struct Object {
    char *id;
    json_t *wanted;  /* NULL if the source has dropped it */
    json_t *applied; /* NULL if the target lacks it */
    Object *root;    /* of its family; perhaps itself */
    bool settled;
    bool touched;     /* it was not settled when it was read */
    bool created;     /* just now, and so it is empty */
    bool at_once;     /* it need not wait for the tables to be caught up */
    bool routed;      /* it ties a partition to a root that its changes come through */
    bool joins_root;  /* it is a table that gets such a tie */
    bool blocked;     /* it has yet to be given its new name */
    bool parked;      /* it bears a name of ours, on its way to another or to being dropped */
    json_t *given_up; /* maps the statements that the job goes on without to the reasons */
    bool told;        /* a message has those */

    /* How the last try went. */
    bool open;
    bool waits; /* for the tables to be caught up, or for the user */
    char *failed_sql;
    PGresult *failure;
};

typedef struct {
    Object *items; /* in the order to create them in */
    size_t count;
} Objects;

/*
 * Takes in the text of a frame, and returns true if anything in it was new. With `as_settled`, its
 * families stay dormant unless adopted.
 */
bool objects_store(Conn *target, Bytes frame, bool as_settled);

/*
 * Modes that pass over a change count it as applied. So on leaving one, every property is to be set
 * again, even those of an object that turns out to be there already. What the source has dropped
 * until then is the target's own.
 */
void objects_doubt(Conn *target);

/* Takes what a reading has described, and the target has under that name, to be as described. */
void objects_adopt(Conn *target);

/*
 * The same as a step, to follow those that create tables; newly allocated. Without `check_parts`,
 * an enum or a partitioned table that lacks some is taken to be meant so.
 */
char *objects_adoption_sql(const Settings *settings, bool check_parts);

/* Before a first copy's steps: notes that whatever the target lacks will be of the job's making. */
void objects_expect_made(Conn *target);

/* The set of the families that the job has made, and has brought up to date in full; or NULL. */
json_t *objects_read_kept(Conn *target);

/* Maps the source's tables to the OID, a uint32_t, of the target's that they were last bound to. */
OidMap objects_read_bindings(Conn *target);

/*
 * The families that have anything unsettled, and the dormant ones that these need. For a target
 * that is kept the same as the `whole` source, any dormant family that has changed; otherwise only
 * partitions. The `copied` tables are among them if the caller `makes_tables`, and are otherwise
 * left to the copy's steps.
 */
Objects objects_read_due(Conn *target, DdlMode mode, bool whole, const json_t *copied,
                         bool makes_tables);

/*
 * For changes from before the last reading: by OID, the present `schema` and `name` of each table
 * that has had a rename, and in `columns` what has become of each earlier name, or "" if that is in
 * doubt.
 */
json_t *objects_read_renames(Conn *target);

/* The descriptions of a table's indexes, and constraints with one, that are yet to be made. */
json_t *objects_read_unbuilt(Conn *target, uint32_t table);

/* False unless the source's table has been described as a partition or a child. */
bool object_has_parent(Conn *target, uint32_t table);

/* Writes them back, and frees them. */
void objects_save(Conn *target, Objects *objects);

/* NULL if the target has no such root, column or label. For a column it is the type, allocated. */
char *object_on_target(Conn *target, const json_t *root, const json_t *description);

/* True for an index, a constraint, a trigger or the like: a part that its table can do without. */
bool object_is_extra(const Object *object);

/* True if the source's table is a partition whose changes do not come through a root. */
bool object_is_unrouted(Conn *target, uint32_t table);

/* Makes it one of the job's tables, unless it is. */
void object_add_table(Conn *target, const Object *table, Lsn copied_at);

/* Marks the table with this id as stale, and those that it is a partition of. */
void object_mark_stale(Conn *target, const char *id);

/* Has the job's table of that id bear the name that has been applied. */
void object_rename_table(Conn *target, const Object *table);

/* What the target calls it, newly allocated; NULL if the target lacks it. */
char *object_read_handle(Conn *target, const char *id);

/* The target's OID of a PARENT object's parent, allocated; NULL unless it is partitioned. */
char *object_find_parent(Conn *target, const Object *tie);

/* The kind and name of one that is not settled, newly allocated; or NULL. */
char *objects_find_unsettled(Conn *target);

static inline const json_t *object_description(const Object *object)
{
    return object->wanted ? object->wanted : object->applied;
}

static inline bool object_is(const Object *object, const char *kind)
{
    return field_is(object_description(object), "kind", kind);
}

/* A filter that gives a table a schema of its own has `pinned` it there. */
static inline bool object_changes_schema(const Object *object)
{
    const bool pinned =
        field_flag(object->applied, "pinned") || field_flag(object->wanted, "pinned");
    const char *key = pinned ? "schema" : "schema_id";

    return !field_is(object->applied, key, field_text(object->wanted, key));
}

/* True if a root that waits for its copy has a partition that is still to be attached. */
bool objects_have_loose_partition(Conn *target);

/* Whether the columns that the target knows by those names have that order on the source. */
bool object_has_columns_in_order(Conn *target, const Relation *relation);

/*
 * Drops the NOT VALID checks that rows of these tables might break, be they a relative's or a
 * domain's. They are due to be made again.
 */
void objects_lift_lax_checks(Conn *target, const char *oids);

#endif
