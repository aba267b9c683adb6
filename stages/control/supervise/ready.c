#include "ready.h"

#include <stdlib.h>

#include "base/mem.h"
#include "job/feeders.h"
#include "job/fit.h"
#include "job/reading.h"
#include "job/request.h"
#include "rules/rules.h"
#include "sink/target.h"
#include "source/fingerprints.h"
#include "source/publication.h"
#include "source/source.h"
#include "source/vet.h"
#include "store/steps.h"
#include "store/tables.h"

static void require_tables_on_target(Run *run, const char *oids)
{
    OidMap tables = publication_describe(run->source, publication_name(run->settings), oids);

    for (size_t i = 0; i < tables.count; i++) {
        const Relation *relation = ((const PublishedTable *) tables.entries[i].value)->relation;
        const Landing landing =
            rules_landing(rules_of(run->settings), relation->schema, relation->name);

        if (!target_has_table(store_conn(run->store), landing.schema, landing.table))
            die_hint(PGS_EXIT_CONFLICT,
                     "Create it there and run again, which copies its rows; or run with --ddl add.",
                     "table \"%s.%s\" is published, and does not exist on the target",
                     relation->schema, relation->name);
    }
    oidmap_clear(&tables, published_table_free);
}

/* A table that left the publication while it waited gets no copy, and none of its changes. */
static void give_up_unpublished(Run *run, const OidMap *stored, const OidMap *published)
{
    OidMap fingerprints = fingerprints_parse(field_text(run->reading, KEY_FINGERPRINTS));
    Buf oids = {0};

    for (size_t i = 0; i < stored->count; i++) {
        const StoredTable *table = stored->entries[i].value;
        const uint32_t oid = stored->entries[i].oid;
        const Fingerprint *fingerprint = oidmap_get(&fingerprints, oid);

        if (table->state == TABLE_CURRENT || oidmap_get(published, oid))
            continue;
        sql_list_oid(&oids, oid);
        if (!fingerprint || fingerprint->root == 0) /* or else it has come under a root */
            log_warning("table \"%s.%s\" is no longer published, and was not copied", table->schema,
                        table->name);
    }
    if (oids.len > 0)
        tables_give_up(store_conn(run->store), buf_str(&oids), source_mark_now(run->source));
    oidmap_clear(&fingerprints, free);
    buf_free(&oids);
}

WorkList ready_fit(Run *run, const char *oids, bool strict)
{
    Conn *target = store_conn(run->store);
    WorkList list = worklist_measure(run_source(run), oids);
    Findings findings = {0};

    feeders_check(&findings, run->source, target, oids);
    findings_enforce(&findings, PGS_EXIT_CONFLICT);
    fit_tables(&list, run->source, target, publication_name(run->settings), true, &findings);
    if (strict)
        findings_enforce(&findings, PGS_EXIT_CONFLICT);
    findings_free(&findings);
    return list;
}

static bool is_due(const Run *run, uint32_t oid, const StoredTable *table)
{
    if (oidmap_get(&run->beside.tables, oid))
        return false;
    if (!table || table->state != TABLE_CURRENT || reading_lists_table(run->reading, "copied", oid))
        return true;
    return reading_lists_table(run->reading, "new", oid) &&
           table->copied_at <= field_lsn(run->last, "position");
}

void ready_list_due(Run *run)
{
    char *oids = publication_tables(run_source(run), publication_name(run->settings));
    OidMap stored = store_read_tables(run->store);
    const DdlMode mode = description_mode(run->reading);
    bool will_alter = mode_drops(mode);
    OidMap published = {0};
    Buf unknown = {0};
    Buf due = {0};

    steps_define_leftovers(store_conn(run->store));
    vet_rules_on_source(run->source, publication_name(run->settings), oids);
    for (char *at = oids; *at; at += *at == ',') {
        const uint32_t oid = (uint32_t) strtoul(at, &at, 10);
        const StoredTable *table = oidmap_get(&stored, oid);
        const bool known = table && table->ours;

        oidmap_put(&published, oid, run);
        if (!is_due(run, oid, table))
            continue;
        sql_list_oid(&due, oid);
        if (!known)
            sql_list_oid(&unknown, oid);

        /*
         * The reading's changes come before the rows, and may well mend whatever does not fit yet.
         */
        will_alter |= known && (table->state == TABLE_WAITING || field_flag(run->reading, "news"));
    }
    if (mode == DDL_STOP)
        require_tables_on_target(run, buf_str(&unknown));
    give_up_unpublished(run, &stored, &published);

    free(run->due.items);
    run->due = due.len > 0 ? ready_fit(run, buf_str(&due), !will_alter) : (WorkList){0};
    buf_free(&due);
    buf_free(&unknown);
    oidmap_clear(&published, NULL);
    oidmap_clear(&stored, stored_table_free);
    free(oids);
}

void ready_pass_over_due(Run *run)
{
    char *oids = worklist_oids(&run->due, 0, run->due.count, 0);

    tables_mark_waiting(store_conn(run->store), oids);
    free(oids);
}

void ready_request_copies(Run *run)
{
    char *oids = worklist_oids(&run->due, 0, run->due.count, 0);
    OidMap tables = request_describe(run_source(run), oids, (StoredTable){0});

    store_request_copies(run->store, &tables);
    oidmap_clear(&tables, stored_table_free);
    free(oids);
}

Lsn ready_latest_copy(Run *run)
{
    OidMap tables = store_read_tables(run->store);
    Lsn latest = LSN_NONE;

    for (size_t i = 0; i < tables.count; i++) {
        const StoredTable *table = tables.entries[i].value;

        if (table->state == TABLE_CURRENT)
            latest = MAX(latest, table->copied_at);
    }
    oidmap_clear(&tables, stored_table_free);
    return latest;
}
