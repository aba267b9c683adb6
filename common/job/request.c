#include "job/request.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/query.h"
#include "rules/rules.h"
#include "source/publication.h"

OidMap request_describe(Conn *source, const char *oids, StoredTable model)
{
    OidMap described = publication_describe(source, publication_name(source->settings), oids);
    OidMap tables = {0};

    for (size_t i = 0; i < described.count; i++) {
        const Relation *relation = ((const PublishedTable *) described.entries[i].value)->relation;
        const Landing landing =
            rules_landing(rules_of(source->settings), relation->schema, relation->name);
        StoredTable *table = xcalloc(1, sizeof *table);

        *table = model;
        table->schema = xstrdup(landing.schema);
        table->name = xstrdup(landing.table);
        oidmap_put(&tables, relation->oid, table);
    }
    oidmap_clear(&described, published_table_free);
    return tables;
}

OidMap request_recall(Store *store, const char *published, Lsn reached)
{
    OidMap tables = store_read_tables(store);

    for (size_t i = 0; i < tables.count; i++) {
        const StoredTable *table = tables.entries[i].value;
        const uint32_t oid = tables.entries[i].oid;
        const bool arrived = table->copying_at != LSN_NONE && reached >= table->copying_at;
        const TableState state =
            arrived || !sql_lists_oid(published, oid) ? TABLE_CURRENT : TABLE_WAITING;

        if (state != table->state)
            store_move_tables(store, number_text(oid).text, table->state, state, LSN_NONE);
    }
    oidmap_clear(&tables, stored_table_free);
    return store_read_tables(store);
}
