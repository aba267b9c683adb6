#include "table.h"

#include <stdlib.h>

#include "base/mem.h"

void problem_set(Problem *problem, char *message, const char *hint)
{
    free(problem->message);
    free(problem->hint);
    problem->misshapen = 0;
    problem->refusing = 0;
    problem->change = 0;
    problem->message = message;
    problem->hint = hint ? xstrdup(hint) : NULL;
}

Table *table_new(Relation *relation)
{
    Table *table = xcalloc(1, sizeof *table);

    table->relation = relation;
    table->label = xsprintf("%s.%s", relation->schema, relation->name);
    return table;
}

static void lax_free(LaxConstraint *lax)
{
    for (size_t i = 0; i < lax->clue_count; i++)
        free(lax->clues[i].comparison);
    free(lax->clues);
    free(lax->tail);
    free(lax->head);
    free(lax->breach);
}

static void statement_free(Statement *statement)
{
    free(statement->one.sql);
    free(statement->one.arguments);
    free(statement->many.sql);
    free(statement->many.arguments);
    free(statement->omitted);
    free(statement);
}

void table_forget_target(void *table)
{
    Table *owner = table;
    TargetTable *target = owner->target;

    if (!target)
        return;
    for (size_t i = 0; i < owner->relation->column_count; i++) {
        free(target->columns[i].name);
        free(target->columns[i].type);
        free(target->columns[i].exact_type);
        free(target->columns[i].equals);
    }
    for (size_t i = 0; i < target->lax_count; i++)
        lax_free(&target->lax[i]);
    for (size_t i = 0; i < target->statement_count; i++)
        statement_free(target->statements[i]);
    for (size_t i = 0; i < target->counter_count; i++)
        free(target->counters[i].form.sql);
    free(target->counters);
    buf_free(&target->other_columns);
    free(target->statements);
    free(target->lax);
    free(target->columns);
    free(target->fingerprint);
    free(target->witness.sql);
    free(target->family);
    free(target->rows);
    free(target->own);
    free(target->scan);
    free(target->name);
    free(target);
    owner->target = NULL;
}

void table_free(void *table)
{
    Table *doomed = table;

    if (!doomed)
        return;
    table_forget_target(doomed);
    relation_free(doomed->relation);
    free(doomed->label);
    free(doomed->shard);
    free(doomed);
}
