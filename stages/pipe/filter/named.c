#include "named.h"

#include <stdlib.h>

#include "base/mem.h"
#include "base/pattern.h"
#include "pg/query.h"
#include "rules/rules.h"

static const char *const named_kinds[] = {
    "TABLE",
    "VIEW",
    "MATERIALIZED VIEW",
    "FOREIGN TABLE",
    "SEQUENCE",
    "INDEX",
    "CONSTRAINT",
    "STATISTICS",
    "TYPE",
    "SHELL TYPE",
    "DOMAIN",
    "COLLATION",
    "CONVERSION",
    "FUNCTION",
    "PROCEDURE",
    "AGGREGATE",
    "OPERATOR CLASS",
    "OPERATOR FAMILY",
    "TEXT SEARCH CONFIGURATION",
    "TEXT SEARCH DICTIONARY",
};

/* A constraint's step is named after its table too, and a function's has its arguments. */
static const char *object_name(const Step *step, const Tokens *sql)
{
    const size_t keyword = token_find(sql, 0, "CONSTRAINT");

    if (strcmp(step->kind, "CONSTRAINT") == 0 && keyword + 1 < sql->count)
        return sql->items[keyword + 1].name;
    if (!strstr("FUNCTION PROCEDURE AGGREGATE", step->kind))
        return step->name;
    for (size_t i = 0; i < sql->count; i++) {
        if (token_starts_pair(sql, i))
            return sql->items[i + 2].name;
    }
    return NULL;
}

void objects_record(Objects *objects, const Step *step, const Tokens *sql, ObjectState state,
                    const char *target_schema)
{
    for (size_t i = 0; i < LENGTH(named_kinds); i++) {
        const char *name = strcmp(step->kind, named_kinds[i]) == 0 ? object_name(step, sql) : NULL;

        if (name) {
            char *key = sql_table_name(step->schema, name);
            json_t *record = json_pack("[io?]", state,
                                       target_schema ? json_string_nocheck(target_schema) : NULL);

            json_object_set_new_nocheck(objects, key, record);
            free(key);
        }
    }
}

/* Its state and its schema, or NULL. */
static const json_t *record_at(const Objects *objects, const Tokens *sql, size_t index)
{
    if (!token_starts_pair(sql, index))
        return NULL;

    char *key = sql_table_name(sql->items[index].name, sql->items[index + 2].name);
    const json_t *record = json_object_get(objects, key);
    free(key);
    return record;
}

ObjectState objects_at(const Objects *objects, const Tokens *sql, size_t index)
{
    return (ObjectState) json_integer_value(json_array_get(record_at(objects, sql, index), 0));
}

size_t objects_next(const Objects *objects, const Tokens *sql, size_t index)
{
    while (index < sql->count && objects_at(objects, sql, index) == OBJECT_UNKNOWN)
        index++;
    return index;
}

static Landing landing_at(const Rules *rules, const Tokens *sql, size_t index)
{
    return rules_landing(rules, sql->items[index].name, sql->items[index + 2].name);
}

/* In a view, a table's bare name stands before its columns. */
static const char *new_qualifier(const Rules *rules, const Objects *objects, const Tokens *sql,
                                 const char *name)
{
    for (size_t i = 0; (i = objects_next(objects, sql, i)) < sql->count; i++) {
        if (strcmp(sql->items[i + 2].name, name) == 0)
            return landing_at(rules, sql, i).table;
    }
    return name;
}

/* Extensions stay in their schemas, since the target may have them there already. */
static const char *new_name(const Rules *rules, const Objects *objects, const Step *step,
                            const Tokens *sql, size_t at)
{
    const char *name = sql->items[at].name;
    const char *target_schema = json_string_value(json_array_get(record_at(objects, sql, at), 1));

    if (objects_at(objects, sql, at) != OBJECT_UNKNOWN)
        return target_schema ? target_schema : landing_at(rules, sql, at).schema;
    if (at >= 2 && objects_at(objects, sql, at - 2) != OBJECT_UNKNOWN)
        return landing_at(rules, sql, at - 2).table;
    if (token_starts_pair(sql, at) &&
        strstr("MATERIALIZED VIEW, RULE, POLICY, FUNCTION", step->kind))
        return new_qualifier(rules, objects, sql, name);
    if (token_is(sql, at - 1, "SCHEMA") && strcmp(step->kind, "EXTENSION") != 0)
        return rules_landing(rules, name, NULL).schema;
    return name;
}

static void warn_of_body(const Rules *rules, const Step *step, const Token *body)
{
    for (const Rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        char *name = rule->action == RULE_RENAME
                         ? pattern_only_match(rule->table ? rule->table : rule->schema)
                         : NULL;

        if (name && memmem(body->start, body->len, name, strlen(name)))
            log_warning("the body of \"%s.%s\" is copied as it is, and may use the old name \"%s\"",
                        step->schema, step->name, name);
        free(name);
    }
}

char *objects_rename(const Rules *rules, const Objects *objects, const Step *step,
                     const Tokens *sql)
{
    const char *copied_up_to = step->sql;
    Buf out = {0};

    for (size_t i = 0; i < sql->count; i++) {
        const Token *token = &sql->items[i];
        const char *name = token->name ? new_name(rules, objects, step, sql, i) : NULL;

        if (*token->start == '$' && token_is(sql, i - 1, "AS"))
            warn_of_body(rules, step, token);
        if (name)
            token_rename(&out, &copied_up_to, token, name);
    }
    buf_puts(&out, copied_up_to);
    return buf_str(&out);
}
