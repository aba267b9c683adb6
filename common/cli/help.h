/* What a program says of itself: --help, its manual page, and its words for a shell to complete. */
#ifndef PGS_CLI_HELP_H
#define PGS_CLI_HELP_H

#include "cli/program.h"

/*
 * If `argument` is -h, --help, --help=man, --help=words or --version, answers it and exits.
 * `commands` ends with NULL, and is itself NULL for all but the front door.
 */
void help_answer(const char *argument, const Program *program, const Program *const *commands);

#endif
