/*
 * The JSON of DDL and READING frames; docs/format.md lists the fields. Its strings are in the
 * stream's encoding, whatever that is, so it is read and written here and not by jansson alone.
 */
#ifndef PGS_SCHEMA_DESCRIPTION_H
#define PGS_SCHEMA_DESCRIPTION_H

#include <jansson.h>

#include "base/lsn.h"
#include "base/oidmap.h"
#include "format/frame.h"

/* Keys as streams, archives and targets have stored them. */
#define KEY_FINGERPRINTS "stamps"
#define KEY_PROPERTIES "facets"

/* In the order of the ddl setting's choices. */
typedef enum {
    DDL_STOP,
    DDL_ADD,
    DDL_FOLLOW,
    DDL_MIRROR,
} DdlMode;

/* True if it keeps the target the same as the source, and so drops what that has dropped. */
static inline bool mode_drops(DdlMode mode)
{
    return mode == DDL_FOLLOW || mode == DDL_MIRROR;
}

/* Exits with PGS_EXIT_DAMAGED if the text is not JSON. */
json_t *description_parse(Bytes text);
json_t *description_from_text(const char *text);

/* Newly allocated; NULL for NULL. */
char *description_text(const json_t *value);

void description_put(Buf *out, FrameKind kind, const json_t *value);

/* NULL if there is no such file. */
json_t *description_load(const char *path);

/* Replaces the file at one stroke. */
void description_save(const json_t *value, const char *path, bool durable);

/* These take NULL too. A field that is missing reads as "", false or LSN_NONE. */
const char *field_text(const json_t *object, const char *key);
bool field_is(const json_t *object, const char *key, const char *text);
bool field_flag(const json_t *object, const char *key);
Lsn field_lsn(const json_t *object, const char *key);
bool field_lists(const json_t *object, const char *key, const char *text);

void field_set(json_t *object, const char *key, const char *text);

/* Newly allocated. SQL that starts with a blank continues the `alter` of the description. */
char *description_complete(const json_t *description, const char *sql);

/* The mode that a reading was taken in. */
DdlMode description_mode(const json_t *reading);

/* An id is a catalog's name and an OID, as in "pg_class/16384". */
json_t *table_id(uint32_t oid);
uint32_t id_oid(const char *id);

/* The set of the tables whose ids a field lists. */
OidMap description_list_oids(const json_t *object, const char *key);

/* True for a table, or anything else in pg_class. */
bool id_is_relation(const char *id);
bool id_is_of(const char *id, const char *catalog);

#endif
