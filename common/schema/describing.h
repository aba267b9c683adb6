/* Running describe.sql, or a query that has it inside. */
#ifndef PGS_SCHEMA_DESCRIBING_H
#define PGS_SCHEMA_DESCRIBING_H

#include <jansson.h>

#include "pg/query.h"

enum {
    FAMILIES_A_FRAME = 50
};

/* Up to `count` ids of a list, as an SQL array; newly allocated. */
char *ids_as_array(const json_t *ids, size_t first, size_t count);

/* As query_often(), but exits with a passing fault if the schema has changed under it. */
PGresult *describing_query(Conn *conn, const char *sql, Params params);

#endif
