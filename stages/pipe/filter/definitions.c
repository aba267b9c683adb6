#include "definitions.h"

#include <stdlib.h>

#include "base/mem.h"
#include "base/pattern.h"
#include "named.h"
#include "pg/query.h"
#include "sieve.h"

typedef struct {
    const Rules *rules;
    const OidMap *sieves;
    Buf *out;
    Findings *refusals;
    Objects *objects;
    json_t *schemas;       /* those that a step of ours creates */
    OidMap new_ids;        /* uint32_t, for each step that is kept */
    OidMap target_schemas; /* the target's schema, for each step that creates a table */
    uint32_t last_id;

    Step step; /* the one in hand, as it came */
    Tokens sql;
} Editor;

/* Tokens `from` up to `to`. */
typedef struct {
    size_t from;
    size_t to;
} Span;

#define ACTION(action) (1U << (action))
#define DESTROYING                                                                                 \
    (ACTION(RULE_OMIT) | ACTION(RULE_NULL) | ACTION(RULE_CONSTANT) | ACTION(RULE_BLANK_PATHS))
#define ALTERING (DESTROYING | ACTION(RULE_HASH) | ACTION(RULE_FAKE))

static bool step_is(const Editor *e, const char *kind)
{
    return strcmp(e->step.kind, kind) == 0;
}

static const char *name_at(const Editor *e, size_t index)
{
    return e->sql.items[index].name;
}

static size_t next_reference(const Editor *e, size_t index)
{
    return objects_next(e->objects, &e->sql, index);
}

/* The rule for a column of the table that is referred to at token `table`. */
static const Rule *rule_at(const Editor *e, size_t table, const char *column)
{
    return rules_for_column(e->rules, name_at(e, table), name_at(e, table + 2), column);
}

/* The next token in the span that names a column of that table with one of `actions`, or its end.
 */
static size_t find_column(const Editor *e, size_t table, Span span, unsigned actions)
{
    for (size_t i = span.from; i < span.to; i++) {
        const Rule *rule =
            token_may_be_column(&e->sql, i, table) ? rule_at(e, table, name_at(e, i)) : NULL;

        if (rule && (actions & ACTION(rule->action)))
            return i;
    }
    return span.to;
}

static void put_step(Editor *e, Step step)
{
    step.id = ++e->last_id;
    step_put(e->out, &step);
}

/* If it exists already the step is passed over, as any other would be. */
static void put_schema(Editor *e, const char *name)
{
    Buf sql = {0};

    if (json_object_get(e->schemas, name))
        return;
    json_object_set_new_nocheck(e->schemas, name, json_true());
    buf_puts(&sql, "CREATE SCHEMA ");
    sql_put_name(&sql, name);
    put_step(e, (Step){.phase = PHASE_DEFINE,
                       .optional = true,
                       .kind = "SCHEMA",
                       .schema = "",
                       .name = name,
                       .sql = buf_str(&sql)});
    buf_free(&sql);
}

/* Moves on to the next column or constraint of CREATE TABLE. The first call takes an empty span. */
static bool next_element(const Editor *e, Span *element)
{
    const size_t before =
        element->to > 0 ? element->to : token_find(&e->sql, next_reference(e, 0), "(");
    size_t depth = 0;

    if (before >= token_find(&e->sql, next_reference(e, 0), ";") || token_is(&e->sql, before, ")"))
        return false;
    for (*element = (Span){before + 1, before + 1}; element->to < e->sql.count; element->to++) {
        const size_t i = element->to;

        if (depth == 0 && (token_is(&e->sql, i, ",") || token_is(&e->sql, i, ")")))
            return element->from < i && name_at(e, element->from);
        depth += token_is(&e->sql, i, "(") || token_is(&e->sql, i, "[");
        depth -= token_is(&e->sql, i, ")") || token_is(&e->sql, i, "]");
    }
    return false;
}

static bool keeps_element(Editor *e, Span element)
{
    const size_t table = next_reference(e, 0);
    const char *name = name_at(e, element.from);
    const Span rest = {element.from + 2, element.to};
    const size_t used = find_column(e, table, rest, ALTERING);
    const bool uses_omitted = find_column(e, table, rest, ACTION(RULE_OMIT)) < rest.to;
    const Sieve *sieve = oidmap_get(e->sieves, e->step.relation);

    if (token_is(&e->sql, element.from, "CONSTRAINT") || token_is(&e->sql, element.from, "NOT")) {
        if (used >= rest.to || !token_is(&e->sql, rest.from, "CHECK"))
            return !uses_omitted;
        log_warning("left out check \"%s\", which uses filtered column \"%s\"",
                    name_at(e, element.from + 1), name_at(e, used));
        return false;
    }

    const Rule *rule = rule_at(e, table, name);
    const bool computed = used < rest.to && token_find(&e->sql, rest.from, "GENERATED") < used;

    if (!rule && computed && sieve && relation_column(sieve->relation, name) >= 0)
        findings_add(e->refusals, GRADE_FAIL,
                     xsprintf("column \"%s\" of table \"%s.%s\" is computed from filtered column "
                              "\"%s\", and would give it away",
                              name, e->step.schema, e->step.name, name_at(e, used)),
                     xstrdup("Give it a rule too."));
    return !(rule && rule->action == RULE_OMIT) && !(computed && uses_omitted);
}

