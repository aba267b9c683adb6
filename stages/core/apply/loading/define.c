#include "define.h"

#include <stdlib.h>

#include "base/hint.h"
#include "base/mem.h"
#include "cli/supervision.h"
#include "core/apply/rows/copyin.h"
#include "core/apply/rows/inspect.h"
#include "core/apply/schema/follow.h"
#include "core/apply/schema/keep.h"
#include "core/apply/schema/widen.h"
#include "job/feeders.h"
#include "pg/error.h"
#include "pg/query.h"
#include "sink/target.h"
#include "store/copies.h"
#include "store/neighbours.h"
#include "store/objects.h"
#include "store/position.h"
#include "store/sequences.h"
#include "store/shards.h"
#include "store/steps.h"

static void begin(Definer *definer, Applier *applier, const Frame *frame)
{
    Conn *target = applier->target;

    steps_run_due(target); /* what an interrupted start has left */
    query_run(target, "BEGIN", NO_PARAMS);
    definer->snapshot = schema_begin_parse(frame);
    definer->starts_job = applier->job.bookmark.position == LSN_NONE;
    definer->base = steps_next_base(target);

    /* Beside the stream, the tables have a position of their own, and the job's must stay free. */
    if (applier->beside != LSN_NONE) {
        definer->position = applier->beside;
        return;
    }
    definer->position = position_start(target, applier->header.start);
    definer->has_reading =
        definer->snapshot <= applier->reading.position || definer->snapshot < definer->position;
}

static ExitCode refusal_code(const Definer *definer)
{
    return definer->starts_job ? PGS_EXIT_PREREQUISITE : PGS_EXIT_CONFLICT;
}

/*
 * Rows are ours to remove if the job has begun on the table before. Those of a `partial` copy have
 * nothing to keep.
 */
static void clear_the_way(Definer *definer, const Applier *applier, Table *table, bool ours,
                          bool partial)
{
    Conn *target = applier->target;
    Problem problem = {0};

    if (!table_describe(table, target, &problem))
        die_hint(refusal_code(definer), follow_advice(applier, &problem), "%s", problem.message);
    if (!target_has_rows(target, table->target->rows))
        return;
    if (!ours && !setting_is_on(applier->settings, SET_REPLACE) &&
        !(table->target->partitioned && tables_have_all_rows_of(target, table->target->scan)))
        die_hint(refusal_code(definer), HINT_NOT_EMPTY, "table \"%s\" is not empty on the target",
                 table->label);
    if (!partial)
        keep_table(target, table);
    *APPEND(definer->to_empty, definer->to_empty_count) = table;
}

static void record(const Definer *definer, Conn *target, const Relation *relation,
                   const TableNotice *notice, bool filled)
{
    const bool beside = setting_given(target->settings, SET_BESIDE);

    /* Changes to a table that had this name before must not reach its successor. */
    if (!definer->starts_job && !beside)
        tables_displace_namesakes(target, relation);
    copies_begin(target, relation, notice, definer->snapshot, filled, beside);
}

static void take_table(Definer *definer, Applier *applier, const Frame *frame)
{
    Conn *target = applier->target;
    const TableNotice notice = table_notice_parse(frame);
    Table *table = relation_lookup(&applier->tables, notice.relation);
    CopyRecord stored = copies_lock(target, notice.relation);
    const bool beside = applier->beside != LSN_NONE;
    const bool called_off = beside && !stored.copying_beside;
    const bool known = stored.ours;
    const Lsn copied_at = known ? stored.copied_at : LSN_NONE;
    const Lsn copying_at = known ? stored.copying_at : LSN_NONE;
    const bool partial = known && !stored.filled;
    const bool replace_at_once = known && !partial && notice.pieces == 1;

    const bool awaits_rename = known && (applier->asked.len > 0 || beside) &&
                               (strcmp(stored.schema, table->relation->schema) != 0 ||
                                strcmp(stored.name, table->relation->name) != 0);

    copy_record_free(&stored);
    if (called_off)
        die(PGS_EXIT_TRANSIENT, "the copy has been called off");
    if (copying_at >= definer->snapshot ||
        (definer->snapshot < applier->reading.position && !beside) ||
        (copied_at != LSN_NONE && MAX(copied_at, definer->position) >= definer->snapshot))
        return; /* the target has this copy or a later one, or is in the middle of it */

    if (definer->snapshot < definer->position || applier->outdated_timeline)
        die_hint(PGS_EXIT_CONTINUITY, for_job("Take a new copy with \"pgs resync\"."),
                 "there is a gap: the copy of table \"%s\" is from %s, and the job is at %s",
                 table->label, lsn_text(definer->snapshot).text, lsn_text(definer->position).text);

    if (awaits_rename)
        die_hint(PGS_EXIT_CONFLICT, follow_advice(applier, &(Problem){0}),
                 "table \"%s\" has been renamed on the source", table->label);

    feeders_require_none(target, table->relation->schema, table->relation->name,
                         refusal_code(definer));
    if (!target_has_table(target, table->relation->schema, table->relation->name))
        definer->creates = true;
    else if (!replace_at_once)
        clear_the_way(definer, applier, table, known, partial);
    record(definer, target, table->relation, &notice, replace_at_once);

    TableNotice *kept = xcalloc(1, sizeof *kept);
    *kept = notice;
    free(oidmap_put(&definer->notices, notice.relation, kept));
}

