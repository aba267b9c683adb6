#include "source/stamps.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/query.h"
#include "schema/sql.h"
#include "source/publication.h"

char *stamps_read(Conn *source, bool own, uint32_t which)
{
    PGresult *result =
        query_often(source, stamps_sql,
                    PARAMS(publication_name(), number_text(which == ALL_STAMPS ? 0 : which).text,
                           number_text(which).text, own ? "t" : "f"));
    char *text = result_copy(result, 0, 0);

    PQclear(result);
    return text;
}

OidMap stamps_parse(const char *text)
{
    OidMap stamps = {0};

    for (const char *line_end = NULL; (line_end = strchr(text, '\n')); text = line_end + 1) {
        Stamp *stamp = xcalloc(1, sizeof *stamp + sizeof(uint32_t) * (size_t) (line_end - text));
        uint32_t *const fields[] = {&stamp->oid, &stamp->root, &stamp->membership, &stamp->file,
                                    &stamp->shape};

        for (size_t i = 0; text < line_end; i++) {
            char *end = NULL;
            uint32_t *field = i < LENGTH(fields) ? fields[i] : &stamp->names[stamp->columns++];

            *field = (uint32_t) strtoul(text, &end, 10);
            text = MAX(end, text + 1);
        }
        free(oidmap_put(&stamps, stamp->oid, stamp));
    }
    return stamps;
}

/* Nothing is sent when a partition is truncated under its root. */
static bool may_be_truncated(const Stamp *then, const Stamp *now)
{
    return now->root != now->oid && then->file != now->file;
}

bool stamp_has_changed(const Stamp *then, const Stamp *now)
{
    if (!then || !now)
        return then != now;
    return then->root != now->root || then->membership != now->membership ||
           then->shape != now->shape || may_be_truncated(then, now);
}

/* Changes go by name, so theirs would reach the wrong column, or one that the target never gets. */
static bool names_mislead(const Stamp *then, const Stamp *now)
{
    for (uint32_t i = 0; i < now->columns; i++) {
        if (i >= then->columns && now->names[i] == 0)
            return true;
        for (uint32_t k = 0; k < then->columns && now->names[i] != 0; k++) {
            if (k != i && then->names[k] == now->names[i])
                return true;
        }
    }
    return false;
}

bool stamp_has_joined(const Stamp *then, const Stamp *now)
{
    if (now->root == 0)
        return false;

    /* A table's first file has its OID for a number. */
    if (!then || then->root == 0)
        return now->root == now->oid || now->membership != 0 ||
               (now->file != 0 && now->file != now->oid);
    return then->root != now->root || then->membership != now->membership;
}

bool stamp_calls_for_copy(const Stamp *then, const Stamp *now, bool following)
{
    if (now->root == 0 || !then || then->root == 0)
        return stamp_has_joined(then, now);

    const bool rewritten = then->file != now->file && then->shape != now->shape;
    return stamp_has_joined(then, now) || rewritten || may_be_truncated(then, now) ||
           (!following && names_mislead(then, now));
}

bool stamp_is_newcomer(const Stamp *then, const Stamp *now)
{
    const Stamp *either = now ? now : then;

    return either->oid != ENUMS_STAMP && (!then || then->root == 0) &&
           (!now || now->root == 0 || now->root == now->oid);
}

bool stamp_belongs_to(const Stamp *stamp, const OidMap *tables)
{
    return stamp && (oidmap_get(tables, stamp->oid) || oidmap_get(tables, stamp->root));
}