static const char *end_of(const Editor *e, size_t index)
{
    return e->sql.items[index].start + e->sql.items[index].len;
}

/* Appends the text up to `from`, and passes over that from there to `to`. */
static void cut(Buf *sql, const char **copied_to, const char *from, const char *to)
{
    buf_put(sql, *copied_to, (size_t) (from - *copied_to));
    *copied_to = to;
}

/* A table's step without a word of what is left out, newly allocated. */
static char *trim_table(Editor *e)
{
    const char *copied_to = e->step.sql;
    bool any_kept = false;
    Buf sql = {0};

    for (Span element = {0}; next_element(e, &element);) {
        const bool takes_next_comma = !any_kept && token_is(&e->sql, element.to, ",");

        if (keeps_element(e, element))
            any_kept = true;
        else
            cut(&sql, &copied_to, e->sql.items[element.from - any_kept].start,
                end_of(e, takes_next_comma ? element.to : element.to - 1));
    }

    /* Further statements set the columns' storage and the like. */
    for (size_t from = token_find(&e->sql, next_reference(e, 0), ";") + 1, to = 0;
         (to = token_find(&e->sql, from, ";")) < e->sql.count; from = to + 1) {
        const size_t table = next_reference(e, from);

        if (table < to && find_column(e, table, (Span){from, to}, ACTION(RULE_OMIT)) < to)
            cut(&sql, &copied_to, e->sql.items[from].start, end_of(e, to));
    }
    buf_puts(&sql, copied_to);
    return buf_str(&sql);
}

/* Each step belongs to the table's, and so never runs on a table that the target had before. */
static void relax_nulled_columns(Editor *e, const Step *table)
{
    char *table_name = sql_table_name(table->schema, table->name);

    for (Span element = {0}; next_element(e, &element);) {
        const char *name = name_at(e, element.from);
        const Rule *rule = rule_at(e, next_reference(e, 0), name);
        Step step = *table;
        Buf sql = {0};

        if (!rule || rule->action != RULE_NULL || token_is(&e->sql, element.from, "CONSTRAINT") ||
            token_is(&e->sql, element.from, "NOT"))
            continue;
        buf_printf(&sql, "ALTER TABLE %s ALTER COLUMN ", table_name);
        sql_put_name(&sql, name);
        buf_puts(&sql, " DROP NOT NULL");
        step.parent = table->id;
        step.kind = "the filtered form of";
        step.sql = buf_str(&sql);
        put_step(e, step);
        buf_free(&sql);
    }
    free(table_name);
}

static size_t count_hashed(const Editor *e, size_t table, Span span)
{
    size_t count = 0;

    for (; (span.from = find_column(e, table, span, ACTION(RULE_HASH))) < span.to; span.from++)
        count++;
    return count;
}

/* ALTER TABLE s.t ADD CONSTRAINT c FOREIGN KEY (...) REFERENCES s.u(...) */
static void check_foreign_key(Editor *e)
{
    const size_t references = token_find(&e->sql, 0, "REFERENCES");
    const size_t other = next_reference(e, references);
    const Span own = {token_find(&e->sql, 0, "("), references};

    if (other < e->sql.count &&
        count_hashed(e, next_reference(e, 0), own) !=
            count_hashed(e, other, (Span){other, token_find(&e->sql, other, ")")}))
        findings_add(
            e->refusals, GRADE_FAIL,
            xsprintf("foreign key \"%s\" joins a hashed column to one that is not", e->step.name),
            xstrdup("Hash both of them."));
}

/* ALTER TABLE ONLY s.root ATTACH PARTITION s.part */
static void check_partition(Editor *e)
{
    const size_t root = next_reference(e, 0);
    const size_t part = next_reference(e, root + 1);
    const Rules *rules = e->rules;

    for (size_t i = 0; i < rules->count && part < e->sql.count; i++) {
        const Rule *rule = &rules->items[i];
        char *column = rule->column && rule_hides(rule) ? pattern_only_match(rule->column) : NULL;
        const bool is_lone =
            column && rule_at(e, part, column) == rule && !rule_at(e, root, column);

        free(column);
        if (is_lone && (rule->action == RULE_OMIT || oidmap_get(e->sieves, e->step.relation)))
            findings_add(e->refusals, GRADE_FAIL,
                         xsprintf("rule \"%s\" covers only one of table \"%s\" and its partition "
                                  "\"%s\"",
                                  rule->text, name_at(e, root + 2), name_at(e, part + 2)),
                         xstrdup("Name the partitioned table, which covers all its partitions."));
    }
}

