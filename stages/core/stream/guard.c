#include "guard.h"

#include <stdlib.h>

#include "base/mem.h"
#include "cli/supervision.h"
#include "job/gap.h"
#include "job/reading.h"
#include "pg/connect.h"
#include "pg/query.h"
#include "source/fingerprints.h"
#include "source/retention.h"
#include "source/source.h"
#include "source/versions.h"

enum {
    CHECK_INTERVAL_MS = RETENTION_REPORT_MS,
    VERSIONS_INTERVAL_MS = 500,
    IDLE_FACTOR = 150, /* checks of a large catalog take no more than this part of the time */

    /*
     * Fingerprints that have merely aged could one day make a harmless change look like a rewrite.
     */
    REFRESH_INTERVAL_MS = 10 * 60 * 1000,

    LIKELY_PULSE_US = 4000,
    VISIBILITY_WAIT_MS = 2000,
    VISIBILITY_POLL_MS = 2,
};

Guard guard_new(Conn *source, json_t *reading)
{
    Guard guard = {.settings = source->settings, .reading = reading, .refreshed_ms = clock_ms()};

    guard.following = setting_number(source->settings, SET_DDL) == DDL_FOLLOW;
    if (guard.following)
        guard.key = trigger_read_key(source);
    guard.fingerprints = fingerprints_parse(field_text(guard.reading, KEY_FINGERPRINTS));
    guard.only = description_list_oids(guard.reading, "beside");
    guard.interval_ms = reading_has_versions(reading) ? VERSIONS_INTERVAL_MS : CHECK_INTERVAL_MS;
    guard.due_ms = guard.refreshed_ms + guard.interval_ms;
    guard.report_ms = guard.refreshed_ms + RETENTION_REPORT_MS;
    guard.read_at = guard.reading && !reading_must_wait(source->settings)
                        ? field_lsn(guard.reading, "position")
                        : LSN_NEVER;
    guard.enums_checked_at = guard.read_at;
    return guard;
}

void guard_free(Guard *guard)
{
    oidmap_clear(&guard->fingerprints, free);
    oidmap_clear(&guard->only, NULL);
    json_decref(guard->reading);
    conn_close(guard->source);
}

Conn *guard_source(Guard *guard)
{
    if (!guard->source) {
        guard->source = conn_open(guard->settings, CONN_SOURCE);
        query_run(guard->source, "SET plan_cache_mode = force_generic_plan", NO_PARAMS);
    }
    return guard->source;
}

/* Once it has been told of newcomers, the supervisor puts their fingerprints in the reading. */
static void reread_fingerprints(Guard *guard)
{
    if (!guard->told)
        return;
    json_decref(guard->reading);
    oidmap_clear(&guard->fingerprints, free);
    guard->reading = reading_load(guard->settings);
    guard->fingerprints = fingerprints_parse(field_text(guard->reading, KEY_FINGERPRINTS));
}

/* The sink passes over the changes of a table that it lacks, and these will be in its copy. */
static void heed(Guard *guard, Gap gap)
{
    if (gap == GAP_NEWCOMERS && field_flag(guard->reading, "joins")) {
        supervision_report(REPORT_NEWCOMERS, 0, 0, NULL);
        guard->told = true;
    } else if (gap != GAP_NONE) {
        guard->tripped = true;
    }
}

/* A table is described anew after any DDL on it. So no row arrives before a right has been taken.
 */
static void check_version(Guard *guard, uint32_t oid)
{
    if (description_mode(guard->reading) != DDL_MIRROR)
        return;

    char *line = versions_read_table(guard->source, oid);
    guard->tripped |= !versions_include(field_text(guard->reading, "versions"), line);
    free(line);
}

static void check_one(Guard *guard, uint32_t oid)
{
    char *text = fingerprints_read(guard_source(guard), field_flag(guard->reading, "own"), oid);
    OidMap fingerprints = fingerprints_parse(text);

    reread_fingerprints(guard);

    const Fingerprint *then = oidmap_get(&guard->fingerprints, oid);
    const Fingerprint *now = oidmap_get(&fingerprints, oid);
    const bool matters = guard->only.count == 0 || oid == ENUMS_FINGERPRINT ||
                         fingerprint_belongs_to(then, &guard->only) ||
                         fingerprint_belongs_to(now, &guard->only);

    if (matters && fingerprint_has_changed(then, now))
        heed(guard, fingerprint_is_newcomer(then, now) ? GAP_NEWCOMERS : GAP_CHANGES);
    else if (matters && then && then->root != 0 && oid != ENUMS_FINGERPRINT)
        check_version(guard, oid);
    oidmap_clear(&fingerprints, free);
    free(text);
}

