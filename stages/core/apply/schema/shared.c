#include "shared.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/error.h"
#include "pg/query.h"
#include "store/peers.h"
#include "store/shards.h"

#define UNKNOWN_TYPE "0"

/* True if type $2, as format_type() has it, holds every value of type $1 as it is. */
static const char widens_sql[] =
    "SELECT $1::text = $2::text"
    " OR array_position(integers, $1) < array_position(integers, $2)"
    " OR ($1 ~ '^character varying(\\(\\d+\\))?$' AND ($2 IN ('text', 'character varying')"
    "  OR substring($1 FROM '\\d+')::int < substring($2 FROM '^character "
    "varying\\((\\d+)\\)$')::int))"
    " FROM CAST('{smallint,integer,bigint}' AS text[]) integers";

static json_t *pattern_of(const json_t *description)
{
    return json_pack("{sO* sO*}", "kind", json_object_get(description, "kind"), "name",
                     json_object_get(description, "name"));
}

static bool holds_rows(const Object *object)
{
    return object_is(object, "TABLE") || object_is(object, "COLUMN");
}

static bool keeps_rows_out(const Object *object)
{
    const char *create = field_text(object_description(object), "create");

    return object_is(object, "CONSTRAINT") ||
           strncmp(create, "CREATE UNIQUE ", strlen("CREATE UNIQUE ")) == 0;
}

static Peers count_peers(Conn *target, const Object *object)
{
    const json_t *description = object_description(object);
    json_t *pattern = pattern_of(description);
    const Peers peers = peers_count(
        target, object->root->applied, pattern,
        holds_rows(object) ? NULL : json_string_value(json_object_get(description, "create")));

    json_decref(pattern);
    return peers;
}

/* An object's handle is SQL, and so is `rest`. */
static char *own_rows_sql(Conn *target, const char *verb, const Object *table, const char *rest)
{
    char *rows = shard_rows(target, field_text(table->applied, "handle"));
    char *sql = xsprintf("%s FROM ONLY %s%s", verb, rows, rest);

    free(rows);
    return sql;
}

/* What stays for the others must keep none of this shard's rows, and must not refuse any. */
static Outcome withdraw(Editor *editor, Object *object, Attempt attempt)
{
    Buf sql = {0};

    if (object_is(object, "TABLE")) {
        char *deletion = own_rows_sql(editor->target, "DELETE", object, "");

        buf_puts(&sql, deletion);
        free(deletion);
    } else if (object_is(object, "COLUMN") && object_is(object->root, "TABLE") &&
               !field_flag(object->applied, "inherited")) {
        buf_printf(&sql, "ALTER TABLE %s ALTER ", field_text(object->root->applied, "handle"));
        sql_put_name(&sql, field_text(object->applied, "name"));
        buf_puts(&sql, " DROP NOT NULL");
    }

    const Outcome outcome =
        sql.len > 0 ? attempt(editor, object, EDIT_DROP, buf_str(&sql), false) : OUTCOME_MOOT;
    buf_free(&sql);
    return outcome;
}

static bool widens(Conn *target, const char *from, const char *to)
{
    return from && to && query_is_true(target, widens_sql, PARAMS(from, to));
}

/* `which` is the description that the other shards have, and `root` that of its root. */
static bool must_wait(Editor *editor, const json_t *root, const json_t *which, const char *sql)
{
    json_t *pattern = pattern_of(which);

    editor->late = peers_find_late(editor->target, root, pattern, sql);
    if (editor->late)
        editor->late_for =
            xsprintf("%s \"%s\"", field_text(which, "kind"), field_text(which, "name"));
    json_decref(pattern);
    return editor->late != NULL;
}

static bool name_is_taken(const PGresult *failure)
{
    return error_is(failure, "42701") || error_is(failure, "42P07") || error_is(failure, "42710");
}

/* Once one statement is awaited, those after it are only listed. */
static Outcome run_together(Editor *editor, Object *object, Edit edit, const char *sql,
                            bool optional, Attempt attempt)
{
    const Object *root = object->root;

    if (!editor->awaited)
        editor->awaited = json_array();
    json_array_append_new(editor->awaited, json_string_nocheck(sql));
    if (editor->late || peers_have_done(editor->target, sql) ||
        must_wait(editor, root->applied, object->applied, sql))
        return OUTCOME_MOOT;

    const Outcome outcome = attempt(editor, object, edit, sql, optional);

    /* The new name may be that of something whose drop has been left to the others. */
    if (outcome == OUTCOME_OPEN)
        return name_is_taken(object->failure) && object->wanted && root->wanted &&
                       must_wait(editor, root->wanted, object->wanted, "")
                   ? OUTCOME_MOOT
                   : OUTCOME_OPEN;

    /* Whatever has the new name was not made from this shard's rows. */
    if (outcome == OUTCOME_MOOT && edit == EDIT_RENAME && object->wanted && holds_rows(object) &&
        object_is(root, "TABLE") && !field_flag(object->applied, "inherited"))
        object_mark_stale(editor->target, root->id);
    peers_tell_done(editor->target, sql);
    return outcome;
}

