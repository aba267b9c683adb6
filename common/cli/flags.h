/* Reading a program's command line, and answering --help and --version. */
#ifndef PGS_CLI_FLAGS_H
#define PGS_CLI_FLAGS_H

#include "cli/program.h"

/* Loads the settings and sets up logging. Connection strings are wiped from `argv`. */
Operands flags_parse(Settings *settings, const Program *program, int argc, char **argv);

#endif
