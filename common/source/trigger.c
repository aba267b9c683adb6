#include "source/trigger.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <stdlib.h>

#include "base/mem.h"
#include "format/changes.h"
#include "pg/error.h"
#include "pg/query.h"
#include "schema/describing.h"
#include "schema/description.h"
#include "schema/sql.h"

bool trigger_lists_job(Conn *source, const char *job)
{
    return query_is_true(source, "SELECT $1 = ANY (" SQL_TRIGGER_JOBS ")", PARAMS(job));
}

bool trigger_serves_job(Conn *source)
{
    return trigger_lists_job(source, conn_job(source)) &&
           query_is_true(source,
                         "SELECT count(*) = 3 FROM pg_event_trigger"
                         " WHERE evtname ^@ '" TRIGGER_SCHEMA "_' AND evtenabled = 'A'",
                         NO_PARAMS);
}

const char *trigger_describing_sql(Conn *source)
{
    const bool is_other =
        query_is_true(source,
                      "SELECT strpos(prosrc, $1) = 0 FROM pg_proc WHERE proname = 'describe'"
                      " AND pronamespace = to_regnamespace('" TRIGGER_SCHEMA "')",
                      PARAMS(describe_sql));

    return is_other ? "SELECT * FROM " TRIGGER_SCHEMA ".describe($1, $2, $3)" : describe_sql;
}

/* Signs and writes what `described` has of the objects $1, as trigger.sql does. */
static const char announce_sql[] =
    "SELECT pg_logical_emit_message(true, 'pgs.ddl', sha256(key"
    "  || sha256(convert_to(pg_current_xact_id()::xid || ' ', 'UTF8') || body)) || body)"
    " FROM " TRIGGER_SCHEMA ".key, (SELECT convert_to(jsonb_strip_nulls(jsonb_build_object("
    "   'command', 'READING', 'polled', true, 'xid', pg_current_xact_id()::text,"
    "   'snapshot', pg_current_snapshot()::text, 'ids', $1::text[] || array_agg(id),"
    "   'families', jsonb_agg(objects) FILTER (WHERE objects IS NOT NULL)))::text,"
    "  CASE getdatabaseencoding() WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END)"
    "  FROM described) AS message (body)";

void trigger_announce(Conn *source, const json_t *ids)
{
    char *sql = xsprintf("WITH described (id, objects) AS (%s) %s", trigger_describing_sql(source),
                         announce_sql);

    query_run(source, "BEGIN; SET LOCAL plan_cache_mode = force_generic_plan", NO_PARAMS);
    for (size_t first = 0; first < json_array_size(ids); first += FAMILIES_A_FRAME) {
        char *some = ids_as_array(ids, first, FAMILIES_A_FRAME);

        PQclear(describing_query(source, sql, PARAMS(some, "t", "f")));
        free(some);
    }
    query_run(source, "COMMIT", NO_PARAMS);
    free(sql);
}

#define TRIGGER_LOCK "SELECT pg_advisory_xact_lock(hashtextextended('pgs trigger', 0))"

/* Managed servers let some roles that are no superusers create event triggers. */
static void try_installing(Findings *findings, Conn *source)
{
    char *sql = xsprintf(TRIGGER_LOCK "; %s", trigger_sql);
    PGresult *result = query_rehearse(source, sql);

    if (!result_is_ok(result))
        findings_add(findings, GRADE_FAIL,
                     xsprintf("role \"%s\" may not install the event trigger that --ddl follow "
                              "needs: %s",
                              PQuser(source->pg), error_text(result)),
                     xsprintf("Connect to the %s as a superuser, or as a managed server's "
                              "administrator; or use --ddl add.",
                              conn_side(source)));
    PQclear(result);
    free(sql);
}

/* The schema's owner could replace what the trigger runs, and so must have our rights already. */
static void check(Findings *findings, Conn *source)
{
    const size_t earlier = findings->count;

    findings_on(findings, TOPIC_SOURCE_PRIVILEGES);
    findings_query(findings, GRADE_FAIL, source,
                   "SELECT 'a standby cannot have the event trigger that --ddl follow needs',"
                   "  'Start the job on the primary, or use --ddl add.' WHERE pg_is_in_recovery()"
                   " UNION ALL SELECT format('schema \"" TRIGGER_SCHEMA
                   "\" on the %s is not a superuser''s', $1::text),"
                   "  'Drop or rename it.' FROM pg_namespace JOIN pg_roles r ON r.oid = nspowner"
                   " WHERE nspname = '" TRIGGER_SCHEMA "' AND NOT rolsuper"
                   "  AND NOT pg_has_role(nspowner, current_user, 'MEMBER')",
                   PARAMS(conn_side(source)));
    if (findings->count == earlier)
        try_installing(findings, source);
}

