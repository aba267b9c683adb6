#include "schema/roster.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/query.h"
#include "rules/digest.h"
#include "rules/lineage.h"
#include "schema/description.h"

#define HINT_COLUMN "Name it under \"mask\", \"omit\" or \"keep\", then run again."

static json_t *rule_ids(const Rules *rules)
{
    json_t *ids = json_object();

    for (size_t i = 0; i < rules->count; i++)
        json_object_set_new(ids, rules->items[i].id, json_true());
    return ids;
}

json_t *roster_new(const Rules *rules, const json_t *earlier)
{
    const json_t *tables = json_object_get(earlier, "tables");
    const uint32_t unique =
        rules_make_unique(rules, (uint32_t) json_integer_value(json_object_get(earlier, "unique")));

    return json_pack("{so so so*}", "rules", rule_ids(rules), "tables",
                     tables ? json_deep_copy(tables) : json_object(), "unique",
                     unique ? json_integer(unique) : NULL);
}

json_t *roster_of(const json_t *reading)
{
    json_t *roster = json_object_get(reading, "ruled");

    return json_is_object(json_object_get(roster, "tables")) ? roster : NULL;
}

bool roster_has_current_rules(const Rules *rules, const json_t *roster)
{
    json_t *ids = rule_ids(rules);
    const bool same = json_equal(json_object_get(roster, "rules"), ids);

    json_decref(ids);
    return same;
}

json_t *roster_entry(const json_t *roster, uint32_t oid)
{
    return json_object_get(json_object_get(roster, "tables"), number_text(oid).text);
}

