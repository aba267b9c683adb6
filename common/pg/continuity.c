#include "pg/continuity.h"

#include <stdlib.h>

#include "mem.h"
#include "pg/publication.h"
#include "pg/query.h"
#include "pg/source.h"

Header continuity_describe(Conn *source)
{
    Conn *walsender = conn_open(CONN_WALSENDER);
    char *encoding = xstrdup(PQparameterStatus(source->pg, "client_encoding"));
    const Header header = source_describe(source, walsender, publication_name(), encoding);

    free(encoding);
    conn_close(walsender);
    return header;
}

void continuity_require(Conn *source, const Bookmark *bookmark)
{
    const char *name = setting_text(SET_JOB);
    const Slot slot = slot_read(source, name);
    Header header = continuity_describe(source);

    /* The most telling cause first: another source has neither the publication nor the slot. */
    Bookmark identity = *bookmark;
    identity.publication_oid = header.publication_oid;
    const bool current = header_check_continues(&header, &identity);

    source_require_publication(&header);
    slot_require_usable(&slot, name);
    header.start = slot.confirmed;
    header_check_continues(&header, bookmark);

    if (!current ||
        query_is_true(source, "SELECT NOT pg_is_in_recovery() AND pg_current_wal_insert_lsn() < $1",
                      PARAMS(lsn_text(bookmark->position).text)))
        die_hint(PGS_EXIT_CONTINUITY, HINT_START_AGAIN,
                 "the source has gone back to before the job's timeline or position %s, as after a "
                 "restore",
                 lsn_text(bookmark->position).text);
    header_free(&header);
}
