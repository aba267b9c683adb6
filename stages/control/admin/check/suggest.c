#include "suggest.h"

#include <stdio.h>
#include <stdlib.h>

#include "cli/output.h"
#include "job/cloning.h"
#include "pg/connect.h"
#include "pg/query.h"

/* clang-format off */
#define QUOTED(name) \
    "CASE WHEN " name " ~ '^[a-z_][a-z0-9_]*$' THEN " name "::text" \
    " ELSE '\"' || replace(" name ", '\"', '\"\"') || '\"' END"

/* The mask that a column's or a key's name calls for, if it holds text. */
#define BY_NAME(name) \
    "(SELECT mask FROM (VALUES (1, 'e_?mail(_?address)?', 'email')," \
    "  (2, '(first|given|fore|middle)_?name', 'first_name')," \
    "  (3, '(last|family|sur|maiden)_?name', 'last_name')," \
    "  (4, '(full|display|contact|customer|holder|person|legal|real)_?name', 'name')," \
    "  (5, '(tele)?phone|mobile|fax|tel', 'phone')," \
    "  (6, 'ssn|iban|passport|licen[cs]e|(tax|national)_?id|(card|account)_?(number|no)|ip" \
    "|zip(code)?|post(al)?_?code|user_?name|login|passw(or)?d|secret|token|api_?key', 'scramble')," \
    "  (7, 'address|addr|street', 'address')," \
    "  (8, 'notes?|comments?|message|body|bio|remarks?', 'text')) AS known (rank, words, mask)" \
    " WHERE lower(regexp_replace(" name ", '([a-z])([A-Z])', '\\1_\\2', 'g'))" \
    "  ~ ('(^|[^a-z])(' || words || ')($|[^a-z])') ORDER BY rank LIMIT 1)"

#define EMAIL "[^@\\s]+@[^@\\s]+\\.[a-zA-Z]{2,}"

/* A partition comes under the rules of its root. A type's modifier is its length and four. */
static const char columns_sql[] =
    "WITH RECURSIVE member AS (SELECT DISTINCT coalesce(pg_partition_root(t), t)::oid AS oid"
    "  FROM unnest(string_to_array($1, ',')::oid[]) t),"
    " divisor AS (SELECT pg_partition_root(attrelid)::oid, attname FROM pg_attribute"
    "  JOIN pg_depend ON (classid, objid, objsubid, refobjid, deptype)"
    "   = ('pg_class'::regclass, attrelid, attnum, attrelid, 'i')),"
    " unevenly_joined AS (SELECT conrelid, own FROM pg_constraint,"
    "  unnest(conkey, confkey) k (own, other), pg_attribute c, pg_attribute p"
    "  WHERE (c.attrelid, c.attnum, p.attrelid, p.attnum) = (conrelid, own, confrelid, other)"
    "  AND c.atttypmod <> p.atttypmod"
    "  AND (c.atttypmod BETWEEN 0 AND 53 OR p.atttypmod BETWEEN 0 AND 53)),"
    " base (oid, typname, typmod) AS (SELECT oid, typname, -1 FROM pg_type WHERE typname"
    "   ~ '^(text|varchar|bpchar|citext|jsonb?|date|timestamp(tz)?|inet)$' AND typtype = 'b'"
    "  UNION SELECT t.oid, b.typname, greatest(typmod, typtypmod)"
    "   FROM pg_type t JOIN base b ON typbasetype = b.oid)"
    "SELECT c.oid || ' ' || attnum,"
    "  concat_ws('.', " QUOTED("nspname") ", " QUOTED("relname") ", " QUOTED("attname") "),"
    "  CASE WHEN has_column_privilege(c.oid, attnum, 'SELECT') AND NOT row_security_active(c.oid)"
    "    AND has_schema_privilege(n.oid, 'USAGE')"
    "    AND NOT (relpersistence = 'u' AND pg_is_in_recovery())"
    "   THEN format('(SELECT %I::text COLLATE \"C\" FROM %s LIMIT 200) AS sample (v)', attname,"
    "    c.oid::regclass) END,"
    "  CASE WHEN (c.oid, attname) IN (TABLE divisor) THEN '' WHEN typname ~ '^json' THEN 'json'"
    "   WHEN typname ~ '^(date|time)' THEN 'date' WHEN typname = 'inet' THEN 'inet'"
    "   WHEN typname IS NOT NULL THEN 'text' END,"
    "  CASE WHEN typname ~ '^(date|time)'"
    "   THEN CASE WHEN attname ~* 'birth|born|^dob$' THEN 'date_shift' END"
    "   WHEN lower(attname) = 'name' AND relname ~* 'user|customer|client|person|people|employee"
    "|staff|member|contact|patient|student|author|account' THEN 'name'"
    "   ELSE " BY_NAME("attname") " END,"
    "  atttypmod BETWEEN 0 AND 29 OR awkward, atttypmod BETWEEN 0 AND 17 OR awkward,"
    "  (SELECT inhparent || ' ' || p.attnum FROM pg_inherits, pg_attribute p WHERE inhrelid = c.oid"
    "   AND p.attrelid = inhparent AND p.attname = a.attname ORDER BY inhseqno LIMIT 1)"
    " FROM member JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = relnamespace"
    "  JOIN pg_attribute a ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped"
    "   AND attgenerated = '' LEFT JOIN base ON base.oid = atttypid,"
    "  LATERAL (SELECT typmod BETWEEN 0 AND 53 OR (c.oid, attnum) IN (TABLE unevenly_joined))"
    "   AS length (awkward)"
    " ORDER BY nspname, relname, attnum";
