/* The operating commands. Each has a file or a folder beside this one. */
#ifndef PGS_ADMIN_SUBCOMMAND_H
#define PGS_ADMIN_SUBCOMMAND_H

#include "cli/program.h"

typedef struct {
    const Program *program;                            /* named "pgs-COMMAND" */
    int (*run)(Settings *settings, Operands operands); /* returns the exit code */
} Subcommand;

extern const Subcommand check_command;
extern const Subcommand status_command;
extern const Subcommand verify_command;
extern const Subcommand cutover_command;
extern const Subcommand skip_command;
extern const Subcommand resync_command;
extern const Subcommand cleanup_command;

#endif
