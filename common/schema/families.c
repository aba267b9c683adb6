#include "schema/families.h"

#include "base/mem.h"
#include "pg/query.h"
#include "rules/lineage.h"
#include "schema/description.h"

void lineage_read(Conn *source)
{
    if (!setting_given(source->settings, SET_FILTER))
        return;

    PGresult *result = query(
        source,
        "SELECT c.oid, nspname, relname, relispartition, inhparent FROM pg_class c"
        " JOIN pg_namespace n ON n.oid = relnamespace LEFT JOIN pg_inherits ON inhrelid = c.oid"
        " WHERE relkind = 'p' OR relkind IN ('r', 'f') AND (relhassubclass OR inhparent <> 0)"
        " ORDER BY c.oid, inhseqno",
        NO_PARAMS);
    Kin *kin = NULL;

    lineage_forget_parents();
    for (int row = 0; row < PQntuples(result); row++) {
        if (!kin || kin->oid != result_oid(result, row, 0))
            kin = lineage_note(result_oid(result, row, 0), PQgetvalue(result, row, 1),
                               PQgetvalue(result, row, 2), result_bool(result, row, 3));
        if (!PQgetisnull(result, row, 4))
            *APPEND(kin->parents, kin->parent_count) = result_oid(result, row, 4);
    }
    PQclear(result);
}

void lineage_learn(const json_t *message)
{
    const json_t *families = json_object_get(message, "families");

    for (size_t i = 0; i < json_array_size(families); i++) {
        const json_t *root = json_array_get(json_array_get(families, i), 0);
        const json_t *parents = json_object_get(root, "parents");

        if (!field_is(root, "kind", "TABLE"))
            continue;

        Kin *kin = lineage_note(id_oid(field_text(root, "id")), field_text(root, "schema"),
                                field_text(root, "name"), json_object_get(root, "above") != NULL);
        for (size_t k = 0; k < json_array_size(parents); k++) {
            const char *id = json_string_value(json_array_get(parents, k));

            *APPEND(kin->parents, kin->parent_count) = id ? id_oid(id) : 0;
        }
    }
}
