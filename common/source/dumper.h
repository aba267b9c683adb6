/* Finding a pg_dump that can read the source; none reads a server newer than itself. */
#ifndef PGS_SOURCE_DUMPER_H
#define PGS_SOURCE_DUMPER_H

#include "pg/findings.h"

/* The program's path, newly allocated; or NULL, with a finding that says what to install. */
char *dumper_find(const Conn *source, Findings *findings);

#endif
