#include "stage.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "supervision.h"

static volatile sig_atomic_t stop_requested;

static void on_stop_signal(int signal_number)
{
    (void) signal_number;
    if (!stop_requested)
        alarm(STOP_GRACE_SECONDS);
    stop_requested = true;
}

static void on_grace_over(int signal_number)
{
    (void) signal_number;
    _exit(PGS_EXIT_OK);
}

static void handle(int signal_number, void (*handler)(int))
{
    sigaction(signal_number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART},
              NULL);
}

Operands stage_init(const Program *program, int argc, char **argv)
{
    umask(S_IRWXG | S_IRWXO);
    handle(SIGPIPE, SIG_IGN);
    if (program->drains) {
        handle(SIGINT, on_stop_signal);
        handle(SIGTERM, on_stop_signal);
        handle(SIGALRM, on_grace_over);
    }

    const Operands operands = program_parse(program, argc, argv);
    supervision_join();
    return operands;
}

bool stage_stop_requested(void)
{
    return stop_requested;
}
