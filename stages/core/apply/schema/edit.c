#include "edit.h"

#include <stdlib.h>

#include "base/mem.h"
#include "keep.h"
#include "namesake.h"
#include "needs.h"
#include "partitions.h"
#include "pg/error.h"
#include "pg/usercode.h"
#include "remake.h"
#include "shared.h"
#include "sink/target.h"
#include "store/shards.h"
#include "store/state.h"
#include "store/steps.h"
#include "store/tables.h"
#include "widen.h"

/* SQLSTATE codes. A list has blanks between them. */
#define NOT_SUPPORTED "0A000"
#define HAS_DEPENDENTS "2BP01"
#define DATA_EXCEPTIONS "22"
#define INVALID_PARAMETER "22023"
#define CONSTRAINT_VIOLATIONS "23"
#define FOREIGN_KEY_VIOLATION "23503"
#define CHECK_VIOLATION "23514"
#define SYNTAX_ERROR "42601"
#define NO_PRIVILEGE "42501"
#define WRONG_OBJECT_TYPE "42809"
#define DUPLICATE_RELATION "42P07"
#define INVALID_TABLE_DEFINITION "42P16"
#define INVALID_DEFINITION "42P17"
#define WRONG_OBJECT_STATE "55000"
#define UNCOMMITTED_LABEL "55P04"
#define UNDEFINED_LIST "42P01 42703 42704 42883 3F000"
#define TOO_NEW_LIST "0A000 22023 42601 42883"
#define DUPLICATE_LIST "42710 42P06 42P07 42723"
#define UNCASTABLE_LIST "42804 42846"

static bool error_is_any(const PGresult *result, const char *states)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    return state && strstr(states, state);
}

static bool is_undefined(const PGresult *result)
{
    return error_is_any(result, UNDEFINED_LIST);
}

bool edit_was_duplicate(const PGresult *result)
{
    return error_is_any(result, DUPLICATE_LIST);
}

static bool target_has_expression(Conn *target, const Object *column)
{
    const json_t *property =
        json_object_get(json_object_get(column->wanted, KEY_PROPERTIES), "expression");

    return query_is_true(
        target,
        "SELECT $3 = coalesce((SELECT ' SET EXPRESSION AS (' || pg_get_expr(adbin, adrelid) || ')'"
        " FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)"
        " WHERE attrelid = to_regclass($1) AND attname = $2 AND attgenerated <> ''), '')",
        PARAMS(field_text(column->root->applied, "handle"), field_text(column->wanted, "name"),
               field_text(property, "set")));
}

static bool target_shows(Conn *target, const Object *object, Edit edit)
{
    if (edit == EDIT_EXPRESSION)
        return target_has_expression(target, object);

    const json_t *description = object_description(object);
    char *found = object_on_target(target, object->root->applied, description);
    const bool done = edit == EDIT_DROP     ? !found
                      : edit == EDIT_RETYPE ? found && field_is(description, "type", found)
                                            : found != NULL;
    free(found);
    return done;
}

/* Some kinds of object have an error of their own for being made twice. */
static bool is_duplicate(Conn *target, const Object *object, const PGresult *result)
{
    const char *create = field_text(object->wanted, "create");

    /* The name of an index may be taken by another table's. */
    if (error_is(result, DUPLICATE_RELATION) && object_is_extra(object))
        return query_run(target,
                         "SELECT FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indrelid = "
                         "to_regclass($1) AND relname = $2",
                         PARAMS(field_text(object->root->applied, "handle"),
                                field_text(object->wanted, "name"))) > 0;
    if (edit_was_duplicate(result))
        return true;
    if (object_is(object, "CONSTRAINT"))
        return (error_is(result, INVALID_TABLE_DEFINITION) && strstr(create, " PRIMARY KEY (")) ||
               (error_is(result, WRONG_OBJECT_STATE) && strstr(create, " NOT NULL "));
    if (object_is(object, "PARENT"))
        return error_is(result, WRONG_OBJECT_TYPE);
    return object_is(object, "IDENTITY") && error_is(result, WRONG_OBJECT_STATE) &&
           query_is_true(target,
                         "SELECT attidentity <> '' OR atthasdef FROM pg_attribute"
                         " WHERE attrelid = to_regclass($1) AND attname = $2",
                         PARAMS(field_text(object->root->applied, "handle"),
                                field_text(object->wanted, "column")));
}

