#include "descriptions.h"

#include <stdlib.h>

#include "base/mem.h"
#include "rules/rules.h"
#include "schema/description.h"
#include "schema/families.h"
#include "tokens.h"
#include "withheld.h"

/* The source's names of a family's root, and of the object in hand. */
typedef struct {
    const char *schema;
    const char *root;
    const char *name;
    bool is_schema;
} Names;

/* An index or an identity's sequence goes wherever its table does. */
static Landing land_pair(const Rules *rules, const Names *names, const char *schema,
                         const char *name)
{
    if (strcmp(schema, names->schema) == 0 && strcmp(name, names->name) == 0 &&
        strcmp(name, names->root) != 0)
        return (Landing){rules_landing(rules, schema, names->root).schema, name};
    return rules_landing(rules, schema, name);
}

/* In a query a column comes after its table's bare name. NULL unless `name` is such a table's. */
static const char *land_qualifier(const Rules *rules, const Tokens *sql, const char *name)
{
    for (size_t i = 0; i < sql->count; i++) {
        if (token_starts_pair(sql, i) && strcmp(sql->items[i + 2].name, name) == 0) {
            const char *landed = rules_landing(rules, sql->items[i].name, name).table;
            if (landed != name)
                return landed;
        }
    }
    return NULL;
}

static void rename_in(const Rules *rules, json_t *text, const Names *names)
{
    const char *copied_to = json_string_value(text);
    Buf out = {0};

    if (!copied_to)
        return;

    Tokens sql = tokens_read(copied_to);
    for (size_t i = 0; i < sql.count; i++) {
        const Token *token = &sql.items[i];

        if (token_starts_pair(&sql, i)) {
            const Landing landing = land_pair(rules, names, token->name, token[2].name);
            const char *qualifier = land_qualifier(rules, &sql, token->name);

            token_rename(&out, &copied_to, token, qualifier ? qualifier : landing.schema);
            token_rename(&out, &copied_to, token + 2, landing.table);
            i += 2;
        } else if (names->is_schema && token->name && strcmp(token->name, names->root) == 0) {
            token_rename(&out, &copied_to, token, rules_landing(rules, token->name, NULL).schema);
        }
    }
    buf_puts(&out, copied_to);
    json_string_set_nocheck(text, buf_str(&out));
    tokens_free(&sql);
    buf_free(&out);
}

static void rename_object(const Rules *rules, json_t *object, Names names)
{
    static const char *const sql_fields[] = {"handle", "create", "tail",   "element", "drop",
                                             "alter",  "rename", "retype", "type"};
    const char *key = NULL;
    json_t *property = NULL;

    names.name = field_text(object, "name");
    for (size_t i = 0; i < LENGTH(sql_fields); i++)
        rename_in(rules, json_object_get(object, sql_fields[i]), &names);
    json_object_foreach(json_object_get(object, KEY_PROPERTIES), key, property)
    {
        rename_in(rules, json_object_get(property, "set"), &names);
        rename_in(rules, json_object_get(property, "unset"), &names);
    }

    /* Whether all that it refers to is on the target cannot be told from here. */
    if (field_flag(object, "refers"))
        json_object_set_new(object, "optional", json_true());
}

/* The old rows of a masked column get their values from a copy. */
static void mask_column(const Rules *rules, json_t *column, const Names *names)
{
    const Rule *rule =
        rules_for_column(rules, names->schema, names->root, field_text(column, "name"));

    if (rule)
        json_object_del(column, "missing");
    if (rule && rule->action == RULE_NULL)
        json_object_del(json_object_get(column, KEY_PROPERTIES), "not null");
}

static void filter_family(const Rules *rules, json_t *family)
{
    json_t *root = json_array_get(family, 0);
    char *schema = xstrdup(field_text(root, "schema"));
    char *name = xstrdup(field_text(root, "name"));
    const Names names = {schema, name, name, field_is(root, "kind", "SCHEMA")};

    for (size_t i = json_array_size(family); i-- > 0;) {
        json_t *object = json_array_get(family, i);

        if (field_is(object, "kind", "COLUMN"))
            mask_column(rules, object, &names);
        rename_object(rules, object, names);
    }

    if (names.is_schema) {
        field_set(root, "name", rules_landing(rules, name, NULL).schema);
    } else if (json_object_get(root, "schema") && !field_is(root, "kind", "EXTENSION")) {
        if (strcmp(rules_landing(rules, schema, name).schema,
                   rules_landing(rules, schema, NULL).schema) != 0)
            json_object_set_new(root, "pinned", json_true());
        field_set(root, "schema", rules_landing(rules, schema, name).schema);
        field_set(root, "name", rules_landing(rules, schema, name).table);
    }
    free(name);
    free(schema);
}

void descriptions_filter(const Settings *settings, const Frame *frame, Gate *gate, bool warns,
                         Buf *out)
{
    json_t *message = description_parse(frame->payload);
    json_t *families = json_object_get(message, "families");

    lineage_learn(message);
    if (json_object_get(message, KEY_FINGERPRINTS))
        json_object_set(message, "ruled", gate->roster);
    withheld_remove(gate, message, warns);
    for (size_t i = 0; i < json_array_size(families); i++) {
        admit_family(settings, gate, json_array_get(families, i));
        filter_family(gate->rules, json_array_get(families, i));
    }
    description_put(out, frame->kind, message);
    json_decref(message);
}