/* clang-format on */

enum {
    ID,
    NAME,
    SAMPLE,
    KIND,
    NAMED_MASK,
    TOO_SHORT_FOR_EMAIL,
    TOO_SHORT_FOR_WORDS,
    INHERITS,
};

/* clang-format off */
static const char text_sql[] =
    "SELECT CASE WHEN avg((v ~ '^" EMAIL "$')::int) >= 0.5 THEN 'email'"
    " WHEN avg((v ~ '^([0-9]{3}-[0-9]{2}-[0-9]{4}|([0-9]{4}[ -]?){3}[0-9]{3,4}"
    "|[A-Z]{2}[0-9]{2}[A-Z0-9 ]{11,30}|([0-9]{1,3}\\.){3}[0-9]{1,3})$')::int) >= 0.5"
    "  THEN 'scramble'"
    " WHEN avg((v ~ '^(\\+[0-9 ().-]{7,20}|\\(?[0-9]{3}\\)?[ .-][0-9]{3}[ .-][0-9]{4})$')::int)"
    "  >= 0.5 THEN 'phone'"
    " WHEN bool_or(v ~ '" EMAIL "') THEN 'text' END FROM %s";

/* A key may itself be a value, such as a user's name. So only common ones are spelled out. */
static const char paths_sql[] =
    "WITH RECURSIVE docs AS (SELECT row_number() OVER () AS doc, v FROM %s"
    "  WHERE v !~ '\\\\u(0000|[dD][89a-fA-F])'),"
    " node (doc, keys, value) AS (SELECT doc, '{}'::text[], v::jsonb FROM docs UNION ALL"
    "  SELECT doc, keys || e.key, e.value FROM node,"
    "   jsonb_path_query(node.value, 'lax $[*] ? (@.type() == \"object\")') o,"
    "   jsonb_each(CASE jsonb_typeof(o) WHEN 'object' THEN o END) e WHERE cardinality(keys) < 4),"
    " named AS (SELECT *, keys[cardinality(keys)] AS key FROM node WHERE keys <> '{}'),"
    " common AS (SELECT key FROM named WHERE key ~ '^[A-Za-z_][A-Za-z_0-9]*$' GROUP BY 1"
    "  HAVING count(DISTINCT doc) >= greatest(3, (SELECT count(*) / 5 FROM docs))"
    "   OR key ~ '^(e_?mail|phone|address|(first_|last_)?name)$'),"
    " found AS (SELECT (SELECT string_agg(CASE WHEN k IN (TABLE common) THEN k ELSE '*' END, '.'"
    "    ORDER BY i) FROM unnest(keys) WITH ORDINALITY AS step (k, i)) AS path,"
    "  coalesce(" BY_NAME("key") ", CASE WHEN key = 'name' THEN 'name'"
    "   WHEN jsonb_typeof(value) = 'string' AND value #>> '{}' ~ '" EMAIL "' THEN 'email' END)"
    "   AS mask FROM named)"
    "SELECT path, min(mask) FROM found WHERE mask IS NOT NULL GROUP BY 1 ORDER BY 1 LIMIT 16";
/* clang-format on */

/* `sql` has a %s for the sample. */
static PGresult *query_sample(Conn *source, const char *sql, const char *sample)
{
    const char *gap = strstr(sql, "%s");
    char *whole = xsprintf("%.*s%s%s", (int) (gap - sql), sql, sample, gap + 2);
    PGresult *result = query(source, whole, NO_PARAMS);

    free(whole);
    return result;
}

static json_t *propose_paths(Conn *source, const char *sample)
{
    PGresult *result = query_sample(source, paths_sql, sample);
    json_t *paths = PQntuples(result) > 0 ? json_object() : NULL;

    for (int row = 0; row < PQntuples(result); row++)
        json_object_set_new(paths, PQgetvalue(result, row, 0),
                            json_string(PQgetvalue(result, row, 1)));
    PQclear(result);
    return paths ? json_pack("{so}", "json", paths) : NULL;
}

