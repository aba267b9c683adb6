/* Reads a piece of a table under the snapshot, and writes it as a unit of ROWS frames. */
#ifndef PGS_SNAPSHOT_ROWS_H
#define PGS_SNAPSHOT_ROWS_H

#include "format/writer.h"
#include "source/export.h"
#include "source/publication.h"
#include "source/worklist.h"

/*
 * False, with nothing written, if the table has been truncated, rewritten, renamed or dropped since
 * the snapshot, which would then show it as empty. A request to stop withdraws the unit.
 */
bool rows_write(Writer *out, Conn *source, const Export *export, const PublishedTable *table,
                const Work *work, uint32_t piece);

#endif
