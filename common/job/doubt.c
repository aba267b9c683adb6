#include "job/doubt.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/query.h"
#include "source/versions.h"

/*
 * The tables that hold values of the types $1 or of the composite types $2, however deep down. With
 * $3, those that store what a user's function has computed: what that calls in turn is not
 * recorded.
 */
static const char holders_sql[] =
    "WITH RECURSIVE held (type) AS (SELECT unnest(string_to_array($1, ',')::oid[])"
    "  UNION SELECT reltype FROM pg_class WHERE oid = ANY (string_to_array($2, ',')::oid[])"
    "  UNION SELECT coalesce(reltype, objid) FROM held"
    "   JOIN pg_depend ON refclassid = 'pg_type'::regclass AND refobjid = type"
    "   LEFT JOIN pg_class c ON classid = c.tableoid AND c.oid = objid"
    "   WHERE classid = 'pg_type'::regclass OR reltype <> 0)"
    "SELECT typrelid FROM held JOIN pg_type ON oid = type"
    " UNION SELECT adrelid FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, "
    "adnum)"
    "  WHERE $3 AND attgenerated = 's' AND adbin::text ~ 'funcid \\d{5}'";

typedef struct {
    json_t *reading;
    const OidMap *then;
    const OidMap *now;
    Buf enums;
    Buf composites;
    bool functions;
} Review;

static void copy_again(const Review *review, uint32_t oid)
{
    const Fingerprint *table = oidmap_get(review->now, oid);

    if (table && table->root != 0)
        json_array_append_new(json_object_get(review->reading, "copied"), table_id(table->root));
}

/*
 * A mark is a list of "label/xmin". One renamed label is followed: a change that bears its old name
 * does not fit, and so shows. With more, a name may have passed from one label to another.
 */
static bool labels_mislead(const char *then, const char *now)
{
    char *earlier = xsprintf(",%s,", then);
    size_t written = 0;
    bool renamed = false;

    for (const char *at = now; *at; at += *at == ',') {
        const int len = (int) strcspn(at, ",");
        char *version = xsprintf(",%.*s,", len, at);
        char *label = xsprintf(",%.*s/", (int) strcspn(at, "/"), at);

        if (!strstr(earlier, version)) {
            written++;
            renamed |= strstr(earlier, label) != NULL;
        }
        free(label);
        free(version);
        at += len;
    }
    free(earlier);
    return renamed && written > 1;
}

/* SET UNLOGGED and back leaves nothing but a rewrite. A table that is published by name cannot be.
 */
static bool may_have_been_unlogged(const Review *review, uint32_t oid, const char *mark)
{
    const Fingerprint *before = oidmap_get(review->then, oid);
    const Fingerprint *after = oidmap_get(review->now, oid);

    return !field_flag(review->reading, "own") && before && after && before->file != after->file &&
           *mark != '0';
}

static void review_family(const char *id, const char *then, const char *now, void *context)
{
    Review *review = context;
    const uint32_t oid = id_oid(id);

    if (!then || !now || strcmp(then, now) == 0)
        return;

    if (id_is_relation(id) && *now == 'c')
        sql_list_oid(&review->composites, oid);
    else if (id_is_relation(id) && may_have_been_unlogged(review, oid, now))
        copy_again(review, oid);
    else if (id_is_of(id, "pg_type") && labels_mislead(then, now))
        sql_list_oid(&review->enums, oid);
    review->functions |= id_is_of(id, "pg_proc") && description_mode(review->reading) == DDL_MIRROR;
}

void doubt_review(json_t *reading, const json_t *last, Conn *source, const OidMap *then,
                  const OidMap *now)
{
    Review review = {.reading = reading, .then = then, .now = now};

    /* The event trigger tells of each command in its place. */
    if (description_mode(last) == DDL_FOLLOW && description_mode(reading) == DDL_FOLLOW)
        return;
    versions_compare(field_text(last, "versions"), field_text(reading, "versions"), review_family,
                     &review);
    if (review.enums.len > 0 || review.composites.len > 0 || review.functions) {
        PGresult *tables = query(source, holders_sql,
                                 PARAMS(buf_str(&review.enums), buf_str(&review.composites),
                                        review.functions ? "t" : "f"));

        for (int row = 0; row < PQntuples(tables); row++)
            copy_again(&review, result_oid(tables, row, 0));
        PQclear(tables);
    }
    buf_free(&review.composites);
    buf_free(&review.enums);
}
