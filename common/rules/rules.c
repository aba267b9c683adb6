#include "rules/rules.h"

#include <stdlib.h>

#include "base/jsonfile.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/pattern.h"
#include "rules/digest.h"
#include "rules/lineage.h"
#include "rules/spec.h"

enum {
    LONGEST_NAME = 63
};

#define HINT_OMIT "Write it as \"omit\": [\"schema.table\", \"schema.table.column\"]."
#define HINT_KEEP "Write it as \"keep\": [\"schema.table\", \"schema.table.column\"]."
#define HINT_LATER "Write it as \"later\": [\"schema.table\", \"schema.table.column\"]."
#define HINT_RENAME                                                                                \
    "Write it as \"rename\": {\"schema\": \"other\", \"schema.table\": \"other\"}, without "       \
    "wildcards."
#define HINT_MASK                                                                                  \
    "Write it as \"mask\": {\"schema.table.column\": MASK}, where MASK is \"null\", \"hash\", "    \
    "{\"constant\": \"text\"}, \"email\", \"name\", \"first_name\", \"last_name\", \"phone\", "    \
    "\"address\", \"text\", \"scramble\", {\"date_shift\": DAYS} or {\"json\": {\"key.key\": "     \
    "MASK}}."
#define HINT_EMPTY "Write it as \"empty\": [\"schema.table\"]."
#define HINT_SUBSET "Write it as \"subset\": {\"schema.table\": \"SQL condition\"}."
#define HINT_REFERENCE                                                                             \
    "Write it as \"references\": {\"schema.child.column\": \"schema.parent.column\", "             \
    "\"schema.child(a, b)\": \"schema.parent(x, y)\"}."

_Noreturn static void reject(const Rules *rules, const char *text, const char *reason,
                             const char *hint)
{
    die_hint(PGS_EXIT_USAGE, hint, "invalid rule \"%s\" in \"%s\": %s", text, rules->path, reason);
}

/* Reads the names between dots as patterns. Returns how many there are, or 0 if it cannot. */
static size_t split_name(const char *text, char *parts[SCOPE_COLUMN])
{
    text += strspn(text, " \t");
    for (size_t count = 0; count < SCOPE_COLUMN; text++) {
        Buf like = {0};

        text = pattern_read_name(text, &like);
        parts[count++] = buf_str(&like);
        if (!text || *text != '.')
            return text && text[strspn(text, " \t")] == '\0' ? count : 0;
    }
    return 0;
}

static bool is_plain(const char *like)
{
    char *name = like ? pattern_only_match(like) : NULL;
    const bool plain = name || !like;

    free(name);
    return plain;
}

static Rule *add_rule(Rules *rules, RuleAction action, const char *text, RuleScope widest,
                      RuleScope narrowest, const char *hint)
{
    char *parts[SCOPE_COLUMN] = {0};
    const size_t count = split_name(text, parts);

    if (count == 0)
        reject(rules, text, "it is not a name; unusual names need double quotes", hint);
    if (count < widest || count > narrowest)
        reject(rules, text,
               count < widest ? "the name has too few parts" : "the name has too many parts", hint);

    Rule *rule = APPEND(rules->items, rules->count);
    *rule = (Rule){.action = action,
                   .scope = (RuleScope) count,
                   .text = xstrdup(text),
                   .schema = parts[0],
                   .table = parts[1],
                   .column = parts[2],
                   .is_exact = is_plain(parts[0]) && is_plain(parts[1]) && is_plain(parts[2])};
    if (action != RULE_KEEP && !is_plain(rule->column))
        reject(rules, text, "a column's name can have wildcards only under \"keep\"",
               "Give each column a rule.");
    return rule;
}

/* Takes the pattern, which may be NULL. */
static char *new_name(const Rules *rules, const Rule *rule, char *like)
{
    char *name = like ? pattern_only_match(like) : NULL;

    if (like && (!name || strlen(name) > LONGEST_NAME))
        reject(rules, rule->text, name ? "the new name is too long" : "the new name has a wildcard",
               "Give a plain name of up to 63 bytes.");
    free(like);
    return name;
}

