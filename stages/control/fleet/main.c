/* pgs-fleet: one job of a fleet. It passes a stop down to the job, and the job's failure up. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/process.h"
#include "cli/stage.h"
#include "cli/supervision.h"

static const Program program = {
    .name = "pgs-fleet",
    .summary = "run one job of a fleet, here or on one of several hosts",
    .remark = "It is started by \"pgs fleet\", once for each job file.",
    .operands = "JOBFILE",
    .least_operands = 1,
    .most_operands = 1,
    .example = "pgs fleet --hosts hosts shop.json crm.json",
    .settings = SETTINGS(SET_HOSTS, SET_TURN, SET_UNTIL, SET_JOBS, SET_TIMEOUT),
};

static sigset_t block_signals(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signals;
}

_Noreturn static void die_of_kill(const Settings *settings, const char *victim)
{
    die(PGS_EXIT_FAILURE, "job \"%s\" has stopped: %s was killed", setting_text(settings, SET_JOB),
        victim);
}

static pid_t witness;
static int witness_fd;

static void dismiss_witness(void)
{
    (void) !write(witness_fd, "", 1);
    waitpid(witness, NULL, 0);
}

/* A kill of this process takes the job along, and neither can say so. A second process does. */
static void start_witness(const Settings *settings)
{
    int ends[2] = {-1, -1};

    witness = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (witness < 0)
        die_errno("could not start a process");
    if (witness == 0) {
        close(ends[1]);
        supervision_leave();
        supervision_join(); /* with a lifeline of its own, so that it ends with the whole fleet */
        if (read(ends[0], &(char){0}, 1) == 0)
            die_of_kill(settings, program.name);
        exit(PGS_EXIT_OK);
    }
    close(ends[0]);
    witness_fd = ends[1];
    (void) atexit(dismiss_witness);
}

/* Exits if the program fails. False if it was asked to stop. */
static bool see_through(const Settings *settings, char *const *argv, const sigset_t *signals)
{
    const pid_t pid = process_start(argv, -1, -1);
    bool stopped = false;
    int status = 0;

    while (waitpid(pid, &status, WNOHANG) == 0) {
        const int signal_number = sigwaitinfo(signals, NULL);

        if (signal_number == SIGINT || signal_number == SIGTERM) {
            stopped = true;
            kill(pid, SIGTERM);
        }
    }

    const int code = process_exit_code(status);
    if (code == PGS_EXIT_OK || (stopped && code == KILLED_BY_SIGNAL + SIGTERM))
        return !stopped;
    if (code > KILLED_BY_SIGNAL)
        die_of_kill(settings, argv[0]);
    die(code <= PGS_EXIT_DAMAGED ? (ExitCode) code : PGS_EXIT_FAILURE,
        "job \"%s\" has failed with exit code %d", setting_text(settings, SET_JOB), code);
}

int main(int argc, char **argv)
{
    static Settings settings;
    const sigset_t signals = block_signals();
    const Operands operands = stage_init(&settings, &program, argc, argv);
    char supervise[] = "pgs-supervise";
    char dispatch[] = "pgs-dispatch";
    char copy[] = "copy";
    char run[] = "run";

    settings_adopt(&settings, operands.items[0]);
    program_configure_log(&settings);
    /* The file would be in pieces, on several hosts. */
    settings_find_one(&settings, SETTINGS(SET_TEE, SET_HOSTS));
    settings_export(&settings);
    start_witness(&settings);
    unsetenv(RUN_DIR_VARIABLE); /* the fleet's supervisor hears from this program alone */

    /* The first copy is led from here, so that no host needs a way into the others. */
    if (!setting_given(&settings, SET_HOSTS))
        see_through(&settings, (char *[]){supervise, run, NULL}, &signals);
    else if (see_through(&settings, (char *[]){supervise, copy, NULL}, &signals))
        see_through(&settings, (char *[]){dispatch, NULL}, &signals);
    return PGS_EXIT_OK;
}
