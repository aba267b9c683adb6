/* Shows how a copy is getting on: as a live bar on a terminal, otherwise as lines in the log. */
#ifndef PGS_SUPERVISE_PROGRESS_H
#define PGS_SUPERVISE_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

#include "cli/settings.h"

void progress_start(const Settings *settings, int64_t tables, int64_t bytes);
void progress_add(const Settings *settings, int64_t tables, int64_t bytes);

/* Shows it if that is due. Returns the milliseconds until it next is; INT64_MAX if never. */
int64_t progress_tick(const Settings *settings);

bool progress_is_unfinished(void);

#endif
