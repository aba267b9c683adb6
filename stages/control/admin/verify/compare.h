/* Comparing tables by sums of their rows' hashes, which need no order and little memory. */
#ifndef PGS_VERIFY_COMPARE_H
#define PGS_VERIFY_COMPARE_H

#include "subject.h"

/* Gives each an outcome, and for a difference finds keys. The largest should come first. */
void compare_subjects(Pool *pool, Subject *const *subjects, size_t count);

#endif
