#include "pg/stamps.h"

#include <stdlib.h>

#include "mem.h"
#include "pg/publication.h"
#include "pg/query.h"
#include "schema/sql.h"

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
        Stamp *stamp = xcalloc(1, sizeof *stamp);
        uint32_t *const fields[] = {&stamp->oid,    &stamp->root,  &stamp->membership,
                                    &stamp->file,   &stamp->shape, &stamp->columns,
                                    &stamp->dropped};
        char *end = NULL;

        for (size_t i = 0; i < LENGTH(fields); i++, text = end)
            *fields[i] = (uint32_t) strtoul(text, &end, 10);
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

bool stamp_calls_for_copy(const Stamp *then, const Stamp *now, bool following)
{
    if (now->root == 0)
        return false;
    if (!then || then->root == 0)
        return now->root == now->oid || now->membership != 0;

    const bool rewritten = then->file != now->file && then->shape != now->shape;
    const bool column_replaced = now->columns > then->columns && now->dropped > then->dropped;
    return then->root != now->root || then->membership != now->membership || rewritten ||
           may_be_truncated(then, now) || (column_replaced && !following);
}
