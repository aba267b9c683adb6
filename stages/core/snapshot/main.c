/*
 * pgs-snapshot: creates the slot, and writes the schema and the rows as of its snapshot.
 *
 * Given a command, it holds the snapshot while that runs; each pgs-snapshot under the command then
 * writes one part, so that parts can be copied side by side.
 */
#include <stdlib.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/process.h"
#include "cli/stage.h"
#include "cli/supervision.h"
#include "format/mend.h"
#include "job/checks.h"
#include "job/gap.h"
#include "job/reading.h"
#include "parts.h"
#include "pg/connect.h"
#include "rows.h"
#include "schema.h"
#include "source/dumper.h"
#include "source/retention.h"
#include "source/source.h"
#include "source/trigger.h"

static const Program program = {
    .name = "pgs-snapshot",
    .summary = "create the slot, and write the schema and the rows as of its snapshot",
    .operands = "[-- COMMAND...]",
    .example = "pgs-snapshot --source dbname=shop | pgs-apply --target dbname=copy",
    .settings = SETTINGS(SET_SOURCE, SET_JOB, SET_PUBLICATION, SET_TABLES, SET_TEE, SET_FAILOVER,
                         SET_PG_DUMP, SET_ENCODING, SET_TIMEOUT, SET_WORK, SET_EXPORTED, SET_PART,
                         SET_JOBS, SET_SPLIT_SIZE, SET_DDL, SET_KEYLESS, SET_READING),
    .drains = true,
};

static const char *unfinished_job; /* whose new slot has no whole copy yet */
static json_t *reading;            /* NULL if the sink is to have none */

static void warn_if_unfinished(void)
{
    if (unfinished_job)
        supervision_warn_of_unfinished_copy(unfinished_job);
}

/* The list comes before the snapshot, so that every table in it is published from the start. */
static WorkList plan_whole_job(Settings *settings, Conn *source)
{
    char *tables = NULL;

    if (slot_read(source, setting_text(settings, SET_JOB)).exists) {
        tables = publication_tables(source, publication_name(settings));
    } else {
        Findings findings = {0};

        tables = publication_planned_tables(source);
        check_source_server(&findings, source);
        check_source_tables(&findings, source, setting_text(settings, SET_PUBLICATION), tables);
        free(dumper_find(source, &findings));
        findings_enforce(&findings, PGS_EXIT_PREREQUISITE);
        if (!setting_given(settings, SET_PUBLICATION))
            publication_create(source, tables, NULL);
        setting_put_default(settings, SET_ENCODING, trigger_needed_encoding(source));
        reading = reading_take(source, NULL, true);
    }

    const WorkList list = worklist_measure(source, tables);
    free(tables);
    return list;
}

static Export start_copy(Conn *source, const WorkList *list)
{
    if (list->count == 0 && slot_read(source, conn_job(source)).exists)
        return export_create_inexact(source);

    const Export export = export_create(source, true);
    uint64_t bytes = 0;

    for (size_t i = 0; i < list->count; i++)
        bytes += list->items[i].size;
    supervision_report(REPORT_COPY_TOTAL, (int64_t) list->count, (int64_t) bytes, NULL);
    unfinished_job = conn_job(source);
    if (!getenv(RUN_DIR_VARIABLE))
        (void) atexit(warn_if_unfinished);
    return export;
}

static OidMap describe(Conn *source, const Export *export, const WorkList *list, Part part)
{
    char *oids = worklist_oids(list, part.first, part.count, 0);

    export_begin(export, source);
    const OidMap tables = publication_describe(source, export->header.publication, oids);
    query_run(source, "ROLLBACK", NO_PARAMS);

    for (size_t i = part.first; i < part.first + part.count; i++) {
        const PublishedTable *table = oidmap_get(&tables, list->items[i].oid);
        if (table)
            table->relation->binary = list->items[i].flags & WORK_BINARY;
    }
    free(oids);
    return tables;
}

