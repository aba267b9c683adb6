#include "sieve.h"

#include <stdlib.h>

#include "mem.h"

static const Rule *rule_by_name(const Relation *relation, const Relation *vetted,
                                const char *column)
{
    const Rule *rule = rules_for_column(vetted->schema, vetted->name, column);
    return rule ? rule : rules_for_column(relation->schema, relation->name, column);
}

/* A column with a rule has gone and an unknown one has come, and the two may be one. */
static const Rule *inherited_rule(const Relation *relation, const Relation *vetted, size_t index)
{
    const Column *column = &relation->columns[index];
    const Rule *gone = NULL;

    for (size_t i = 0; i < vetted->column_count; i++) {
        const char *name = vetted->columns[i].name;
        const Rule *rule = rules_for_column(vetted->schema, vetted->name, name);

        if (!rule || relation_column(relation, name) >= 0)
            continue;
        if (i == index) {
            log_warning("column \"%s\" of table \"%s.%s\" stands in the place of \"%s\", and takes "
                        "its rule",
                        column->name, relation->schema, relation->name, name);
            return rule;
        }
        gone = rule;
    }

    const bool replaces_plain = index < vetted->column_count &&
                                vetted->column_count == relation->column_count &&
                                relation_column(relation, vetted->columns[index].name) < 0;
    if (gone && !replaces_plain)
        die_hint(PGS_EXIT_USAGE, "Bring the rules up to date, and run again.",
                 "column \"%s\" of table \"%s.%s\" is new to the filter, and may be what rule "
                 "\"%s\" was for",
                 column->name, relation->schema, relation->name, gone->text);
    return NULL;
}

static void describe(Sieve *sieve, const Relation *vetted)
{
    const Relation *relation = sieve->relation;
    const Landing known = rules_landing(vetted->schema, vetted->name);
    const bool renamed = known.schema != vetted->schema || known.table != vetted->name;
    const Landing landing = renamed ? known : rules_landing(relation->schema, relation->name);
    Relation landed = *relation;

    landed.schema = xstrdup(landing.schema);
    landed.name = xstrdup(known.table != vetted->name || !renamed ? landing.table : relation->name);
    landed.columns = NULL;
    landed.column_count = 0;
    for (size_t i = 0; i < relation->column_count; i++) {
        if (!sieve->masks[i].rule || sieve->masks[i].rule->action != RULE_OMIT)
            *APPEND(landed.columns, landed.column_count) = relation->columns[i];
    }
    relation_put(&sieve->description, &landed);
    free(landed.columns);
    free(landed.name);
    free(landed.schema);
}

Sieve *sieve_new(Relation *relation, const Relation *vetted)
{
    Sieve *sieve = xcalloc(1, sizeof *sieve);

    *sieve = (Sieve){
        .relation = relation,
        .masks = xcalloc(relation->column_count, sizeof(Mask)),
        .omitted = rules_omit_table(relation->schema, relation->name) ||
                   rules_omit_table(vetted->schema, vetted->name),
        .untouched = true,
    };
    if (sieve->omitted)
        return sieve;

    for (size_t i = 0; i < relation->column_count; i++) {
        const Column *column = &relation->columns[i];
        const Rule *rule = rule_by_name(relation, vetted, column->name);

        if (!rule && relation_column(vetted, column->name) < 0)
            rule = inherited_rule(relation, vetted, i);
        sieve->masks[i] = mask_for(rule, relation, column);
        sieve->untouched &= !rule;
    }
    describe(sieve, vetted);
    return sieve;
}

void sieve_free(void *sieve)
{
    Sieve *doomed = sieve;

    if (!doomed)
        return;
    relation_free(doomed->relation);
    buf_free(&doomed->description);
    free(doomed->masks);
    free(doomed);
}

void sieve_tuples(const Sieve *sieve, Bytes tuples, Buf *out)
{
    static Value values[MAX_COLUMNS];
    const size_t count = sieve->relation->column_count;

    for (Cursor rows = cursor_over(tuples); rows.left > 0;) {
        const size_t count_at = out->len;
        size_t kept = 0;

        tuple_read(&rows, values, count);
        buf_put_u16(out, 0);
        for (size_t i = 0; i < count; i++) {
            const Mask mask = sieve->masks[i];

            if (!mask.rule || mask.rule->action != RULE_OMIT) {
                mask_put(out, mask, values[i]);
                kept++;
            }
        }
        out->data[count_at] = (uint8_t) (kept >> 8);
        out->data[count_at + 1] = (uint8_t) kept;
    }
}
