/* A filter's renames, applied to a catalog. */
#ifndef PGS_SCHEMA_RENAME_H
#define PGS_SCHEMA_RENAME_H

#include "schema/catalog.h"

/* In keys and SQL, but not in the text of a function's body. `conn` is only asked to quote. */
void rename_as_landed(Catalog *catalog, Conn *conn);

#endif
