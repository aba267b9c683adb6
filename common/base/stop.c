#include "base/stop.h"

#include <signal.h>
#include <unistd.h>

#include "base/self.h"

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

void stop_catch_signals(void)
{
    handle(SIGINT, on_stop_signal);
    handle(SIGTERM, on_stop_signal);
    handle(SIGALRM, on_grace_over);
}

void stop_request(void)
{
    stop_requested = true;
}

bool stop_is_requested(void)
{
    return stop_requested;
}
