/* The user's commands, which hold the application back while it changes sides. */
#include "cutover.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/process.h"
#include "base/units.h"

enum {
    TOO_SLOW = -1 /* in place of an exit code */
};

static int64_t began_ms;
static int sockets[3];
static volatile sig_atomic_t overdue;

void pause_check_settings(const Settings *settings)
{
    if (setting_given(settings, SET_PAUSE) != setting_given(settings, SET_RESUME) ||
        (setting_given(settings, SET_SWITCH) && !setting_given(settings, SET_PAUSE)))
        die_hint(PGS_EXIT_USAGE, "Give both, or none of the three.",
                 "--pause and --resume go together, and --switch needs them");
}

/* It has a process group, so that all of it can be ended. Stdout is kept for the report. */
static _Noreturn void exec_command(const char *command)
{
    static const int restored[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

    setpgid(0, 0);
    for (size_t i = 0; i < LENGTH(restored); i++)
        (void) signal(restored[i], SIG_DFL);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    process_exec((char *[]){xstrdup("sh"), xstrdup("-c"), xstrdup(command), NULL});
}

int pause_run(const Cutover *cutover, Setting command, int64_t limit_ms)
{
    if (!setting_given(cutover->settings, command))
        return 0;

    const pid_t pid = process_fork();
    int code = 0;

    if (pid < 0)
        die_errno("could not start a process");
    if (pid == 0) {
        settings_export(cutover->settings); /* the twin's may be there, with the sides exchanged */
        exec_command(setting_text(cutover->settings, command));
    }
    setpgid(pid, pid);
    cutover->progress->command = pid;
    if (!process_wait_for(pid, limit_ms, &code)) {
        kill(-pid, SIGKILL);
        process_wait(pid);
        code = TOO_SLOW;
    }
    cutover->progress->command = 0;
    return code;
}

/* No query can be waited for any longer, whichever it is. */
static void give_up(int signal_number)
{
    (void) signal_number;
    overdue = true;
    for (size_t i = 0; i < LENGTH(sockets); i++)
        shutdown(sockets[i], SHUT_RDWR);
}

static void set_alarm(int64_t ms)
{
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {ms / 1000, ms % 1000 * 1000}}, NULL);
}

bool pause_is_overdue(void)
{
    set_alarm(0);
    return overdue;
}

static int64_t time_left(const Cutover *cutover)
{
    return began_ms + setting_number(cutover->settings, SET_MAX_PAUSE) - clock_ms();
}

/* The command itself is not shown, since it may hold a password. */
static void require_success(Cutover *cutover, Setting command, int code)
{
    const char *name = setting_info(command)->name;

    findings_on(&cutover->findings, TOPIC_PAUSE);
    overdue |= code == TOO_SLOW && command != SET_RESUME;
    if (code == TOO_SLOW)
        die(PGS_EXIT_FAILURE, "the command of --%s took too long", name);
    if (code != 0)
        die(PGS_EXIT_FAILURE, "the command of --%s exited with status %d", name, code);
}

void pause_begin(Cutover *cutover)
{
    if (!setting_given(cutover->settings, SET_PAUSE))
        return;

    began_ms = clock_ms();
    cutover->progress->pausing = true;
    require_success(cutover, SET_PAUSE, pause_run(cutover, SET_PAUSE, time_left(cutover)));

    sockets[0] = PQsocket(cutover->source->pg);
    sockets[1] = PQsocket(cutover->target->pg);
    sockets[2] = PQsocket(cutover->frozen->pg);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = give_up, .sa_flags = SA_RESTART}, NULL);
    set_alarm(MAX(time_left(cutover), 1));
}

void pause_end(Cutover *cutover)
{
    Progress *progress = cutover->progress;

    if (pause_is_overdue())
        die(PGS_EXIT_PREREQUISITE, "the pause took too long");

    progress->target_is_open |= setting_given(cutover->settings, SET_SWITCH);
    progress->switching = true;

    const int code = pause_run(cutover, SET_SWITCH, MAX(time_left(cutover), 1));
    progress->switched = code == 0;
    progress->switching = false;
    if (!progress->pausing)
        return;
    require_success(cutover, SET_SWITCH, code);

    const int resumed =
        pause_run(cutover, SET_RESUME, setting_number(cutover->settings, SET_TIMEOUT));
    progress->pausing = false;
    require_success(cutover, SET_RESUME, resumed);
    findings_add(
        &cutover->findings, GRADE_PASS,
        xsprintf("the application was held back for %s", duration_text(clock_ms() - began_ms).text),
        NULL);
}