/* A transaction is decoded before others can see it, for as long as it waits for a standby. */
static void await_visibility(Guard *guard, uint32_t xid)
{
    const int64_t deadline = clock_ms() + VISIBILITY_WAIT_MS;

    while (query_run(guard_source(guard), "SELECT FROM pg_locks WHERE transactionid = $1",
                     PARAMS(number_text(xid).text)) > 0 &&
           clock_ms() < deadline)
        clock_sleep_ms(VISIBILITY_POLL_MS);
}

/* The event trigger keeps a sink's tables in step, but only a reading holds them to a filter. */
void guard_check_table(Guard *guard, const Begin *transaction, uint32_t oid)
{
    if ((guard->following && !setting_given(guard->settings, SET_FILTER)) ||
        transaction->commit_lsn < guard->read_at)
        return;
    await_visibility(guard, transaction->xid);
    check_one(guard, oid);
}

/* A target refuses a label that it lacks, and so finds out. A file would take it. */
void guard_note_type(Guard *guard)
{
    guard->watches_enums = !guard->following && !field_flag(guard->reading, "typed");
}

void guard_check_enums(Guard *guard, const Begin *transaction)
{
    if (!guard->watches_enums || transaction->commit_lsn < guard->enums_checked_at)
        return;
    guard->enums_checked_at = query_lsn(guard_source(guard), "SELECT " SQL_END_OF_LOG, NO_PARAMS);
    check_one(guard, ENUMS_FINGERPRINT);
}

bool guard_trusts(const Guard *guard, const Begin *transaction, Bytes content)
{
    return guard->following && trigger_has_signed(&guard->key, transaction->xid, content);
}

void guard_hurry(Guard *guard, Lsn position)
{
    if (position > guard->read_at)
        guard->due_ms = guard->rested_ms = 0;
}

void guard_note_ddl(Guard *guard, Lsn position)
{
    if (position > guard->read_at)
        guard->due_ms = MIN(guard->due_ms, guard->rested_ms);
}

static void check_all(Guard *guard, const char *pulse, bool refreshing)
{
    const int64_t start = clock_ms();
    const Gap gap = gap_since(guard->reading, guard->source, refreshing);
    const int64_t end = clock_ms();

    heed(guard, gap);
    if (gap == GAP_NONE) {
        field_set(guard->reading, "pulse", pulse);
        guard->told = false;
        guard->rested_ms = end + (end - start) * IDLE_FACTOR;
    }
    if (refreshing)
        guard->refreshed_ms = start;
}

/* One slow answer may be the machine's doing, so the estimate only doubles. */
static char *take_pulse(Guard *guard)
{
    Conn *source = guard_source(guard);
    const int64_t start_us = clock_us();
    char *pulse = versions_read_pulse(source);
    const int64_t cost_us = clock_us() - start_us - source->round_trip_us;

    guard->pulse_cost_us = MIN(cost_us, MAX(guard->pulse_cost_us * 2, LIKELY_PULSE_US));
    guard->due_ms = clock_ms() + MAX(guard->interval_ms, guard->pulse_cost_us * IDLE_FACTOR / 1000);
    return pulse;
}

int64_t guard_tick(Guard *guard)
{
    if (guard->read_at == LSN_NEVER || guard->only.count > 0)
        return INT64_MAX;
    if (clock_ms() < guard->due_ms)
        return guard->due_ms - clock_ms();

    char *pulse = take_pulse(guard);
    const bool refreshing = clock_ms() - guard->refreshed_ms > REFRESH_INTERVAL_MS;

    reread_fingerprints(guard);
    guard->told &= !field_is(guard->reading, "pulse", pulse);
    if (refreshing || (!field_is(guard->reading, "pulse", pulse) && clock_ms() >= guard->rested_ms))
        check_all(guard, pulse, refreshing);
    free(pulse);

    if (clock_ms() >= guard->report_ms) {
        retention_report(guard->source);
        guard->report_ms = clock_ms() + RETENTION_REPORT_MS - VERSIONS_INTERVAL_MS;
    }
    return guard->due_ms - clock_ms();
}
