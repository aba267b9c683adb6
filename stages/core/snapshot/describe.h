/* The READING frames of a schema unit: descriptions of what has changed, and then the reading
 * itself. */
#ifndef PGS_SNAPSHOT_DESCRIBE_H
#define PGS_SNAPSHOT_DESCRIBE_H

#include "format/writer.h"
#include "job/reading.h"
#include "source/export.h"

/* The listed tables are described too, along with whatever any of these need. */
void describe_reading(Writer *out, Conn *source, const Export *export, json_t *reading,
                      const WorkList *list);

#endif