void trigger_check(Findings *findings, Conn *source)
{
    if (setting_number(source->settings, SET_DDL) == DDL_FOLLOW && !trigger_serves_job(source))
        check(findings, source);
}

const char *trigger_needed_encoding(const Conn *source)
{
    const char *needed =
        strcmp(conn_server_encoding(source), "SQL_ASCII") == 0 ? "SQL_ASCII" : "UTF8";
    const char *given = setting_text(source->settings, SET_ENCODING);

    if (setting_number(source->settings, SET_DDL) != DDL_FOLLOW)
        return NULL;
    if (given && strcasecmp(given, needed) != 0)
        die_hint(PGS_EXIT_USAGE, "Leave out --encoding. An archive must begin with --ddl follow.",
                 "cannot follow DDL in a stream whose encoding is %s", given);
    return needed;
}

static void begin_change(Conn *source)
{
    query_run(source, "BEGIN; " TRIGGER_LOCK, NO_PARAMS);
}

/* `edit` is array_append or array_remove. With no job left, the schema goes. */
static void finish_change(Conn *source, const char *edit, const char *job)
{
    char *sql = xsprintf(
        "SELECT CASE jobs WHEN '' THEN 'DROP SCHEMA IF EXISTS " TRIGGER_SCHEMA
        " CASCADE' ELSE 'COMMENT ON SCHEMA " TRIGGER_SCHEMA " IS ' || quote_literal(jobs) END"
        " FROM array_to_string(%s(array_remove(" SQL_TRIGGER_JOBS ", $1), $1), ' ') jobs",
        edit);
    char *command = query_text(source, sql, PARAMS(job));

    query_run(source, command, NO_PARAMS);
    query_run(source, "COMMIT", NO_PARAMS);
    free(command);
    free(sql);
}

bool trigger_install(Conn *source)
{
    Findings findings = {0};

    if (trigger_serves_job(source))
        return false;
    check(&findings, source);
    findings_enforce(&findings, PGS_EXIT_PREREQUISITE);

    begin_change(source);
    PGresult *result = query_try(source, trigger_sql, NO_PARAMS);
    if (!result_is_ok(result))
        error_die(source, result, "install the event trigger");
    PQclear(result);
    finish_change(source, "array_append", conn_job(source));
    log_info("installed the event trigger in schema \"" TRIGGER_SCHEMA "\" on the %s",
             conn_side(source));
    return true;
}

void trigger_release(Conn *source, const char *job)
{
    if (!trigger_lists_job(source, job))
        return;
    begin_change(source);
    finish_change(source, "array_remove", job);
}

TriggerKey trigger_read_key(Conn *source)
{
    PGresult *result = query_try(source, "SELECT key FROM " TRIGGER_SCHEMA ".key", NO_PARAMS);
    TriggerKey key = {0};
    size_t len = 0;

    if (!result_is_ok(result) || PQntuples(result) != 1)
        error_die(source, result, "read the event trigger's key");

    uint8_t *bytes = PQunescapeBytea((const uint8_t *) PQgetvalue(result, 0, 0), &len);
    if (!bytes || len != sizeof key.bytes)
        die(PGS_EXIT_FAILURE, "the event trigger's key on the source has been tampered with");
    memcpy(key.bytes, bytes, len);
    PQfreemem(bytes);
    PQclear(result);
    return key;
}

/* The signature is SHA-256 of the key and a digest, whose fixed length rules out an extension. */
bool trigger_has_signed(const TriggerKey *key, uint32_t xid, Bytes content)
{
    uint8_t keyed[sizeof key->bytes + SHA256_DIGEST_LENGTH];
    uint8_t signature[SHA256_DIGEST_LENGTH];
    Buf text = {0};

    if (content.len < DDL_SIGNATURE_SIZE)
        return false;
    buf_printf(&text, "%s ", number_text(xid).text);
    buf_put(&text, content.data + DDL_SIGNATURE_SIZE, content.len - DDL_SIGNATURE_SIZE);
    memcpy(keyed, key->bytes, sizeof key->bytes);
    SHA256(text.data, text.len, keyed + sizeof key->bytes);
    SHA256(keyed, sizeof keyed, signature);
    buf_free(&text);
    return CRYPTO_memcmp(signature, content.data, sizeof signature) == 0;
}
