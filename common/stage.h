/* What every program does first. One that `drains` catches the signals to stop; see stop.h. */
#ifndef PGS_STAGE_H
#define PGS_STAGE_H

#include "log.h"
#include "program.h"
#include "stop.h"

Operands stage_init(const Program *program, int argc, char **argv);

#endif
