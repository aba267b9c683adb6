/* A shard's table or column that is dropped and made again stays, since others may need it. */
#ifndef PGS_APPLY_HEIRS_H
#define PGS_APPLY_HEIRS_H

#include "editor.h"

/* Leaves each to the new object of its name, and has this shard's rows copied again. */
void heirs_take_over(Editor *editor, const Objects *objects);

#endif
