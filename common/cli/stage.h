/* What every program does first. One that `drains` catches the signals to stop; see stop.h. */
#ifndef PGS_CLI_STAGE_H
#define PGS_CLI_STAGE_H

#include "base/log.h"
#include "base/stop.h"
#include "cli/program.h"

Operands stage_init(Settings *settings, const Program *program, int argc, char **argv);

#endif
