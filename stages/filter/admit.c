#include "admit.h"

#include "filter/ruled.h"
#include "filter/vet.h"
#include "settings.h"

static bool is_covered(const Sieve *sieve, const Relation *vetted, size_t index)
{
    const Relation *relation = sieve->relation;
    const char *name = relation->columns[index].name;

    return sieve->masks[index].rule || rules_cover_column(relation->schema, relation->name, name) ||
           rules_cover_column(vetted->schema, vetted->name, name);
}

static bool has_masks(const Relation *relation)
{
    for (size_t i = 0; i < relation->column_count; i++) {
        if (rules_for_column(relation->schema, relation->name, relation->columns[i].name))
            return true;
    }
    return false;
}

/* Unless a look has told them apart, a renamed column is taken for a new one. */
static bool is_new(const Sieve *sieve, size_t index, const Sieve *previous, const Relation *vetted)
{
    const Relation *earlier = previous ? previous->relation : vetted;

    if (setting_given(SET_LOOK))
        return previous && index >= earlier->column_count;
    return relation_column(earlier, sieve->relation->columns[index].name) < 0;
}

void admit_columns(const Sieve *sieve, const Sieve *previous, const Relation *vetted,
                   const Evidence *evidence)
{
    const Relation *relation = sieve->relation;
    const bool strict = setting_is_on(SET_STRICT) &&
                        (rules_count_covered(relation) > 0 || rules_count_covered(vetted) > 0);
    const bool doubted = ruled_doubts(evidence->look, relation->oid, evidence->commit_lsn);
    const bool masked = previous ? !previous->untouched : has_masks(vetted);

    for (size_t i = 0; i < relation->column_count && !sieve->omitted; i++) {
        const char *name = relation->columns[i].name;

        if (is_covered(sieve, vetted, i))
            continue;
        if (masked && !doubted && is_new(sieve, i, previous, vetted))
            vet_refuse_new_column(relation->schema, relation->name, name);
        if (strict || (doubted && relation_column(vetted, name) < 0))
            vet_refuse_unnamed_column(relation->schema, relation->name, name);
    }
}
