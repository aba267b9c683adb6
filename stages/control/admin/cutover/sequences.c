/* A sequence that the target has used only ever moves forward, so a second cutover is harmless. */
#include "carry.h"

#include <stdlib.h>

#include "base/mem.h"
#include "job/counters.h"
#include "rules/rules.h"
#include "store/sequences.h"

static const char list_sql[] = "SELECT c.oid, c.oid::regclass::text,"
                               "  CASE WHEN NOT has_sequence_privilege(c.oid, 'SELECT') THEN"
                               "   format('GRANT SELECT ON SEQUENCE %s TO %I', c.oid::regclass, "
                               "current_user) END" SQL_FROM_SEQUENCES;

static const char names_sql[] = "SELECT " SQL_SEQUENCE_NAMES " WHERE s.oid = $1::regclass";

/* The one that the same column owns, whatever its name there; or else the one of the same name. */
static char *find_counterpart(Conn *target, Conn *source, const char *name)
{
    PGresult *names = query(source, names_sql, PARAMS(name));
    const bool owned = !PQgetisnull(names, 0, 4);
    const Landing landing =
        rules_landing(rules_of(target->settings), PQgetvalue(names, 0, 0), NULL);
    const Landing table =
        rules_landing(rules_of(target->settings), PQgetvalue(names, 0, 2), PQgetvalue(names, 0, 3));
    char *owner = owned ? sql_table_name(table.schema, table.table) : NULL;
    char *namesake = sql_table_name(landing.schema, PQgetvalue(names, 0, 1));
    char *found = query_text(
        target,
        "SELECT coalesce((SELECT pg_get_serial_sequence($1, $2) FROM pg_attribute"
        "   WHERE attrelid = to_regclass($1) AND attname = $2::text AND NOT attisdropped),"
        "  (SELECT seqrelid::regclass::text FROM pg_sequence WHERE seqrelid = to_regclass($3)))",
        PARAMS(owner, PQgetvalue(names, 0, 4), namesake));

    free(namesake);
    free(owner);
    PQclear(names);
    return found;
}

static bool carry(Cutover *cutover, Conn *frozen, const Item *item)
{
    char *counterpart = find_counterpart(cutover->target, frozen, item->name);

    if (!counterpart) {
        findings_add(
            &cutover->findings, cutover->scope.whole ? GRADE_FAIL : GRADE_WARN,
            xsprintf("sequence %s does not exist on the target", item->name),
            xsprintf("Run CREATE SEQUENCE %s there, with the source's options.", item->name));
        return false;
    }

    char *read = xsprintf("SELECT last_value, is_called FROM %s", item->name);
    char *set =
        xsprintf("SELECT setval(seqrelid, $2, $3) FROM %s, pg_sequence"
                 " WHERE seqrelid = $1::regclass AND (last_value, is_called) <> ($2, $3)"
                 "  AND (NOT is_called AND last_value = seqstart"
                 "   OR is_called AND last_value = ANY ($4) OR (0, is_called)"
                 "   < (sign(seqincrement::numeric) * ($2::int8::numeric - last_value), $3))",
                 counterpart);
    PGresult *state = query(frozen, read, NO_PARAMS);
    char *given = sequences_take_given(cutover->target, counterpart);
    const bool moved =
        query_run(cutover->target, set,
                  PARAMS(counterpart, PQgetvalue(state, 0, 0), PQgetvalue(state, 0, 1), given)) > 0;

    PQclear(state);
    free(given);
    free(set);
    free(read);
    free(counterpart);
    return moved;
}

const CarriedKind sequences = {
    .topic = TOPIC_SEQUENCES,
    .noun = "sequence",
    .verb = "set",
    .list_sql = list_sql,
    .digest_sql = "coalesce(pg_sequence_last_value(m.oid)::text, '')",
    .carry = carry,
};