/* The target may keep a partitioned table's rows in a plain one, to which nothing is attached. */
static bool ties_to_plain_table(Conn *target, const Object *object, Edit edit,
                                const PGresult *result)
{
    const bool ties =
        object_is(object, "PARENT")
            ? edit == EDIT_DROP && json_object_get(object->applied, "above")
            : edit == EDIT_PROPERTY &&
                  json_object_get(json_object_get(object->wanted, KEY_PROPERTIES), "partition");

    return ties && error_is_any(result, WRONG_OBJECT_TYPE " " INVALID_DEFINITION) &&
           query_run(target,
                     "SELECT FROM pg_class WHERE oid = to_regclass($1) AND NOT relispartition",
                     PARAMS(field_text(object->root->applied, "handle"))) > 0;
}

/* By the user's hand, or along with a parent or an owner. */
static bool is_so_already(Conn *target, const Object *object, Edit edit, const PGresult *result)
{
    if (edit == EDIT_CREATE)
        return object_is(object, "COLUMN") ? target_shows(target, object, edit)
                                           : is_duplicate(target, object, result);
    if (edit == EDIT_EXPRESSION && error_is(result, SYNTAX_ERROR))
        return target_shows(target, object, edit); /* before 17, only a new type renews one */
    if (edit == EDIT_RETYPE)
        return field_flag(object->wanted, "inherited") &&
               error_is(result, INVALID_TABLE_DEFINITION);
    if (edit == EDIT_RENAME && object_is(object, "LABEL"))
        return error_is(result, INVALID_PARAMETER);
    return edit != EDIT_PROPERTY && edit != EDIT_REFRESH && is_undefined(result);
}

PGresult *edit_try(Conn *target, const char *sql)
{
    log_debug("%s", sql);

    target->ignored_grant = false;
    PGresult *result = usercode_try(target, sql);
    if (result_is_ok(result) && target->ignored_grant) {
        PQclear(result);
        result = usercode_try(
            target,
            "DO $$ BEGIN RAISE insufficient_privilege USING message = '" IGNORED_GRANT "'; END $$");
    }
    if (!result_is_ok(result) && error_is_transient(target, result))
        error_die(target, result, "change the schema");
    return result;
}

void edit_empty_stale(Conn *target, const char *handle, const json_t *above)
{
    PGresult *tables = tables_list_stale_below(target, handle, above);

    for (int row = 0; row < PQntuples(tables); row++) {
        const char *name = PQgetvalue(tables, row, 0);
        char *truncation = xsprintf("TRUNCATE ONLY %s", name);
        char *rows = shard_rows(target, name);
        char *deletion = xsprintf("DELETE FROM ONLY %s", rows);

        keep_part(target, name, PQgetvalue(tables, row, 1));

        PGresult *result = shard_text(target) ? NULL : edit_try(target, truncation);
        if (!result || !result_is_ok(result))
            query_run(target, deletion, NO_PARAMS);
        PQclear(result);
        free(deletion);
        free(rows);
        free(truncation);
    }
    PQclear(tables);
}

static bool rows_are_at_fault(const PGresult *result)
{
    return error_is(result, DATA_EXCEPTIONS) || error_is_any(result, UNCASTABLE_LIST) ||
           (error_is(result, CONSTRAINT_VIOLATIONS) && !error_is(result, FOREIGN_KEY_VIOLATION));
}

/* That may be another than the statement's: attaching a partition checks the default one. */
static bool empty_table_at_fault(Conn *target, const PGresult *result)
{
    const char *schema = PQresultErrorField(result, PG_DIAG_SCHEMA_NAME);
    const char *table = PQresultErrorField(result, PG_DIAG_TABLE_NAME);

    if (!error_is(result, CHECK_VIOLATION) || !schema || !table)
        return false;

    char *handle = sql_table_name(schema, table);
    const bool had_rows = target_has_rows(target, handle);
    edit_empty_stale(target, handle, NULL);

    const bool emptied = had_rows && !target_has_rows(target, handle);
    free(handle);
    return emptied;
}

/* Rows that are about to be replaced need not stand in the way. */
static PGresult *try_on_any_rows(Conn *target, const Object *object, Edit edit, const char *sql)
{
    PGresult *result = edit_try(target, sql);
    const char *table = field_text(object->root->applied, "handle");
    const bool held_by_key = object->routed && error_is(result, FOREIGN_KEY_VIOLATION);

    /* Under a root that is merely due for a copy, a replay may never bring one. */
    if (!(rows_are_at_fault(result) || held_by_key) || !object_is(object->root, "TABLE") ||
        !*table || (object->routed && !object->at_once))
        return result;
    edit_empty_stale(target, table, json_object_get(object->wanted, "above"));
    if (edit == EDIT_RETYPE && target_has_rows(target, table))
        return result;

    char *again = xsprintf("%s%s", sql, edit == EDIT_RETYPE ? " USING NULL" : "");
    do {
        PQclear(result);
        result = edit_try(target, again);
    } while (object_is(object, "PARENT") && empty_table_at_fault(target, result));
    free(again);
    return result;
}