/* Returns a table that the snapshot could not serve, or NULL. The others are written even so. */
static const Relation *write_rows(Writer *out, Conn *source, const Export *export,
                                  const WorkList *list, Part part, const OidMap *tables)
{
    const Relation *changed = NULL;

    for (const Work *work = &list->items[part.first]; work < &list->items[part.first + part.count];
         work++) {
        const PublishedTable *table = oidmap_get(tables, work->oid);

        for (uint32_t piece = 0; table && piece < work_pieces(source->settings, work); piece++) {
            if ((part.piece == ALL_PIECES || part.piece == piece) && !stop_is_requested() &&
                !rows_write(out, source, export, table, work, piece))
                changed = table->relation;
        }
    }
    return changed;
}

static void write_stream(Writer *out, Conn *source, const Export *export, const WorkList *list)
{
    const char *wanted = setting_text(source->settings, SET_PART);
    const bool with_schema = !wanted || strcmp(wanted, "schema") == 0;
    const Part part = with_schema ? (Part){0, list->count, ALL_PIECES}
                                  : part_parse(source->settings, list, wanted);
    OidMap tables = describe(source, export, list, part);
    const Relation *changed = NULL;

    header_put(writer_buf(out), &export->header);
    if (with_schema)
        schema_write(out, source, export, list, &tables, reading);
    if (!wanted || !with_schema)
        changed = write_rows(out, source, export, list, part, &tables);
    frame_put_empty(writer_buf(out), FRAME_END);
    writer_close(out);

    if (changed)
        die_hint(PGS_EXIT_TRANSIENT, "Take another snapshot.",
                 "table \"%s.%s\" was truncated, rewritten or altered after the snapshot, and must "
                 "be copied again",
                 changed->schema, changed->name);
    oidmap_clear(&tables, published_table_free);
}

static int hold_for(Settings *settings, char *const *command, Conn *source, const Export *export)
{
    char *token = export_token(export);

    setting_put(settings, SET_EXPORTED, token);
    setting_put(settings, SET_UNTIL, lsn_text(export->lsn).text);
    settings_export(settings);
    free(token);

    const pid_t child = process_start(command, -1, -1);
    int status = 0;

    while (!process_wait_for(child, RETENTION_REPORT_MS, &status))
        retention_report(source);
    return status > KILLED_BY_SIGNAL ? PGS_EXIT_TRANSIENT : status;
}

int main(int argc, char **argv)
{
    static Settings settings;
    const Operands command = stage_init(&settings, &program, argc, argv);
    const char *part = setting_text(&settings, SET_PART);
    const bool listed = setting_given(&settings, SET_WORK) || part || command.count > 0;
    WorkList list = {0};
    int status = PGS_EXIT_OK;

    if (listed)
        list = worklist_read(setting_required(&settings, SET_WORK));
    if (part && strcmp(part, "list") == 0) {
        parts_print(&settings, &list);
        free(list.items);
        return PGS_EXIT_OK;
    }

    Writer *out = command.count == 0 ? writer_open(STDOUT_FILENO) : NULL;
    if (out && setting_given(&settings, SET_TEE))
        mend_and_tee(out, setting_text(&settings, SET_TEE));

    Conn *source = conn_open(&settings, CONN_SOURCE);
    if (listed && !setting_is_on(&settings, SET_CLONE) && (!part || strcmp(part, "schema") == 0))
        reading = reading_load(&settings);
    if (!listed)
        list = plan_whole_job(&settings, source);

    Export export = part || setting_given(&settings, SET_EXPORTED)
                        ? export_adopt(source, setting_required(&settings, SET_EXPORTED))
                        : start_copy(source, &list);
    if (export.walsender && gap_hides_columns(reading, source))
        die(PGS_EXIT_TRANSIENT, "the source's schema changed while it was being read");
    if (out)
        write_stream(out, source, &export, &list);
    else
        status = hold_for(&settings, command.items, source, &export);
    conn_close(source);

    if (status == PGS_EXIT_OK && !stop_is_requested())
        unfinished_job = NULL;
    export_close(&export);
    json_decref(reading);
    free(list.items);
    return status;
}