/*
 * An object that exists already is taken to be the source's, but a new table can have no index yet.
 * Nor can it share a sequence, unless that stands alone.
 */
static void require_free_name(const Definer *definer, const Applier *applier, const Step *step)
{
    static const char sql[] =
        "SELECT relname, coalesce(indrelid, refobjid, c.oid)::regclass FROM pg_class c"
        " LEFT JOIN pg_index ON indexrelid = c.oid"
        " LEFT JOIN pg_depend ON (classid, objid, refclassid) = (c.tableoid, c.oid, c.tableoid)"
        "  AND deptype IN ('a', 'i')"
        " WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = $2)"
        "  AND relname = (SELECT CASE WHEN $1 <> 'CONSTRAINT' THEN $3 ELSE (parse_ident("
        "   substring($4 FROM 'ADD CONSTRAINT ((?:\"[^\"]*\")+|\\S+)')))[1] END::name)"
        "  AND NOT (relkind = 'S' AND refobjid IS NULL AND $4 ^@ 'CREATE SEQUENCE')";
    static char hint[] = "Rename that one on the target, or drop it, then run again.";

    if (strcmp(step->kind, "INDEX") != 0 && strcmp(step->kind, "CONSTRAINT") != 0 &&
        strcmp(step->kind, "SEQUENCE") != 0)
        return;

    PGresult *holder =
        query_often(applier->target, sql, PARAMS(step->kind, step->schema, step->name, step->sql));

    if (PQntuples(holder) > 0)
        die_hint(refusal_code(definer), follow_advice(applier, &(Problem){.hint = hint}),
                 "a new table needs the name \"%s.%s\", which on the target belongs to %s",
                 step->schema, PQgetvalue(holder, 0, 0), PQgetvalue(holder, 0, 1));
    PQclear(holder);
}

/*
 * Earlier changes may put rows of a new partition's range into the default one. So it stands alone
 * until the target is caught up, and is then attached from its description.
 */
static bool attaches_too_soon(const Definer *definer, const Applier *applier, const Step *step)
{
    return !definer->starts_job && applier->reading.mode == DDL_ADD &&
           (strcmp(step->kind, "TABLE ATTACH") == 0 || strcmp(step->kind, "INDEX ATTACH") == 0) &&
           oidmap_get(&definer->missing, step->relation) &&
           object_is_unrouted(applier->target, step->relation);
}

/* A shard's foreign keys are NOT VALID, which a partitioned table's cannot be before 18. */
static void add_step(const Definer *definer, Conn *target, Step step, uint64_t weight)
{
    char *sql = widen_sql(target, step.relation ? step.kind : "", step.sql);

    step.sql = sql;
    step.optional |= shard_text(target) && strcmp(step.kind, "FK CONSTRAINT") == 0;
    steps_add(target, &step, definer->base, weight);
    free(sql);
}

static void take_step(Definer *definer, const Applier *applier, const Frame *frame)
{
    Conn *target = applier->target;
    const Step step = step_parse(frame);
    const TableNotice *notice = oidmap_get(&definer->notices, step.relation);

    if (!definer->creates || attaches_too_soon(definer, applier, &step))
        return;
    add_step(definer, target, step, notice ? notice->size : 0);
    definer->last_id = MAX(definer->last_id, step.id);
    if (strcmp(step.kind, "TABLE") != 0) {
        if (oidmap_get(&definer->missing, step.relation))
            require_free_name(definer, applier, &step);
    } else if (target_has_table(target, step.schema, step.name)) {
        *APPEND(definer->existing, definer->existing_count) = definer->base + step.id;
    } else {
        oidmap_put(&definer->missing, step.relation, definer);
    }
}

/* The loader builds them side by side, and without holding up a stream. Later they are found made.
 */
