/* The LOOK frames of a schema unit: descriptions of what has changed, and then the look itself. */
#ifndef PGS_SNAPSHOT_DESCRIBE_H
#define PGS_SNAPSHOT_DESCRIBE_H

#include "format/writer.h"
#include "job/look.h"
#include "source/export.h"

/* The listed tables are described too, along with whatever any of these need. */
void describe_look(Writer *out, Conn *source, const Export *export, json_t *look,
                   const WorkList *list);

#endif
