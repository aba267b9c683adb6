/* The two ways to learn the lineage of tables, which the rules need; see lineage.h. */
#ifndef PGS_SCHEMA_FAMILIES_H
#define PGS_SCHEMA_FAMILIES_H

#include <jansson.h>

#include "pg/conn.h"

/* Learns it from the source, unless the job has no filter. */
void lineage_read(Conn *source);

/* Learns it from the tables that a DDL or READING frame describes. */
void lineage_learn(const json_t *message);

#endif