/* What may not have been done to a column that this step uses. */
static unsigned intolerable_actions(const Editor *e)
{
    if (step_is(e, "TABLE") || step_is(e, "TABLE ATTACH"))
        return 0;
    if (step_is(e, "CHECK CONSTRAINT"))
        return ALTERING;
    if (step_is(e, "CONSTRAINT") || step_is(e, "FK CONSTRAINT") ||
        (step_is(e, "INDEX") && token_find(&e->sql, 0, "UNIQUE") < e->sql.count))
        return DESTROYING;
    return ACTION(RULE_OMIT);
}

/* The name of a filtered object or column that the step cannot do without, or NULL. */
static const char *find_missing(const Editor *e)
{
    const Span whole = {0, e->sql.count};

    for (size_t table = 0; (table = next_reference(e, table)) < whole.to; table++) {
        if (objects_at(e->objects, &e->sql, table) == OBJECT_GONE)
            return name_at(e, table + 2);

        const size_t column = find_column(e, table, whole, intolerable_actions(e));
        if (column < whole.to)
            return name_at(e, column);
    }
    return NULL;
}

static bool is_kept(Editor *e)
{
    const Step *step = &e->step;

    if ((step->parent && !oidmap_get(&e->new_ids, step->parent)) ||
        (step_is(e, "TABLE") && rules_omit_table(e->rules, step->schema, step->name)))
        return false;

    const char *missing = find_missing(e);
    if (missing && step_is(e, "TABLE"))
        findings_add(e->refusals, GRADE_FAIL,
                     xsprintf("table \"%s.%s\" cannot be created without \"%s\", which is left out",
                              step->schema, step->name, missing),
                     xstrdup("Keep both or neither, or create the tables on the target yourself."));
    else if (missing && !step->optional)
        log_warning("left out %s \"%s.%s\", which uses filtered \"%s\"", step->kind, step->schema,
                    step->name, missing);
    return !missing;
}

/* A table takes its sequences and indexes with it to another schema. */
static const char *target_schema_of(const Editor *e)
{
    const bool follows = step_is(e, "SEQUENCE") || step_is(e, "INDEX") || step_is(e, "CONSTRAINT");
    return follows ? oidmap_get(&e->target_schemas, e->step.parent) : NULL;
}

static void put_renamed(Editor *e)
{
    const Landing landing = rules_landing(e->rules, e->step.schema, e->step.name);
    const uint32_t *parent = oidmap_get(&e->new_ids, e->step.parent);
    const size_t target_schema = token_find(&e->sql, 0, "SCHEMA") + 1;
    uint32_t *id = xcalloc(1, sizeof *id);
    char *sql = objects_rename(e->rules, e->objects, &e->step, &e->sql);
    Step step = e->step;

    if (*step.schema && landing.schema != step.schema)
        put_schema(e, landing.schema);
    if (step_is(e, "EXTENSION") && target_schema < e->sql.count && name_at(e, target_schema) &&
        rules_landing(e->rules, name_at(e, target_schema), NULL).schema !=
            name_at(e, target_schema))
        put_schema(e, name_at(e, target_schema));

    step.parent = parent ? *parent : 0;
    step.schema = landing.schema;
    step.name = landing.table;
    step.sql = sql;
    put_step(e, step);
    *id = step.id = e->last_id;
    free(oidmap_put(&e->new_ids, e->step.id, id));
    if (step_is(e, "TABLE")) {
        free(oidmap_put(&e->target_schemas, e->step.id, xstrdup(landing.schema)));
        relax_nulled_columns(e, &step);
    }
    free(sql);
}

void schema_filter_steps(const Rules *rules, Bytes unit, const OidMap *sieves, Buf *out,
                         Findings *refusals)
{
    Editor e = {.rules = rules,
                .sieves = sieves,
                .out = out,
                .refusals = refusals,
                .objects = json_object(),
                .schemas = json_object()};

    for (Frame frame; frame_next(&unit, &frame);) {
        if (frame.kind != FRAME_STEP)
            continue;
        e.step = step_parse(&frame);
        e.sql = tokens_read(e.step.sql);

        const bool kept = is_kept(&e);
        objects_record(e.objects, &e.step, &e.sql, kept ? OBJECT_KEPT : OBJECT_GONE,
                       target_schema_of(&e));
        if (kept && step_is(&e, "FK CONSTRAINT"))
            check_foreign_key(&e);
        if (kept && step_is(&e, "TABLE ATTACH"))
            check_partition(&e);

        char *trimmed = kept && step_is(&e, "TABLE") ? trim_table(&e) : NULL;
        if (trimmed) {
            tokens_free(&e.sql);
            e.sql = tokens_read(e.step.sql = trimmed);
        }
        if (kept)
            put_renamed(&e);
        tokens_free(&e.sql);
        free(trimmed);
    }
    oidmap_clear(&e.new_ids, free);
    oidmap_clear(&e.target_schemas, free);
    json_decref(e.schemas);
    json_decref(e.objects);
}
