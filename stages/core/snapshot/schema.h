/* Writes a snapshot's schema unit: the tables to come, and the steps that create them. */
#ifndef PGS_SNAPSHOT_SCHEMA_H
#define PGS_SNAPSHOT_SCHEMA_H

#include "base/oidmap.h"
#include "format/writer.h"
#include "schema/description.h"
#include "source/export.h"
#include "source/worklist.h"

/* `tables` is what publication_describe() gave for the list. */
void schema_write(Writer *out, Conn *source, const Export *export, const WorkList *list,
                  const OidMap *tables, json_t *reading);

#endif
