/*
 * A version is a digest that changes whenever a family's description may have. As text, versions
 * are a line for each family, in order: its id, its version, and a mark. A mark changes when the
 * meaning of rows may have, in a way that the stream does not show.
 */
#ifndef PGS_SOURCE_VERSIONS_H
#define PGS_SOURCE_VERSIONS_H

#include "pg/conn.h"

/* These three return newly allocated text. While the pulse stays the same, so do all versions. */
char *versions_read_pulse(Conn *source);
char *versions_read(Conn *source);
char *versions_read_table(Conn *source, uint32_t oid);

/* True if `all` has that table's line, or there is none to have. */
bool versions_include(const char *all, const char *line);

/* The marks are NULL on a side that lacks the family. The strings last for the call. */
typedef void VersionVisitor(const char *id, const char *mark_then, const char *mark_now,
                            void *context);

/* Calls the visitor for each family that differs. */
void versions_compare(const char *then, const char *now, VersionVisitor *visit, void *context);

/* `then`, in which each family that differs `now` has a version that none can have. Allocated. */
char *versions_void_changed(const char *then, const char *now);

#endif
