#include "withheld.h"

#include "base/log.h"
#include "base/mem.h"
#include "schema/description.h"
#include "tokens.h"

/* A rule holds on to a table that has been renamed. */
static bool was_omitted(const Gate *gate, const char *id)
{
    const json_t *entry = id_is_relation(id) ? roster_entry(gate->roster, id_oid(id)) : NULL;

    return rules_find(gate->rules, json_string_value(json_object_get(entry, "omitted"))) != NULL;
}

static bool is_omitted_table(const Gate *gate, const json_t *root)
{
    return field_is(root, "kind", "TABLE") &&
           (rules_omit_table(gate->rules, field_text(root, "schema"), field_text(root, "name")) ||
            was_omitted(gate, field_text(root, "id")));
}

/* A wildcard would also match a function, and a view or a type in its own definition. */
static bool may_be_table(const Tokens *sql, size_t at, const json_t *root)
{
    static const char *const introducers[] = {"(",    ",",    "BY",         "FROM",  "INTO",
                                              "JOIN", "ONLY", "REFERENCES", "UPDATE"};

    if (!token_starts_pair(sql, at))
        return false;
    if (field_is(root, "schema", sql->items[at].name) &&
        field_is(root, "name", sql->items[at + 2].name))
        return field_is(root, "kind", "TABLE");
    for (size_t i = 0; i < LENGTH(introducers); i++) {
        if (token_is(sql, at - 1, introducers[i]))
            return !token_is(sql, at + 3, "(") || token_is(sql, at - 1, "REFERENCES") ||
                   token_is(sql, at - 1, "INTO");
    }
    return false;
}

/* Whether the object could not hold on rows that have been through the rule. */
static bool is_broken_by(const json_t *object, const Tokens *sql, const Rule *rule)
{
    const bool is_constraint = field_is(object, "kind", "CONSTRAINT");

    if (rule->action == RULE_OMIT)
        return true;
    if (field_is(object, "kind", "IDENTITY"))
        return rule->action == RULE_NULL;
    if (is_constraint && token_find(sql, 0, "CHECK") < sql->count)
        return true;
    return (is_constraint || token_is(sql, 1, "UNIQUE")) && !rule_keeps_apart(rule);
}

static bool uses_filtered(const Gate *gate, const json_t *root, const json_t *object,
                          const char *text)
{
    Tokens sql = tokens_read(text);
    bool uses = false;

    for (size_t at = 0; at < sql.count && !uses; at++) {
        if (!may_be_table(&sql, at, root))
            continue;

        const char *schema = sql.items[at].name;
        const char *table = sql.items[at + 2].name;

        uses = roster_omits(gate->rules, gate->roster, schema, table);
        for (size_t i = 0; i < sql.count && !uses; i++) {
            const Rule *rule = token_may_be_column(&sql, i, at)
                                   ? rules_for_column(gate->rules, schema, table, sql.items[i].name)
                                   : NULL;

            uses = rule && is_broken_by(object, &sql, rule);
        }
    }
    tokens_free(&sql);
    return uses;
}

/* A table's needs are those of its parts too, and it can do without any of these. */
static bool is_withheld(const Gate *gate, const json_t *root)
{
    const json_t *needs = json_object_get(root, "needs");

    if (field_is(root, "kind", "TABLE"))
        return is_omitted_table(gate, root);
    for (size_t i = 0; i < json_array_size(needs); i++) {
        const char *id = json_string_value(json_array_get(needs, i));

        if (id && (was_omitted(gate, id) || json_object_get(gate->withheld, id)))
            return true;
    }
    return uses_filtered(gate, root, root, field_text(root, "create"));
}

static void warn_of(const json_t *object)
{
    log_warning("left out %s \"%s\", which uses something that is filtered",
                field_text(object, "kind"), field_text(object, "name"));
}

static void remove_parts(const Gate *gate, json_t *family, bool warns)
{
    json_t *root = json_array_get(family, 0);
    json_t *properties = json_object_get(root, KEY_PROPERTIES);

    if (uses_filtered(gate, root, root, field_text(json_object_get(properties, "owned by"), "set")))
        json_object_del(properties, "owned by");
    for (size_t i = json_array_size(family); i-- > 1;) {
        const json_t *part = json_array_get(family, i);

        if (field_is(part, "kind", "PARENT") ||
            !uses_filtered(gate, root, part, field_text(part, "create")))
            continue;
        if (warns && !field_is(part, "kind", "COLUMN"))
            warn_of(part);
        json_array_remove(family, i);
    }
}

static void forget_id(json_t *ids, const json_t *id)
{
    for (size_t i = json_array_size(ids); i-- > 0;) {
        if (json_equal(json_array_get(ids, i), id))
            json_array_remove(ids, i);
    }
}

/*
 * An id with no description says that the object has been dropped. So a view that has come to use
 * something filtered does not stay as it was; but a table that the target has is the user's to
 * drop.
 */
static bool remove_families(Gate *gate, json_t *message, bool warns)
{
    json_t *families = json_object_get(message, "families");
    const size_t count = json_array_size(families);

    for (size_t i = count; i-- > 0;) {
        const json_t *root = json_array_get(json_array_get(families, i), 0);

        if (!is_withheld(gate, root))
            continue;
        json_object_set_new_nocheck(gate->withheld, field_text(root, "id"), json_true());
        if (field_is(root, "kind", "TABLE"))
            forget_id(json_object_get(message, "ids"), json_object_get(root, "id"));
        else if (warns)
            warn_of(root);
        json_array_remove(families, i);
    }
    return json_array_size(families) < count;
}

void withheld_remove(Gate *gate, json_t *message, bool warns)
{
    const json_t *families = json_object_get(message, "families");

    if (!gate->withheld)
        gate->withheld = json_object();
    for (size_t i = 0; i < json_array_size(families); i++)
        json_object_del(gate->withheld,
                        field_text(json_array_get(json_array_get(families, i), 0), "id"));
    while (remove_families(gate, message, warns))
        continue;
    for (size_t i = 0; i < json_array_size(families); i++)
        remove_parts(gate, json_array_get(families, i), warns);
}