/* NULL if the column seems harmless. */
static json_t *propose(Conn *source, const PGresult *columns, int row)
{
    const char *kind = PQgetvalue(columns, row, KIND);
    const char *sample = PQgetvalue(columns, row, SAMPLE);
    const char *named = PQgetvalue(columns, row, NAMED_MASK);

    if (strcmp(kind, "inet") == 0)
        return json_pack("{ss}", "constant", "192.0.2.1");
    if (strcmp(kind, "json") == 0)
        return *sample ? propose_paths(source, sample) : NULL;
    if (strcmp(kind, "text") != 0)
        return strcmp(kind, "date") == 0 && *named ? json_string(named) : NULL;

    PGresult *sampled = !*named && *sample ? query_sample(source, text_sql, sample) : NULL;
    const char *mask = sampled ? PQgetvalue(sampled, 0, 0) : named;
    json_t *proposal = *mask ? json_string(mask) : NULL;

    PQclear(sampled);
    return proposal;
}

/* Keeping its length suits any column. */
static void fit(json_t *mask, const PGresult *columns, int row)
{
    const char *word = json_string_value(mask);

    if (word && strcmp(PQgetvalue(columns, row, KIND), "text") == 0 && strcmp(word, "phone") != 0 &&
        result_bool(columns, row,
                    strcmp(word, "email") == 0 ? TOO_SHORT_FOR_EMAIL : TOO_SHORT_FOR_WORDS))
        json_string_set(mask, "scramble");
}

/* True if that has changed either. */
static bool join(json_t *masks, const char *child, const char *parent)
{
    json_t *own = json_object_get(masks, child);
    json_t *other = json_object_get(masks, parent);

    if (!own || !other || own == other)
        return false;

    /* The loser is replaced wherever it stands, so each join leaves one proposal fewer. */
    json_t *winner = json_incref(json_is_null(other) ? own : other);
    json_t *loser = json_incref(winner == own ? other : own);
    const bool changes = !json_is_null(winner);
    const char *id = NULL;
    json_t *mask = NULL;

    json_object_set(masks, child, winner);
    json_object_set(masks, parent, winner);
    json_object_foreach(masks, id, mask)
    {
        if (mask == loser && !json_is_null(loser))
            json_object_set(masks, id, winner);
    }
    json_decref(loser);
    json_decref(winner);
    return changes;
}

/* Columns that a key or inheritance ties come to share one mask. */
static void join_related(Conn *source, json_t *masks, const PGresult *columns)
{
    PGresult *pairs =
        query(source,
              "SELECT conrelid || ' ' || own, confrelid || ' ' || other FROM pg_constraint,"
              " unnest(conkey, confkey) AS pair (own, other) WHERE contype = 'f'",
              NO_PARAMS);

    for (bool changed = true; changed;) {
        changed = false;
        for (int row = 0; row < PQntuples(pairs); row++)
            changed |= join(masks, PQgetvalue(pairs, row, 0), PQgetvalue(pairs, row, 1));
        for (int row = 0; row < PQntuples(columns); row++)
            changed |=
                join(masks, PQgetvalue(columns, row, ID), PQgetvalue(columns, row, INHERITS));
    }
    PQclear(pairs);
}

void suggest_filter(Settings *settings)
{
    setting_put(settings, SET_FILTER, NULL);

    Conn *source = conn_open(settings, CONN_SOURCE);
    char *tables = cloning_list_tables(source);
    PGresult *columns = query(source, columns_sql, PARAMS(tables));
    json_t *masks = json_object(); /* by the columns' ids; null for none */
    json_t *filter = json_pack("{s{} s[]}", "mask", "keep");

    for (int row = 0; row < PQntuples(columns); row++) {
        json_t *mask = propose(source, columns, row);

        json_object_set_new(masks, PQgetvalue(columns, row, ID), mask ? mask : json_null());
    }
    join_related(source, masks, columns);
    for (int row = 0; row < PQntuples(columns); row++) {
        const char *name = PQgetvalue(columns, row, NAME);
        json_t *mask = json_object_get(masks, PQgetvalue(columns, row, ID));

        fit(mask, columns, row);
        if (json_is_null(mask))
            json_array_append_new(json_object_get(filter, "keep"), output_text(name));
        else if (json_object_set(json_object_get(filter, "mask"), name, mask) != 0)
            die(PGS_EXIT_PREREQUISITE, "cannot name column %s in a filter, which is in UTF-8",
                name);
    }

    json_dumpf(filter, stdout, JSON_INDENT(2));
    printf("\n");
    output_flush();
    json_decref(filter);
    json_decref(masks);
    PQclear(columns);
    free(tables);
    conn_close(source);
}