static Outcome retype(Editor *editor, Object *column, const char *sql, bool optional,
                      Attempt attempt)
{
    const char *wanted = field_text(column->wanted, "type");
    char *present = object_on_target(editor->target, column->root->applied, column->wanted);
    const bool suits_all = widens(editor->target, present, wanted);
    const bool is_ahead = !suits_all && widens(editor->target, wanted, present);

    free(present);
    if (suits_all || is_ahead)
        return is_ahead || editor->late ? OUTCOME_MOOT
                                        : attempt(editor, column, EDIT_RETYPE, sql, optional);

    /* Each shard that comes to this has a new column of an old name, and copies its rows again. */
    const bool is_new = field_is(column->applied, "type_id", UNKNOWN_TYPE);
    char *whole = xsprintf("%s%s", sql, is_new ? " USING NULL" : "");
    const Outcome outcome = run_together(editor, column, EDIT_RETYPE, whole, optional, attempt);

    free(whole);
    return outcome;
}

Outcome shared_run(Editor *editor, Object *object, Edit edit, const char *sql, bool optional,
                   Attempt attempt)
{
    if (edit == EDIT_RENAME || edit == EDIT_EXPRESSION)
        return run_together(editor, object, edit, sql, optional, attempt);
    if (edit == EDIT_RETYPE)
        return retype(editor, object, sql, optional, attempt);
    if (editor->late)
        return OUTCOME_MOOT;

    if (edit == EDIT_DROP && !keeps_rows_out(object) &&
        count_peers(editor->target, object).alike > 0)
        return withdraw(editor, object, attempt);
    if (edit == EDIT_CREATE && keeps_rows_out(object)) {
        const Peers peers = count_peers(editor->target, object);

        if (peers.alike < peers.sharing)
            return OUTCOME_MOOT;
    }
    return attempt(editor, object, edit, sql, optional);
}

/* A default gives its value to the rows of a shard that has yet to get the column. */
bool shared_leaves_property(const Editor *editor, const Object *object, const char *name,
                            bool unsets)
{
    const bool is_default = strcmp(name, "default") == 0;
    const bool tightens = !unsets && (strcmp(name, "not null") == 0 || strcmp(name, "valid") == 0);

    if (!shard_text(editor->target) || !(is_default || tightens))
        return false;

    const json_t *wanted = json_object_get(json_object_get(object->wanted, KEY_PROPERTIES), name);
    json_t *pattern = pattern_of(object->applied);
    const Peers having = peers_count(editor->target, object->root->applied, pattern, NULL);

    json_object_set_new(pattern, KEY_PROPERTIES,
                        json_pack("{s{sO*}}", name, "set",
                                  is_default && !unsets ? json_object_get(wanted, "set") : NULL));

    const Peers with = peers_count(editor->target, object->root->applied, pattern, NULL);
    json_decref(pattern);
    return unsets ? with.alike > 0 || (object->wanted && having.alike < having.sharing)
                  : with.alike < with.sharing;
}

void shared_check_column(const Editor *editor, Object *column)
{
    Conn *target = editor->target;
    char *type = editor->late || !shard_text(target)
                     ? NULL
                     : object_on_target(target, column->root->applied, column->wanted);
    Buf name = {0};

    if (!type)
        return;

    const bool fits = field_is(column->wanted, "type", type);
    if (!fits)
        field_set(column->applied, "type_id", UNKNOWN_TYPE);
    sql_put_name(&name, field_text(column->wanted, "name"));

    char *differs = xsprintf(" AND CASE num_nulls(%s) WHEN 0 THEN concat(%s) END COLLATE \"C\""
                             " IS DISTINCT FROM $1 LIMIT 1",
                             buf_str(&name), buf_str(&name));
    char *sql = own_rows_sql(target, "SELECT", column->root, differs);

    if (!fits ||
        query_run(target, sql,
                  PARAMS(json_string_value(json_object_get(column->wanted, "missing")))) > 0)
        object_mark_stale(target, column->root->id);
    free(sql);
    free(differs);
    free(type);
    buf_free(&name);
}

void shared_finish(Editor *editor)
{
    if (editor->late) {
        query_run(editor->target, "ROLLBACK", NO_PARAMS);
        peers_await(editor->target, editor->awaited);
        die_hint(
            PGS_EXIT_TRANSIENT, "Make the same change on their sources, and keep them running.",
            "a change to %s is waiting for the other shards: %s", editor->late_for, editor->late);
    }
    if (editor->awaited)
        peers_stop_waiting(editor->target);
    json_decref(editor->awaited);
}