static void read_rename(Rules *rules, const char *text, json_t *value)
{
    Rule *rule = add_rule(rules, RULE_RENAME, text, SCOPE_SCHEMA, SCOPE_TABLE, HINT_RENAME);
    char *parts[SCOPE_COLUMN] = {0};
    const size_t count = json_is_string(value) ? split_name(json_string_value(value), parts) : 0;
    const bool moves = count == rule->scope;

    if (count == 0 || count > rule->scope)
        reject(rules, text, "it has no valid new name", HINT_RENAME);
    rule->new_schema = new_name(rules, rule, moves ? parts[0] : NULL);
    rule->new_table = new_name(rules, rule, moves ? parts[1] : parts[0]);
    if (moves &&
        (strcmp(rule->new_schema, STATE_SCHEMA) == 0 || strncmp(rule->new_schema, "pg_", 3) == 0))
        reject(rules, text, "that schema is reserved", "Choose another name.");
    if (!rule->is_exact)
        reject(rules, text, "only one name can be renamed at a time", HINT_RENAME);
}

static void read_mask(Rules *rules, const char *text, json_t *value)
{
    Rule *rule = add_rule(rules, RULE_CONSTANT, text, SCOPE_COLUMN, SCOPE_COLUMN, HINT_MASK);
    const char *fault = spec_read_mask(rule, value);

    if (fault)
        reject(rules, text, fault, HINT_MASK);
}

static void read_subset(Rules *rules, const char *text, json_t *value)
{
    Rule *rule = add_rule(rules, RULE_SUBSET, text, SCOPE_TABLE, SCOPE_TABLE, HINT_SUBSET);

    if (json_string_length(value) == 0)
        reject(rules, text, "it has no condition", HINT_SUBSET);
    rule->constant = xstrdup(json_string_value(value));
    rules->has_subset = true;
}

/* Its names are checked when a subset is worked out. Until then it is about any table. */
static void read_reference(Rules *rules, const char *text, json_t *value)
{
    Rule *rule = add_rule(rules, RULE_REFERENCE, "*.*", SCOPE_TABLE, SCOPE_TABLE, HINT_REFERENCE);
    const char *to = json_is_string(value) ? json_string_value(value) : "";
    const char *fault = spec_read_key(&rule->from, text);

    if (fault || (fault = spec_read_key(&rule->to, to)))
        reject(rules, text, fault, HINT_REFERENCE);
    if (rule->from.column_count != rule->to.column_count)
        reject(rules, text, "its two sides differ in their number of columns", HINT_REFERENCE);
    rule->constant = xsprintf("%s\": \"%s", text, to);
}

static void read_list(Rules *rules, const char *section, const json_t *list, RuleAction action,
                      const char *hint)
{
    if (!json_is_array(list))
        reject(rules, section, "it is not a list", hint);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *text = json_string_value(json_array_get(list, i));

        if (!text)
            reject(rules, section, "it holds something other than names", hint);
        add_rule(rules, action, text, SCOPE_TABLE,
                 action == RULE_EMPTY ? SCOPE_TABLE : SCOPE_COLUMN, hint);
    }
}