/* A column cannot change its type under a view, be that the source's or the target's own. */
static PGresult *try_without_views(Conn *target, const Object *column, const char *sql)
{
    Remaking views = views_plan(target, field_text(column->root->applied, "handle"),
                                field_text(column->applied, "name"));

    query_run(target, "SAVEPOINT views", NO_PARAMS);

    PGresult *result = edit_try(target, views.drop);
    if (result_is_ok(result)) {
        PQclear(result);
        result = try_on_any_rows(target, column, EDIT_RETYPE, sql);
    }
    if (result_is_ok(result)) {
        PQclear(result);
        result = edit_try(target, views.create);
    }
    query_run(target, result_is_ok(result) ? "RELEASE views" : "ROLLBACK TO views; RELEASE views",
              NO_PARAMS);
    free(views.drop);
    free(views.create);
    return result;
}

static Outcome ask(Editor *editor, Object *object, Edit edit, const char *sql)
{
    if (target_shows(editor->target, object, edit))
        return OUTCOME_MOOT;

    /* Renaming a parent's column renames it in the children. */
    const char *action = strstr(sql, " RENAME COLUMN ");
    if (!strstr(buf_str(&editor->asked),
                action && field_flag(object->wanted, "inherited") ? action : sql))
        buf_printf(&editor->asked, "%s%s;", editor->asked.len > 0 ? " " : "", sql);
    editor->urgent |= edit == EDIT_RETYPE || edit == EDIT_EXPRESSION;
    object->waits = true;
    return OUTCOME_OPEN;
}

/* A view's rows may depend on these settings, which the job has pinned for its own sake. */
static char *with_usual_settings(const char *sql)
{
    return xsprintf("SET LOCAL timezone TO DEFAULT; SET LOCAL row_security = on; %s;"
                    "SET LOCAL timezone = 'UTC'; SET LOCAL row_security = off",
                    sql);
}

/* What a missing role does not have need not be revoked. */
static bool is_so_by_another(Conn *target, const Object *object, Edit edit, const char *sql,
                             const PGresult *result)
{
    if (is_undefined(result))
        return needs_is_revocation(sql);
    return (error_is(result, NO_PRIVILEGE) ||
            (edit == EDIT_PROPERTY && edit_was_duplicate(result))) &&
           namesake_shows(target, object, edit, sql);
}

static bool can_do_without(const Editor *editor, const Object *object, Edit edit, const char *sql,
                           const PGresult *result, bool optional)
{
    if (is_undefined(result) &&
        ((!editor->whole && field_flag(object->wanted, "refers")) ||
         (editor->filtered && policy_lets_wait(object, edit) && !object_is(object, "PARENT"))))
        return true;

    /* Something of the target's own is built on it. But a child's dead rows would show. */
    if (editor->mode == DDL_MIRROR && edit == EDIT_DROP && error_is(result, HAS_DEPENDENTS) &&
        !json_object_get(object->applied, "parents"))
        return true;
    /* The application could not go back to a server that lacks what it has come to use. */
    if (editor->older && error_is_any(result, TOO_NEW_LIST))
        return false;
    if (needs_for_rights(object, edit, sql))
        return field_flag(object->wanted, "optional") && is_undefined(result);
    if (optional || (error_is(result, FOREIGN_KEY_VIOLATION) && !object_is(object, "PARENT")))
        return true;

    const bool shows_wrong_rows =
        rows_are_at_fault(result) && !error_is(result, INVALID_PARAMETER) &&
        (object_is(object->root, "TABLE") || object_is(object->root, "DOMAIN"));

    /* A name that is taken must not be left, since an object on the move has one of ours. */
    return mode_drops(editor->mode) && !shows_wrong_rows &&
           (edit != EDIT_RENAME || error_is(result, NO_PRIVILEGE)) &&
           !needs_for_rows(editor->target, object, edit, sql);
}

Outcome edit_leave(Editor *editor, Object *object, Edit edit, const char *sql, const char *reason)
{
    if (namesake_shows(editor->target, object, edit, sql))
        return OUTCOME_MOOT;
    field_set(object->given_up, sql, reason);
    return OUTCOME_OPEN;
}

/* A partitioned table can have no NOT VALID key before PostgreSQL 18. */
static bool is_validated_later(const Editor *editor, const Object *object, Edit edit)
{
    return editor->puts_off && !shard_text(editor->target) && edit == EDIT_CREATE &&
           field_flag(object->wanted, "refers") &&
           json_object_get(json_object_get(object->wanted, KEY_PROPERTIES), "valid") &&
           !strstr(field_text(object->root->wanted, "tail"), " PARTITION BY ");
}

