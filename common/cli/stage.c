#include "cli/stage.h"

#include <signal.h>
#include <sys/stat.h>

#include "cli/flags.h"
#include "cli/supervision.h"

Operands stage_init(Settings *settings, const Program *program, int argc, char **argv)
{
    umask(S_IRWXG | S_IRWXO);
    (void) signal(SIGPIPE, SIG_IGN);
    if (program->drains)
        stop_catch_signals();

    const Operands operands = flags_parse(settings, program, argc, argv);
    supervision_join();
    return operands;
}
