/* Whether the source can carry on from where a sink has stopped. */
#ifndef PGS_SOURCE_CONTINUITY_H
#define PGS_SOURCE_CONTINUITY_H

#include "format/header.h"
#include "pg/conn.h"

/* As source_describe(), in the encoding that the connection already speaks. */
Header continuity_describe(Conn *source);

/* Exits with PGS_EXIT_CONTINUITY unless the job's slot and publication continue the bookmark. */
void continuity_require(Conn *source, const Bookmark *bookmark);

#endif
