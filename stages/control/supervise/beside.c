#include "beside.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "base/units.h"
#include "catchup.h"
#include "job/gap.h"
#include "job/reading.h"
#include "pg/query.h"
#include "ready.h"
#include "store/objects.h"
#include "store/steps.h"

enum {
    SHORTEST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 3200, /* six setbacks in a row */
};

/* A copy takes a slot and a WAL sender for its snapshot, and another of each for its stream. */
static const char has_room_sql[] =
    "SELECT current_setting('max_replication_slots')::int - count(*) >= 2"
    " AND current_setting('max_wal_senders')::int - (SELECT count(*) FROM pg_stat_replication"
    "  WHERE pid NOT IN (SELECT active_pid FROM pg_replication_slots"
    "   WHERE slot_name = $1 AND active)) >= 3 FROM pg_replication_slots";

/* With an end in sight nothing is gained, and a file must have things in one order. */
static bool suits_job(const Run *run)
{
    return run->sink->kind == SINK_TARGET && !run->copies_only &&
           !setting_given(run->settings, SET_UNTIL) && !setting_given(run->settings, SET_TEE);
}

/* Only a copy that comes with its reading makes room for a partition among its root's rows. */
bool beside_is_possible(Run *run)
{
    return suits_job(run) && run->job.state == JOB_STREAMING && !run->beside.ruled_out &&
           !objects_have_loose_partition(store_conn(run->store)) &&
           (run->beside.pipe || query_is_true(run_source(run), has_room_sql,
                                              PARAMS(setting_text(run->settings, SET_JOB))));
}

static void give_back(Run *run)
{
    store_note_wait(run->store, NULL);
    if (run->sink->kind != SINK_TARGET)
        return;
    store_move_tables(run->store, NULL, TABLE_COPYING, TABLE_WAITING, LSN_NONE);
    store_move_tables(run->store, NULL, TABLE_CATCHING_UP, TABLE_WAITING, LSN_NONE);
}

void beside_recover(Run *run)
{
    give_back(run);
}

typedef struct {
    OidMap ready;   /* a set: they wait, and the stream passes over their changes */
    size_t pending; /* of those that the running copy has, how many it is still needed for */
    size_t in_hand; /* and how many of those do not wait */
} Census;

static Census take_census(Run *run)
{
    OidMap tables = store_read_tables(run->store);
    Census census = {0};

    for (size_t i = 0; i < tables.count; i++) {
        const StoredTable *table = tables.entries[i].value;
        const uint32_t oid = tables.entries[i].oid;

        if (table->state == TABLE_WAITING && table->copied_at == LSN_NONE)
            oidmap_put(&census.ready, oid, run);
        if (table->state != TABLE_CURRENT && oidmap_get(&run->beside.tables, oid)) {
            census.pending++;
            census.in_hand += table->state != TABLE_WAITING;
        }
    }
    oidmap_clear(&tables, stored_table_free);
    return census;
}

void beside_start(Run *run)
{
    if (run->beside.pipe)
        return;

    run_require_same_rules(run->settings);
    run->beside.due_ms = 0;
    run->beside.tables = take_census(run).ready;
    if (run->beside.tables.count > 0)
        run->beside.pipe = pipe_fork("pgs-copy", catchup_copy, run);
}

static void probe(void *argument)
{
    const Run *parent = argument;
    Run run = {.settings = parent->settings,
               .store = store_open(parent->settings, parent->sink->kind)};
    Export export = run_export(&run, NULL, false);

    export_close(&export);
    store_close(run.store);
}

void beside_probe(Run *run)
{
    if (!run->beside.pipe)
        run->beside.pipe = pipe_fork("pgs-copy", probe, run);
}

static void validate(void *run)
{
    Store *store = store_open(((const Run *) run)->settings, SINK_TARGET);

    steps_validate(store_conn(store));
    store_close(store);
}

static bool can_validate(Run *run)
{
    return run->sink->kind == SINK_TARGET && steps_can_validate(store_conn(run->store));
}

static Verdict finish(Run *run)
{
    const Verdict verdict = pipe_finish(run->beside.pipe);

    run->beside.pipe = NULL;
    give_back(run);
    supervision_report(REPORT_COPY_TOTAL, 0, 0, NULL);
    return verdict;
}

void beside_stop(Run *run)
{
    if (!run->beside.pipe)
        return;
    pipe_kill(run->beside.pipe);
    finish(run);
    oidmap_clear(&run->beside.tables, NULL);
}

void beside_conclude(Run *run)
{
    beside_stop(run);
    if (can_validate(run))
        validate(run);
}

/* What has failed beside the stream may not with nothing else moving, or else is the user's to
 * mend. */
static void rule_out(Run *run)
{
    log_warning("could not copy beside the stream; trying again with the stream stopped");
    run->beside.ruled_out = true;
    run->beside.pause_ms = 0;
}

