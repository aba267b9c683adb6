/* What the default style says of a change of the schema. */
#ifndef PGS_JSON_DDL_H
#define PGS_JSON_DDL_H

#include "format/frame.h"

/*
 * The members of a JSON object, without its braces, for a DDL or READING frame. They are newly
 * allocated, and in the stream's encoding. NULL if the frame has nothing to show.
 */
char *ddl_fields(const Frame *frame);

#endif
