#include "policy.h"

/* The objects whose names and types the stream depends on. */
static bool shapes_rows(const Object *object)
{
    return object_is(object, "TABLE") || object_is(object, "LABEL") ||
           (object_is(object, "COLUMN") && object_is(object->root, "TABLE"));
}

static Policy when_stopping(const Object *object, Edit edit)
{
    if (edit == EDIT_RELAX || edit == EDIT_PROPERTY)
        return POLICY_IGNORE;
    if (object_is(object, "SCHEMA"))
        return edit == EDIT_DROP ? POLICY_IGNORE : POLICY_ASK;
    if (edit == EDIT_CREATE && object == object->root)
        return POLICY_ASK;
    return shapes_rows(object) ? POLICY_ASK : POLICY_IGNORE;
}

static Policy when_adding(const Object *object, Edit edit)
{
    const bool is_new = object->root->created;
    const bool restricts = object_is(object, "PARENT") || object_is(object, "IDENTITY");

    switch (edit) {
    case EDIT_CREATE:
        if (object_is(object, "PARENT"))
            return object->at_once || (is_new && object->routed) ? POLICY_DO
                                                                 : POLICY_DO_WHEN_CAUGHT_UP;
        return restricts && !is_new ? POLICY_DO_WHEN_CAUGHT_UP : POLICY_DO;
    case EDIT_DROP:
        if (!object_is(object, "PARENT"))
            return POLICY_IGNORE;
        return object->at_once ? POLICY_DO : POLICY_DO_WHEN_CAUGHT_UP;
    case EDIT_RENAME:
        return shapes_rows(object) || object_is(object, "SCHEMA") ? POLICY_ASK : POLICY_DO;
    case EDIT_PROPERTY:
        if (is_new || (object->created && restricts))
            return POLICY_DO;
        return field_flag(object->applied, "fresh") ? POLICY_DO_WHEN_CAUGHT_UP : POLICY_IGNORE;
    default:
        return POLICY_DO;
    }
}

static bool object_is_lax_check(const Object *object)
{
    return object_is(object, "CONSTRAINT") && !field_flag(object->wanted, "refers") &&
           !field_flag(object->wanted, "inherited") &&
           strstr(field_text(object->wanted, "create"), " NOT VALID");
}

static bool object_is_valid_check(const Object *object)
{
    return object_is(object->root, "TABLE") && !field_flag(object->wanted, "refers") &&
           json_object_get(json_object_get(object->wanted, KEY_PROPERTIES), "valid");
}

static bool is_generated(const json_t *column)
{
    return json_object_get(json_object_get(column, KEY_PROPERTIES), "expression") != NULL;
}

/* Loosens early, and tightens late. A table or a column stays for the changes that still name it.
 */
static Policy when_mirroring(const Object *object, Edit edit)
{
    const bool builds = object_is(object, "CONSTRAINT") || object_is(object, "INDEX");
    const bool of_table = object_is(object, "COLUMN") && object_is(object->root, "TABLE");

    /* A domain can get no check once it is inside an array or a composite column. */
    if (object->root->created && object_is(object->root, "DOMAIN") && !object_is_lax_check(object))
        return POLICY_DO;

    /* Attaching a partition would make its indexes under other names. */
    if (object->root->created && object->root->joins_root)
        return POLICY_DO;
    if (object_is(object, "PARENT") || object_is(object, "IDENTITY"))
        return edit == EDIT_CREATE ||
                       (edit == EDIT_DROP && object_is(object, "PARENT") && object->root->wanted)
                   ? when_adding(object, edit)
                   : POLICY_DO;
    /* No change names a generated column, nor needs the default of one that is to go. */
    if (of_table && !object->wanted && (edit != EDIT_DROP || is_generated(object->applied)))
        return POLICY_DO;
    if (edit == EDIT_DROP)
        return of_table || object_is(object, "TABLE") ? POLICY_DO_WHEN_CAUGHT_UP : POLICY_DO;
    if (edit == EDIT_CREATE && object->root->created && object_is_valid_check(object))
        return POLICY_DO; /* its copy is held to it, and saves the stream a scan */
    if (edit == EDIT_CREATE)
        return builds ? POLICY_DO_WHEN_CAUGHT_UP : POLICY_DO;
    if (edit == EDIT_PROPERTY && (builds || of_table) && !object->root->created)
        return POLICY_DO_WHEN_CAUGHT_UP;
    return POLICY_DO;
}

/* A copy that is yet to come may have rows that such a check has spared. */
static Policy when_following(const Object *object, Edit edit)
{
    return edit == EDIT_CREATE && object_is_lax_check(object) ? POLICY_DO_WHEN_CAUGHT_UP
                                                              : POLICY_DO;
}

Policy policy_for(DdlMode mode, const Object *object, Edit edit)
{
    if (edit == EDIT_REFRESH)
        return mode_drops(mode) ? POLICY_DO_WHEN_CAUGHT_UP : POLICY_IGNORE;

    /* In add, the only extras that are not settled are those of a table that is being made. */
    if (mode == DDL_ADD && object_is_extra(object))
        return edit == EDIT_DROP ? POLICY_IGNORE : when_mirroring(object, edit);
    return mode == DDL_FOLLOW   ? when_following(object, edit)
           : mode == DDL_MIRROR ? when_mirroring(object, edit)
           : mode == DDL_ADD    ? when_adding(object, edit)
                                : when_stopping(object, edit);
}

bool policy_lets_wait(const Object *object, Edit edit)
{
    return !shapes_rows(object) || edit == EDIT_PROPERTY || edit == EDIT_RELAX;
}
