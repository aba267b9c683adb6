/*
 * Adding a primary key or a unique constraint locks out the building of the table's other indexes.
 * Building its index first does not, and the constraint then takes that over in no time.
 */
#ifndef PGS_PG_HALVING_H
#define PGS_PG_HALVING_H

#include "pg/conn.h"

/* Two statements, newly allocated. */
typedef struct {
    char *build;
    char *adopt;
} KeyHalves;

/* Both are NULL unless `sql` is just pg_dump's statement for a plain key on a plain table. */
KeyHalves key_halve(Conn *conn, const char *sql);

#endif
