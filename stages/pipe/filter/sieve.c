#include "sieve.h"

#include <stdlib.h>

#include "base/mem.h"

static void describe(const Rules *rules, Sieve *sieve, const Relation *vetted)
{
    const Relation *relation = sieve->relation;
    const Landing known = rules_landing(rules, vetted->schema, vetted->name);
    const bool renamed = known.schema != vetted->schema || known.table != vetted->name;
    const Landing landing =
        renamed ? known : rules_landing(rules, relation->schema, relation->name);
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

Sieve *sieve_new(const Settings *settings, Relation *relation, Gate *gate)
{
    static const Rule *of_columns[MAX_COLUMNS];
    Sieve *sieve = xcalloc(1, sizeof *sieve);

    *sieve = (Sieve){
        .relation = relation,
        .masks = xcalloc(relation->column_count, sizeof(Mask)),
        .omitted = !admit_table(settings, gate, relation, of_columns),
        .untouched = true,
    };
    if (sieve->omitted)
        return sieve;

    sieve->emptied = admit_no_rows(gate, relation);
    for (size_t i = 0; i < relation->column_count; i++) {
        sieve->masks[i] = mask_for(of_columns[i], relation, &relation->columns[i]);
        sieve->untouched &= !of_columns[i];
    }
    describe(gate->rules, sieve, oidmap_get(&gate->catalog, relation->oid));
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
