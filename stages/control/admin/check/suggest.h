/* `check --suggest-filter`. Values are sampled and judged on the source, and none leaves it. */
#ifndef PGS_ADMIN_SUGGEST_H
#define PGS_ADMIN_SUGGEST_H

#include "cli/settings.h"

/* Prints a filter that names every column, under "mask" or under "keep". */
void suggest_filter(Settings *settings);

#endif