static void add_index_steps(Definer *definer, const Applier *applier)
{
    for (size_t i = 0; i < definer->notices.count; i++) {
        const TableNotice *notice = definer->notices.entries[i].value;
        const Table *table = relation_lookup(&applier->tables, notice->relation);

        /* Other shards' rows may not be ready for them. */
        if (table->shard &&
            neighbours_feed(applier->target, table->relation->schema, table->relation->name))
            continue;

        json_t *unbuilt = objects_read_unbuilt(applier->target, notice->relation);

        for (size_t k = 0; k < json_array_size(unbuilt); k++) {
            const json_t *index = json_array_get(unbuilt, k);

            add_step(definer, applier->target,
                     (Step){.id = ++definer->last_id,
                            .relation = notice->relation,
                            .phase = PHASE_INDEX,
                            .optional = true,
                            .kind = field_text(index, "kind"),
                            .schema = "",
                            .name = field_text(index, "name"),
                            .sql = field_text(index, "create")},
                     notice->size);
        }
        json_decref(unbuilt);
    }
}

static void lift_lax_checks(const Definer *definer, Applier *applier)
{
    Buf oids = {0};

    for (size_t i = 0; i < definer->notices.count; i++)
        sql_list_oid(&oids, definer->notices.entries[i].oid);
    objects_lift_lax_checks(applier->target, buf_str(&oids));
    buf_free(&oids);
}

/* By then the indexes stand, and a key's last value is quick to find. */
static void add_analyze_steps(Definer *definer, const Applier *applier)
{
    for (size_t i = 0; i < definer->notices.count; i++) {
        const TableNotice *notice = definer->notices.entries[i].value;
        const Table *table = relation_lookup(&applier->tables, notice->relation);
        char *name = sql_table_name(table->relation->schema, table->relation->name);
        char *catch_up = sequences_catch_up_sql(applier->settings, name);
        char *sql = xsprintf("%s; ANALYZE %s", catch_up, name);

        steps_add(applier->target,
                  &(Step){.id = ++definer->last_id,
                          .phase = PHASE_ANALYZE,
                          .optional = true,
                          .kind = "statistics for",
                          .schema = table->relation->schema,
                          .name = table->relation->name,
                          .sql = sql},
                  definer->base, notice->size);
        free(sql);
        free(catch_up);
        free(name);
    }
}

static void end(Definer *definer, Applier *applier)
{
    Conn *target = applier->target;
    char *adoption = objects_adoption_sql(applier->settings, !definer->starts_job);

    if (definer->to_empty_count > 0) {
        PGresult *result = empty_tables(target, definer->to_empty, definer->to_empty_count);
        if (!result_is_ok(result))
            error_die(target, result, "empty the tables");
        PQclear(result);
    }
    for (size_t i = 0; i < definer->existing_count; i++)
        steps_leave_out(target, definer->existing[i]);
    if (!definer->starts_job && definer->notices.count > 0 && applier->reading.mode != DDL_STOP)
        lift_lax_checks(definer, applier);
    if (applier->reading.mode != DDL_STOP && !definer->starts_job)
        add_index_steps(definer, applier);
    if (definer->starts_job)
        objects_expect_made(target);
    add_analyze_steps(definer, applier);
    steps_add(target,
              &(Step){.id = ++definer->last_id,
                      .phase = PHASE_DEFINE,
                      .kind = "the record of",
                      .schema = "",
                      .name = "the schema",
                      .sql = adoption},
              definer->base, 0);
    steps_define(target, refusal_code(definer));
    applier->job.bookmark.position = definer->position;
    if (applier->reading.unsettled && applier->beside == LSN_NONE)
        follow_retry(applier);
    applier_read_copies(applier);
    free(adoption);

    /* Those commits did not wait for the disk, and other sessions are about to rely on them. */
    job_flush(target);
    supervision_report(REPORT_COPY_DONE, 0, 0, NULL); /* the rows' clock starts */
}

void definer_take(Definer *definer, Applier *applier, const Frame *frame)
{
    if (frame->kind == FRAME_SCHEMA_BEGIN) {
        begin(definer, applier, frame);
    } else if (frame->kind == FRAME_READING) {
        if (!definer->has_reading)
            follow_reading(applier, frame, definer->snapshot, definer->starts_job);
    } else if (frame->kind == FRAME_TABLE) {
        take_table(definer, applier, frame);
    } else if (frame->kind == FRAME_STEP) {
        take_step(definer, applier, frame);
    } else if (frame->kind == FRAME_SCHEMA_END || frame->kind == FRAME_ABORT) {
        if (frame->kind == FRAME_SCHEMA_END)
            end(definer, applier);
        else
            query_run(applier->target, "ROLLBACK", NO_PARAMS);
        applier_load_reading(applier);
        oidmap_clear(&definer->notices, free);
        oidmap_clear(&definer->missing, NULL);
        free(definer->to_empty);
        free(definer->existing);
        *definer = (Definer){0};
    }
}
