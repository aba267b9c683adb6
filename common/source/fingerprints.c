#include "source/fingerprints.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/query.h"
#include "schema/sql.h"
#include "source/publication.h"

char *fingerprints_read(Conn *source, bool own, uint32_t which)
{
    PGresult *result = query_often(source, fingerprints_sql,
                                   PARAMS(publication_name(source->settings),
                                          number_text(which == ALL_FINGERPRINTS ? 0 : which).text,
                                          number_text(which).text, own ? "t" : "f"));
    char *text = result_copy(result, 0, 0);

    PQclear(result);
    return text;
}

OidMap fingerprints_parse(const char *text)
{
    OidMap fingerprints = {0};

    for (const char *line_end = NULL; (line_end = strchr(text, '\n')); text = line_end + 1) {
        Fingerprint *fingerprint =
            xcalloc(1, sizeof *fingerprint + sizeof(uint32_t) * (size_t) (line_end - text));
        uint32_t *const fields[] = {&fingerprint->oid, &fingerprint->root, &fingerprint->membership,
                                    &fingerprint->file, &fingerprint->shape};

        for (size_t i = 0; text < line_end; i++) {
            char *end = NULL;
            uint32_t *field =
                i < LENGTH(fields) ? fields[i] : &fingerprint->names[fingerprint->columns++];

            *field = (uint32_t) strtoul(text, &end, 10);
            text = MAX(end, text + 1);
        }
        free(oidmap_put(&fingerprints, fingerprint->oid, fingerprint));
    }
    return fingerprints;
}

/* Nothing is sent when a partition is truncated under its root. */
static bool may_be_truncated(const Fingerprint *then, const Fingerprint *now)
{
    return now->root != now->oid && then->file != now->file;
}

bool fingerprint_has_changed(const Fingerprint *then, const Fingerprint *now)
{
    if (!then || !now)
        return then != now;
    return then->root != now->root || then->membership != now->membership ||
           then->shape != now->shape || may_be_truncated(then, now);
}

/* Changes go by name, so theirs would reach the wrong column, or one that the target never gets. */
static bool names_mislead(const Fingerprint *then, const Fingerprint *now)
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

bool fingerprint_has_joined(const Fingerprint *then, const Fingerprint *now)
{
    if (now->root == 0)
        return false;

    /* A table's first file has its OID for a number. */
    if (!then || then->root == 0)
        return now->root == now->oid || now->membership != 0 ||
               (now->file != 0 && now->file != now->oid);
    return then->root != now->root || then->membership != now->membership;
}

bool fingerprint_calls_for_copy(const Fingerprint *then, const Fingerprint *now, bool following)
{
    if (now->root == 0 || !then || then->root == 0)
        return fingerprint_has_joined(then, now);

    const bool rewritten = then->file != now->file && then->shape != now->shape;
    return fingerprint_has_joined(then, now) || rewritten || may_be_truncated(then, now) ||
           (!following && names_mislead(then, now));
}

bool fingerprint_is_newcomer(const Fingerprint *then, const Fingerprint *now)
{
    const Fingerprint *either = now ? now : then;

    return either->oid != ENUMS_FINGERPRINT && (!then || then->root == 0) &&
           (!now || now->root == 0 || now->root == now->oid);
}

bool fingerprint_belongs_to(const Fingerprint *fingerprint, const OidMap *tables)
{
    return fingerprint &&
           (oidmap_get(tables, fingerprint->oid) || oidmap_get(tables, fingerprint->root));
}
