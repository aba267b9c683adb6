/* The end of a stream that has met a transaction which cannot be applied. */
#ifndef PGS_APPLY_HALT_H
#define PGS_APPLY_HALT_H

#include "core/apply/applier.h"

/* Once it is rolled back: notes it for `status` and `skip`, unless another reading may mend it. */
_Noreturn void halt(Applier *applier, const Problem *problem, Lsn commit_lsn);

#endif