static json_t *member(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

static Digest name_digest(const char *schema, const char *table)
{
    const Ancestors above = lineage_above(schema, table);
    Buf names = {0};

    sql_put_name(&names, schema);
    sql_put_name(&names, table);
    for (size_t i = 0; i < above.count; i++) {
        sql_put_name(&names, above.items[i]->schema);
        sql_put_name(&names, above.items[i]->name);
    }

    const Digest digest = digest_of(buf_str(&names));
    buf_free(&names);
    free((void *) above.items);
    return digest;
}

json_t *roster_enter(const Rules *rules, json_t *roster, uint32_t oid, const char *schema,
                     const char *table)
{
    json_t *entry = member(member(roster, "tables"), number_text(oid).text);
    const Rule *omitting = rules_for_table(rules, schema, table);

    if (omitting || json_object_get(entry, "omitted"))
        json_object_clear(entry);
    if (omitting)
        field_set(entry, "omitted", omitting->id);
    json_object_del(entry, "emptied");
    if (rules_emptying(rules, schema, table))
        field_set(entry, "emptied", rules_emptying(rules, schema, table)->id);
    field_set(entry, "name", name_digest(schema, table).text);
    return entry;
}

bool roster_omits(const Rules *rules, const json_t *roster, const char *schema, const char *table)
{
    if (!rules_omit_table(rules, schema, table))
        return false;

    const Digest name = name_digest(schema, table);
    const char *oid = NULL;
    json_t *entry = NULL;

    json_object_foreach(json_object_get(roster, "tables"), oid, entry)
    {
        if (field_is(entry, "name", name.text))
            return true;
    }
    return false;
}

static void record(json_t *entry, const char *column, uint32_t number, const char *verdict)
{
    const Digest name = digest_of(column);

    field_set(member(entry, "columns"), name.text, verdict);
    if (number > 0)
        field_set(member(entry, "numbers"), number_text(number).text, name.text);
}

void roster_enter_column(const Rules *rules, json_t *entry, const Relation *table,
                         const char *column, uint32_t number)
{
    const Rule *rule = rules_for_column(rules, table->schema, table->name, column);

    record(entry, column, number, rule ? rule->id : "");
}

void roster_enter_former(json_t *roster, uint32_t oid, const char *column, uint32_t number,
                         const char *verdict)
{
    json_t *entry = member(member(roster, "tables"), number_text(oid).text);

    if (column)
        record(entry, column, number, verdict);
    else
        field_set(entry, "omitted", verdict);
}

void roster_enter_above(const Rules *rules, json_t *roster, const Relation *partition)
{
    const Ancestors above = lineage_above_partition(partition->schema, partition->name);

    for (size_t i = 0; i < above.count; i++) {
        const Kin *kin = above.items[i];
        const Relation table = {.schema = kin->schema, .name = kin->name};
        json_t *entry = roster_enter(rules, roster, kin->oid, kin->schema, kin->name);

        for (size_t k = 0; k < partition->column_count && !json_object_get(entry, "omitted"); k++)
            roster_enter_column(rules, entry, &table, partition->columns[k].name, 0);
    }
    free((void *) above.items);
}

void roster_enter_table(const Rules *rules, json_t *roster, const Relation *table)
{
    json_t *entry = roster_enter(rules, roster, table->oid, table->schema, table->name);

    if (json_object_get(entry, "omitted"))
        return;
    for (size_t i = 0; i < table->column_count; i++)
        roster_enter_column(rules, entry, table, table->columns[i].name, 0);
    roster_enter_above(rules, roster, table);
}

static const char *verdict_for_digest(const json_t *entry, const char *digest)
{
    return json_string_value(json_object_get(json_object_get(entry, "columns"), digest));
}

const char *roster_verdict(const json_t *entry, const char *column)
{
    return verdict_for_digest(entry, digest_of(column).text);
}

const char *roster_verdict_by_number(const json_t *entry, const char *column, uint32_t number)
{
    const json_t *numbers = json_object_get(entry, "numbers");

    return numbers ? verdict_for_digest(entry, field_text(numbers, number_text(number).text))
                   : roster_verdict(entry, column);
}

const char *roster_verdict_above(const json_t *roster, const char *schema, const char *table,
                                 const char *column)
{
    const Ancestors above = lineage_above_partition(schema, table);
    const char *verdict = NULL;

    for (size_t i = 0; i < above.count && !verdict; i++)
        verdict = roster_verdict(roster_entry(roster, above.items[i]->oid), column);
    free((void *) above.items);
    return verdict;
}

bool roster_has_same_name(const json_t *entry, const char *column, uint32_t number)
{
    const json_t *numbers = json_object_get(entry, "numbers");

    return numbers ? field_is(numbers, number_text(number).text, digest_of(column).text)
                   : roster_verdict(entry, column) != NULL;
}

void roster_refuse_new(const char *schema, const char *table, const char *column)
{
    if (!column)
        die_hint(PGS_EXIT_CONFLICT,
                 "Name it under \"omit\", or under \"keep\" with rules for any columns that must "
                 "not pass; then run again.",
                 "table \"%s.%s\" is new, and no rule of the filter covers it", schema, table);
    die_hint(PGS_EXIT_CONFLICT, HINT_COLUMN,
             "column \"%s\" is new in table \"%s.%s\", and no rule of the filter covers it", column,
             schema, table);
}

void roster_refuse_unnamed(const char *schema, const char *table, const char *column)
{
    die_hint(PGS_EXIT_CONFLICT,
             "The job has no record of the columns that it began with. Name them all under "
             "\"mask\", \"omit\" or \"keep\", then run again.",
             "column \"%s\" may be new in table \"%s.%s\", and no rule of the filter covers it",
             column, schema, table);
}

void roster_refuse_uncovered(const char *schema, const char *table, const char *column)
{
    char *name = xsprintf("%s.%s%s%s", schema, table, column ? "." : "", column ? column : "");

    die_hint(PGS_EXIT_CONFLICT,
             "Give it a rule under this name, or to let it pass, name it under \"keep\" without "
             "wildcards; then run again.",
             "\"%s\" was filtered under another name or rule, and no rule covers it now", name);
}