static void pause_longer(Run *run)
{
    run->beside.pause_ms = MIN(MAX(run->beside.pause_ms * 2, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
    run->beside.due_ms = clock_ms() + run->beside.pause_ms;
}

/* Otherwise a lasting lack of sessions, or DDL that comes more often than a copy takes, would have
 * a table wait for ever. */
static void take_setback(Run *run)
{
    if (run->beside.pause_ms == LONGEST_PAUSE_MS)
        rule_out(run);
    else
        pause_longer(run);
}

void beside_call_off(Run *run)
{
    const bool has_begun = run->beside.tables.count > 0 && pipe_news(run->beside.pipe)->copy_begun;

    beside_stop(run);
    if (has_begun)
        take_setback(run);
}

void beside_heed_reading(Run *run)
{
    if (gap_touches(run->last, run->reading, &run->beside.tables))
        beside_call_off(run);
}

static bool deliver_reading(Run *run)
{
    const Verdict verdict = pipe_finish(pipe_fork("pgs-copy", catchup_tell, run));

    return verdict.code == PGS_EXIT_OK;
}

bool beside_admit(Run *run)
{
    static const char *const renewed[] = {KEY_FINGERPRINTS, "versions", "pulse"};

    if (field_flag(run->reading, "thorough") ||
        gap_between(run->settings, run->last, run->reading) == GAP_CHANGES)
        return false;

    ready_request_copies(run);
    if (description_mode(run->reading) != DDL_MIRROR)
        store_keep_reading(run->store, run->reading);
    else if (field_flag(run->reading, "news") && !deliver_reading(run))
        return false;

    /* The stream has been held to the earlier reading, from that one's position. */
    json_t *brief = reading_load(run->settings);
    for (size_t i = 0; i < LENGTH(renewed); i++)
        json_object_set(brief, renewed[i], json_object_get(run->reading, renewed[i]));
    description_save(brief, setting_text(run->settings, SET_READING), false);
    json_decref(brief);
    return true;
}

/* If a table has been asked for meanwhile, the rows were not at one position. */
static void take_validation(Run *run, const Verdict *verdict)
{
    run->beside.due_ms = clock_ms();
    if (verdict->code == PGS_EXIT_OK || !can_validate(run))
        return;
    if (verdict->code != PGS_EXIT_TRANSIENT)
        verdict_enforce(verdict);
    run->beside.due_ms += LONGEST_PAUSE_MS;
}

/* Each of its tables has been taken over by the stream, or has been asked for anew. */
static bool is_superseded(const Run *run, const Census *census)
{
    return census->in_hand == 0 && pipe_news(run->beside.pipe)->copy_begun;
}

static bool take_verdict(Run *run)
{
    Census census = take_census(run);
    const bool superseded = is_superseded(run, &census);
    const Verdict verdict = finish(run);
    const bool was_copy = run->beside.tables.count > 0;
    const bool called_off = verdict.code == PGS_EXIT_TRANSIENT && !verdict.outdated;

    oidmap_clear(&census.ready, NULL);
    oidmap_clear(&run->beside.tables, NULL);
    if (run->sink->kind != SINK_TARGET) {
        run->beside.ruled_out = true;
    } else if (!was_copy) {
        take_validation(run, &verdict);
    } else if (census.pending == 0 || (superseded && called_off)) {
        run->beside.pause_ms = 0;
        run->beside.due_ms = clock_ms();
    } else if (verdict.outdated) {
        take_setback(run);
        return false;
    } else if (verdict.code != PGS_EXIT_TRANSIENT && verdict.code != PGS_EXIT_OK) {
        rule_out(run);
    } else {
        log_warning("%s: %s; copying again", verdict.stage, verdict.message);
        take_setback(run);
    }
    return !run->beside.ruled_out;
}

/* A feed's stream knows of the tables that waited when it began, and those have their probe. */
static bool take_moves(Run *run)
{
    Census census = take_census(run);
    const bool any_ready = census.ready.count > 0;

    oidmap_clear(&census.ready, NULL);
    if (run->beside.tables.count > 0 && census.pending == 0) {
        log_info("%zu table%s caught up with the stream", run->beside.tables.count,
                 run->beside.tables.count == 1 ? " has" : "s have");
        run->beside.pause_ms = 0;
        beside_stop(run);
    } else if (run->beside.tables.count > 0 && is_superseded(run, &census)) {
        beside_stop(run); /* on an idle source it would never notice */
    }
    if (run->beside.pipe || run->beside.due_ms > clock_ms())
        return true;
    if (!any_ready) {
        if (can_validate(run))
            run->beside.pipe = pipe_fork("pgs-copy", validate, run);
        return true;
    }

    const bool possible = beside_is_possible(run);
    run_leave_source(run);
    if (possible)
        beside_start(run);
    return possible;
}

bool beside_tend(Run *run, bool moved)
{
    if (run->beside.pipe && pipe_is_over(run->beside.pipe) && !take_verdict(run))
        return false;
    if (beside_due_in(run) == 0) {
        run->beside.due_ms = 0;
        moved = true;
    }
    return !moved || take_moves(run);
}

int64_t beside_due_in(const Run *run)
{
    if (run->beside.pipe)
        return pipe_is_over(run->beside.pipe) ? 0 : INT64_MAX;
    return run->beside.due_ms != 0 ? MAX(run->beside.due_ms - clock_ms(), 0) : INT64_MAX;
}