static Outcome attempt(Editor *editor, Object *object, Edit edit, const char *sql, bool optional)
{
    const bool reads_ahead = editor->mode == DDL_ADD || editor->mode == DDL_MIRROR;
    const bool attaches = reads_ahead && edit == EDIT_CREATE && object_is(object, "PARENT");
    char *parent = attaches ? object_find_parent(editor->target, object) : NULL;

    if (attaches && !parent && json_object_get(object->wanted, "above"))
        return OUTCOME_MOOT;

    if (edit == EDIT_CREATE && *field_text(object->wanted, "by_hand"))
        return edit_leave(editor, object, edit, sql, field_text(object->wanted, "by_hand"));

    char *first = parent ? partitions_conforming_sql(editor->target, object, parent) : NULL;
    const bool unchecked = is_validated_later(editor, object, edit);
    char *script = first                  ? xsprintf("%s; %s", first, sql)
                   : edit == EDIT_REFRESH ? with_usual_settings(sql)
                                          : xsprintf("%s%s", sql, unchecked ? " NOT VALID" : "");
    PGresult *result = try_on_any_rows(editor->target, object, edit, script);

    if (editor->mode == DDL_MIRROR && edit == EDIT_RETYPE && error_is(result, NOT_SUPPORTED)) {
        PQclear(result);
        result = try_without_views(editor->target, object, script);
    }
    free(script);
    free(first);
    free(parent);

    const bool done = result_is_ok(result);

    if (done && unchecked)
        steps_add_validation(editor->target, field_text(object->root->applied, "handle"),
                             field_text(object->wanted, "name"));
    if (done || is_so_already(editor->target, object, edit, result) ||
        ties_to_plain_table(editor->target, object, edit, result) ||
        is_so_by_another(editor->target, object, edit, sql, result)) {
        PQclear(result);
        return done ? OUTCOME_DONE : OUTCOME_MOOT;
    }

    /* The root would put the partition's rows into another meanwhile, so it needs a copy. */
    const bool has_no_room = object->routed && (error_is(result, CHECK_VIOLATION) ||
                                                error_is(result, OVERLAPPING_BOUNDS));
    if (has_no_room && !object->at_once) {
        object_mark_stale(editor->target, object->root->id);
        editor->caught_up = false;
    }

    /*
     * A foreign key may hold once its tables are caught up, and a new label once it is committed. A
     * parent may be about to get its new names from the user. But a root's copy cannot wait.
     */
    const bool may_wait = !editor->caught_up || (attaches && editor->asked.len > 0);
    object->waits |= error_is(result, UNCOMMITTED_LABEL) ||
                     (may_wait && !(object->routed && object->at_once) &&
                      (error_is(result, FOREIGN_KEY_VIOLATION) || reads_ahead) &&
                      (error_is(result, CONSTRAINT_VIOLATIONS) || object_is(object, "PARENT")));
    object->waits |= (editor->mode == DDL_MIRROR || (reads_ahead && object_is_extra(object))) &&
                     !editor->caught_up && !object->at_once && policy_lets_wait(object, edit) &&
                     !error_is(result, NO_PRIVILEGE);
    if (can_do_without(editor, object, edit, sql, result, optional)) {
        field_set(object->given_up, sql, error_text(result));
        editor->has_given_up |= edit == EDIT_DROP || edit == EDIT_RENAME;
        PQclear(result);
        return OUTCOME_OPEN;
    }
    free(object->failed_sql);
    PQclear(object->failure);
    object->failed_sql = xstrdup(sql);
    object->failure = result;
    return OUTCOME_OPEN;
}

Outcome edit_run(Editor *editor, Object *object, Edit edit, const char *sql, bool optional)
{
    const Policy policy = *sql ? policy_for(editor->mode, object, edit) : POLICY_IGNORE;
    const bool makes = edit == EDIT_CREATE && object_is(object->root, "TABLE");
    char *widened = widen_sql(editor->target, makes ? field_text(object->wanted, "kind") : "", sql);
    Outcome outcome = OUTCOME_OPEN;

    optional |= field_flag(object->wanted, "optional");
    json_object_del(object->given_up, widened);
    if (policy == POLICY_IGNORE)
        outcome = OUTCOME_MOOT;
    else if (policy == POLICY_ASK)
        outcome = ask(editor, object, edit, widened);
    else if (policy != POLICY_DO && !editor->caught_up)
        object->waits = true;
    else if (shard_text(editor->target))
        outcome = shared_run(editor, object, edit, widened, optional, attempt);
    else
        outcome = attempt(editor, object, edit, widened, optional);
    editor->progress |= outcome != OUTCOME_OPEN;
    free(widened);
    return outcome;
}
