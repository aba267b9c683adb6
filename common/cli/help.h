/* What a program says of itself: --help, its manual page, and its words for a shell to complete. */
#ifndef PGS_CLI_HELP_H
#define PGS_CLI_HELP_H

#include "cli/program.h"

/*
 * If `argument` is -h, --help, --help=man, --help=words or --version, answers it and exits.
 * `commands` ends with NULL, and is itself NULL for a program that has none.
 */
void help_answer(const char *argument, const Program *program, const Program *const *commands);

/* The index of the command that `word` names. Anything else, or NULL, is answered and exits. */
size_t help_choose_command(const char *word, const Program *program,
                           const Program *const *commands);

/* For a mistake on the command line. */
const char *help_hint(const Program *program);

#endif
