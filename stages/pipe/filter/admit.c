#include "admit.h"

#include <stdlib.h>

#include "cli/settings.h"
#include "schema/description.h"
#include "source/vet.h"

void admit_catalog(const Settings *settings, Gate *gate)
{
    rules_make_unique(gate->rules, UINT32_MAX); /* a stream does not tell which columns must be */
    gate->roster = roster_new(gate->rules, NULL);
    for (size_t i = 0; i < gate->catalog.count && !setting_is_on(settings, SET_STRICT); i++)
        roster_enter_table(gate->rules, gate->roster, gate->catalog.entries[i].value);
}

_Noreturn static void refuse(const Settings *settings, const char *schema, const char *table,
                             const char *column, bool table_is_new)
{
    if (setting_is_on(settings, SET_STRICT))
        roster_refuse_unnamed(schema, table, column);
    roster_refuse_new(schema, table, table_is_new ? NULL : column);
}

/* A stream has no column numbers. So if a hidden column has gone, an unknown one may be the same.
 */
static const Rule *inherited_rule(const Rules *rules, const Relation *relation,
                                  const Relation *first, size_t index)
{
    const char *column = relation->columns[index].name;
    bool any_gone = false;

    for (size_t i = 0; i < first->column_count; i++) {
        const char *name = first->columns[i].name;
        const Rule *rule = rules_for_column(rules, first->schema, first->name, name);

        if (!rule || relation_column(relation, name) >= 0)
            continue;
        if (i == index) {
            log_warning("column \"%s\" of table \"%s.%s\" stands in the place of \"%s\", and takes "
                        "its rule",
                        column, relation->schema, relation->name, name);
            return rule;
        }
        any_gone = true;
    }
    if (any_gone)
        roster_refuse_new(relation->schema, relation->name, column);
    return NULL;
}

static const Rule *admit_column(const Settings *settings, const Gate *gate,
                                const Relation *relation, size_t index)
{
    const Relation *first = oidmap_get(&gate->catalog, relation->oid);
    const json_t *entry = roster_entry(gate->roster, relation->oid);
    const char *column = relation->columns[index].name;

    if (rules_name_column(gate->rules, relation->schema, relation->name, column))
        return rules_for_column(gate->rules, relation->schema, relation->name, column);
    if (rules_name_column(gate->rules, first->schema, first->name, column))
        return rules_for_column(gate->rules, first->schema, first->name, column);

    const char *verdict =
        entry ? roster_verdict(entry, column)
              : roster_verdict_above(gate->roster, relation->schema, relation->name, column);
    if (verdict_hides(verdict) && !rules_find(gate->rules, verdict))
        roster_refuse_uncovered(relation->schema, relation->name, column);
    if (verdict)
        return rules_find(gate->rules, verdict);

    const Rule *rule = relation_column(first, column) < 0
                           ? inherited_rule(gate->rules, relation, first, index)
                           : NULL;
    const bool table_is_new = !entry && !setting_is_on(settings, SET_STRICT);
    if (!rule &&
        !rules_admit_column(gate->rules, relation->schema, relation->name, column, table_is_new) &&
        !rules_admit_column(gate->rules, first->schema, first->name, column, table_is_new))
        refuse(settings, relation->schema, relation->name, column, table_is_new);
    return rule;
}

bool admit_table(const Settings *settings, Gate *gate, const Relation *relation,
                 const Rule **of_columns)
{
    const Relation *first = oidmap_get(&gate->catalog, relation->oid);
    const json_t *entry = roster_entry(gate->roster, relation->oid);
    const char *omitted = json_string_value(json_object_get(entry, "omitted"));

    if (rules_omit_table(gate->rules, relation->schema, relation->name) ||
        rules_omit_table(gate->rules, first->schema, first->name) ||
        rules_find(gate->rules, omitted))
        return false;
    if (omitted && !rules_name_table(gate->rules, relation->schema, relation->name))
        roster_refuse_uncovered(relation->schema, relation->name, NULL);

    vet_spelling(gate->rules, relation);
    for (size_t i = 0; i < relation->column_count; i++)
        of_columns[i] = admit_column(settings, gate, relation, i);
    if (!entry && !setting_is_on(settings, SET_STRICT))
        roster_enter_table(gate->rules, gate->roster, relation);
    return true;
}

bool admit_no_rows(const Gate *gate, const Relation *relation)
{
    const Relation *first = oidmap_get(&gate->catalog, relation->oid);
    const json_t *entry = roster_entry(gate->roster, relation->oid);

    return rules_emptying(gate->rules, relation->schema, relation->name) ||
           rules_emptying(gate->rules, first->schema, first->name) ||
           rules_find(gate->rules, field_text(entry, "emptied"));
}

/* A publication sends no generated column unless it is asked to, and none that its list lacks. */
static bool is_sent(const json_t *column)
{
    return !json_object_get(json_object_get(column, KEY_PROPERTIES), "expression") &&
           !json_object_get(column, "unlisted");
}

void admit_family(const Settings *settings, const Gate *gate, const json_t *family)
{
    const json_t *root = json_array_get(family, 0);
    const char *schema = field_text(root, "schema");
    const char *table = field_text(root, "name");

    if (!field_is(root, "kind", "TABLE"))
        return;

    const json_t *entry = roster_entry(gate->roster, id_oid(field_text(root, "id")));
    for (size_t i = 1; i < json_array_size(family) && json_object_get(entry, "columns"); i++) {
        const json_t *part = json_array_get(family, i);
        const char *column = field_text(part, "name");
        const char *number = strrchr(field_text(part, "id"), '/');

        if (field_is(part, "kind", "COLUMN") && is_sent(part) && number &&
            !roster_verdict_by_number(entry, column, (uint32_t) strtoul(number + 1, NULL, 10)) &&
            !rules_admit_column(gate->rules, schema, table, column, false))
            refuse(settings, schema, table, column, false);
    }
}