static void read_pairs(Rules *rules, const char *section, json_t *pairs,
                       void (*read_rule)(Rules *, const char *, json_t *), const char *hint)
{
    const char *text = NULL;
    json_t *value = NULL;

    if (!json_is_object(pairs))
        reject(rules, section, "it is not an object", hint);
    json_object_foreach(pairs, text, value) read_rule(rules, text, value);
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* Jobs store these ids. */
static void identify(Rule *rule)
{
    static const char *const actions[] = {
        [RULE_OMIT] = "omit",         [RULE_RENAME] = "rename", [RULE_NULL] = "null",
        [RULE_CONSTANT] = "constant", [RULE_HASH] = "hash",     [RULE_KEEP] = "keep",
        [RULE_LATER] = "later",       [RULE_FAKE] = "fake",     [RULE_BLANK_PATHS] = "paths",
        [RULE_EMPTY] = "empty",       [RULE_SUBSET] = "subset", [RULE_REFERENCE] = "reference"};
    char *effect = xsprintf("%s\n%s\n%s\n%s", actions[rule->action], or_empty(rule->constant),
                            or_empty(rule->new_schema), or_empty(rule->new_table));
    char *name =
        xsprintf("%s\n%s\n%s", rule->schema, or_empty(rule->table), or_empty(rule->column));

    rule->id = xsprintf("%s/%s", digest_of(effect).text, digest_of(name).text);
    free(name);
    free(effect);
}

static void *read_file(const char *path)
{
    Rules *rules = xcalloc(1, sizeof *rules);
    json_t *root = jsonfile_read_object(path, "rule file");
    const char *section = NULL;
    json_t *value = NULL;

    rules->path = xstrdup(path);
    json_object_foreach(root, section, value)
    {
        if (strcmp(section, "omit") == 0)
            read_list(rules, section, value, RULE_OMIT, HINT_OMIT);
        else if (strcmp(section, "keep") == 0)
            read_list(rules, section, value, RULE_KEEP, HINT_KEEP);
        else if (strcmp(section, "later") == 0)
            read_list(rules, section, value, RULE_LATER, HINT_LATER);
        else if (strcmp(section, "rename") == 0)
            read_pairs(rules, section, value, read_rename, HINT_RENAME);
        else if (strcmp(section, "mask") == 0)
            read_pairs(rules, section, value, read_mask, HINT_MASK);
        else if (strcmp(section, "empty") == 0)
            read_list(rules, section, value, RULE_EMPTY, HINT_EMPTY);
        else if (strcmp(section, "subset") == 0)
            read_pairs(rules, section, value, read_subset, HINT_SUBSET);
        else if (strcmp(section, "references") == 0)
            read_pairs(rules, section, value, read_reference, HINT_REFERENCE);
        else
            reject(rules, section, "there is no such kind of rule",
                   "The file's keys are \"omit\", \"rename\", \"mask\", \"keep\", \"later\", "
                   "\"empty\", \"subset\" and \"references\".");
    }
    json_decref(root);
    if (rules->count == 0)
        die_hint(PGS_EXIT_USAGE, "Add one, or leave out --filter.", "rule file \"%s\" has no rule",
                 path);
    for (Rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        identify(rule);
        rules->hide_columns |= rule->column && rule_hides(rule);
    }
    return rules;
}

void rules_refuse_subset(const Rules *rules)
{
    die_hint(PGS_EXIT_USAGE,
             "Changes cannot be kept to a subset. Give this command a filter without one.",
             "the subset in \"%s\" is only for \"pgs clone\"", rules->path);
}

const Rules *rules_of(const Settings *settings)
{
    static const Rules none;
    const Rules *rules = setting_parsed(settings, SET_FILTER, read_file);

    if (rules && rules->has_subset && !setting_is_on(settings, SET_CLONE))
        rules_refuse_subset(rules);
    return rules ? rules : &none;
}

const Rule *rules_find(const Rules *rules, const char *id)
{
    for (size_t i = 0; i < rules->count && id; i++) {
        if (strcmp(rules->items[i].id, id) == 0)
            return &rules->items[i];
    }
    return NULL;
}

bool rule_hides(const Rule *rule)
{
    return rule->action == RULE_OMIT || rule->action == RULE_NULL ||
           rule->action == RULE_CONSTANT || rule->action == RULE_HASH || rule->fake;
}

uint32_t rule_repeating_fakes(const Rule *rule)
{
    uint32_t fakes = (uint32_t) fake_repeats(rule->fake) << rule->fake;

    for (size_t i = 0; i < rule->step_count; i++) {
        const Rule *mask = rule->steps[i].mask;

        fakes |= mask ? (uint32_t) fake_repeats(mask->fake) << mask->fake : 0;
    }
    return fakes;
}

uint32_t rules_make_unique(const Rules *rules, uint32_t fakes)
{
    uint32_t all = 0;

    for (Rule *rule = rules->items; rule < rules->items + rules->count; rule++)
        all |= rule->unique |= rule_repeating_fakes(rule) & fakes;
    return all;
}

bool rule_has_effect_of(const Rule *rule, const char *id)
{
    if (!rule || !*id)
        return !rule && !*id;
    return strcmp(id, SOME_RULE) == 0 || strncmp(rule->id, id, strcspn(rule->id, "/")) == 0;
}

static bool names(const Rule *rule, const char *schema, const char *table)
{
    return pattern_matches(rule->schema, schema) &&
           (!rule->table || (table && pattern_matches(rule->table, table)));
}

bool rule_reaches(const Rule *rule, const char *schema, const char *table)
{
    bool reaches = names(rule, schema, table);

    if (reaches || rule->action == RULE_RENAME)
        return reaches;

    const Ancestors above = lineage_above(schema, table);
    for (size_t i = 0; i < above.count && !reaches; i++)
        reaches = names(rule, above.items[i]->schema, above.items[i]->name);
    free((void *) above.items);
    return reaches;
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool agree(const Rule *a, const Rule *b)
{
    return a->action == b->action && same_text(a->constant, b->constant) &&
           same_text(a->new_schema, b->new_schema) && same_text(a->new_table, b->new_table);
}

static bool is_rename(const Rule *rule)
{
    return rule->action == RULE_RENAME;
}

static bool is_keep(const Rule *rule)
{
    return rule->action == RULE_KEEP;
}

static bool is_empty(const Rule *rule)
{
    return rule->action == RULE_EMPTY;
}

/* A rule that keeps by a wildcard gives way to one that hides. */
static bool is_firm(const Rule *rule)
{
    return rule_hides(rule) || (is_keep(rule) && rule->is_exact);
}

/* Among those of one kind no rule takes precedence, so their order in the file means nothing. */
static const Rule *find(const Rules *rules, RuleScope scope, bool (*is_of_kind)(const Rule *),
                        const char *schema, const char *table, const char *column)
{
    const Rule *found = NULL;

    for (size_t i = 0; i < rules->count; i++) {
        const Rule *rule = &rules->items[i];

        if (rule->scope != scope || !is_of_kind(rule) ||
            (column && !pattern_matches(rule->column, column)) ||
            !rule_reaches(rule, schema, table))
            continue;
        if (found && !agree(found, rule))
            die_hint(PGS_EXIT_USAGE, "Narrow or remove one of them.",
                     "rules \"%s\" and \"%s\" contradict each other", found->text, rule->text);
        found = rule;
    }
    return found;
}

const Rule *rules_for_table(const Rules *rules, const char *schema, const char *table)
{
    return find(rules, SCOPE_TABLE, rule_hides, schema, table, NULL);
}

bool rules_omit_table(const Rules *rules, const char *schema, const char *table)
{
    return rules_for_table(rules, schema, table) != NULL;
}

const Rule *rules_emptying(const Rules *rules, const char *schema, const char *table)
{
    return find(rules, SCOPE_TABLE, is_empty, schema, table, NULL);
}

const Rule *rules_for_column(const Rules *rules, const char *schema, const char *table,
                             const char *column)
{
    const Rule *rule = find(rules, SCOPE_COLUMN, is_firm, schema, table, column);
    return rule && rule_hides(rule) ? rule : NULL;
}

bool rules_name_table(const Rules *rules, const char *schema, const char *table)
{
    return rules_omit_table(rules, schema, table) || rules_emptying(rules, schema, table) ||
           find(rules, SCOPE_TABLE, is_firm, schema, table, NULL);
}

bool rules_name_column(const Rules *rules, const char *schema, const char *table,
                       const char *column)
{
    return find(rules, SCOPE_COLUMN, is_firm, schema, table, column) != NULL;
}

bool rules_admit_column(const Rules *rules, const char *schema, const char *table,
                        const char *column, bool table_is_new)
{
    return !rules->hide_columns || rules_emptying(rules, schema, table) ||
           rules_for_column(rules, schema, table, column) ||
           find(rules, SCOPE_COLUMN, is_keep, schema, table, column) ||
           (table_is_new && find(rules, SCOPE_TABLE, is_keep, schema, table, NULL));
}

Landing rules_landing(const Rules *rules, const char *schema, const char *table)
{
    const Rule *of_schema = find(rules, SCOPE_SCHEMA, is_rename, schema, NULL, NULL);
    const Rule *of_table = find(rules, SCOPE_TABLE, is_rename, schema, table, NULL);
    const Rule *mover = of_table && of_table->new_schema ? of_table : of_schema;

    return (Landing){mover ? mover->new_schema : schema, of_table ? of_table->new_table : table};
}

Relation *rules_landed_relation(const Rules *rules, const Relation *relation)
{
    if (rules_omit_table(rules, relation->schema, relation->name))
        return NULL;

    const Landing landing = rules_landing(rules, relation->schema, relation->name);
    Relation *landed = xcalloc(1, sizeof *landed);

    *landed = (Relation){.oid = relation->oid,
                         .schema = xstrdup(landing.schema),
                         .name = xstrdup(landing.table),
                         .identity = relation->identity,
                         .binary = relation->binary};
    for (size_t i = 0; i < relation->column_count; i++) {
        Column column = relation->columns[i];
        const Rule *rule = rules_for_column(rules, relation->schema, relation->name, column.name);

        if (rule && rule->action == RULE_OMIT)
            continue;
        column.name = xstrdup(column.name);
        column.type_schema = xstrdup(column.type_schema);
        column.type_name = xstrdup(column.type_name);
        *APPEND(landed->columns, landed->column_count) = column;
    }
    return landed;
}
