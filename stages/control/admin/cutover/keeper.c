/*
 * The keeper is a child process that waits for the cutover to end, in whatever way, and then leaves
 * the application with one side to write to: the source, unless it has begun to be switched.
 */
#include "cutover.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/process.h"
#include "pg/connect.h"
#include "store/cutovers.h"

static Cutover *kept;
static pid_t keeper;
static int lifeline = -1;

static void resume(void)
{
    if (kept->progress->pausing &&
        pause_run(kept, SET_RESUME, setting_number(kept->settings, SET_TIMEOUT)) != 0)
        log_full(LOG_ERROR, NULL, "Run it yourself.", "the command of --resume has failed");
    kept->progress->pausing = false;
}

/* Whatever else could not be done, no fence has fallen too soon. */
static bool resume_anyway(const Failure *failure)
{
    (void) failure;
    resume();
    return false;
}

/* This process has their sockets too, which would keep their transactions and locks. */
static void end_sessions(const Cutover *cutover)
{
    const Twin *twin = cutover->twin;
    const Conn *const sessions[] = {cutover->source, cutover->target, cutover->frozen,
                                    twin ? twin->source : NULL, twin ? twin->target : NULL};

    for (size_t i = 0; i < LENGTH(sessions); i++) {
        if (sessions[i])
            shutdown(PQsocket(sessions[i]->pg), SHUT_RDWR);
    }
}

static void take_mark_back(const Settings *settings, Progress *progress)
{
    Conn *target = conn_open(settings, CONN_TARGET);

    if (progress->target_is_open && progress->fencing) {
        fence_raise(target);
        progress->target_fenced = true;
    }
    query_run(target, "BEGIN", NO_PARAMS);
    cutovers_undo(target, "");
    standing_set_step(target, progress->fencing ? CUTOVER_FENCING : CUTOVER_IDLE);
    query_run(target, "COMMIT", NO_PARAMS);
    conn_close(target);
}

static void back_out(const Cutover *cutover)
{
    const Settings *settings = cutover->settings;
    Progress *progress = cutover->progress;

    if (progress->marking)
        take_mark_back(settings, progress);
    if (progress->fencing) {
        Conn *source = conn_open(settings, CONN_SOURCE);

        progress->lifted = fence_lower(source);
        if (progress->lifted)
            log_info("the cutover did not finish, so the source is no longer read-only");
        conn_close(source);
    }
    resume();

    if (progress->fencing && cutover->job.state != JOB_CUT_OVER) {
        Conn *target = conn_open(settings, CONN_TARGET);

        standing_set_step(target, CUTOVER_IDLE);
        conn_close(target);
    }
    if (progress->twin_begun)
        reverse_abandon(settings);
}

static _Noreturn void keep(Cutover *cutover, int orders)
{
    static const int ignored[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    Progress *progress = cutover->progress;

    for (size_t i = 0; i < LENGTH(ignored); i++)
        (void) signal(ignored[i], SIG_IGN);
    log_set_exit_hook(resume_anyway);
    (void) !read(orders, &(char){0}, 1);

    if (progress->command != 0)
        kill(-progress->command, SIGKILL);
    end_sessions(cutover);

    /* A switch that was cut short may have had its effect. */
    if (progress->switching && !progress->switched)
        progress->switched =
            pause_run(cutover, SET_SWITCH, setting_number(cutover->settings, SET_MAX_PAUSE)) == 0;
    if (progress->switched)
        resume();
    else
        back_out(cutover);
    _exit(PGS_EXIT_OK);
}

void keeper_start(Cutover *cutover)
{
    int ends[2];

    kept = cutover;
    cutover->progress =
        mmap(NULL, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (cutover->progress == MAP_FAILED || pipe2(ends, O_CLOEXEC) != 0 || (keeper = fork()) < 0)
        die_errno("could not start a process");
    if (keeper == 0) {
        close(ends[1]);
        keep(cutover, ends[0]);
    }
    close(ends[0]);
    lifeline = ends[1];
}

void keeper_finish(Cutover *cutover)
{
    const Progress *progress = cutover->progress;
    Findings *findings = &cutover->findings;

    if (lifeline < 0)
        return;
    close(lifeline);
    lifeline = -1;
    if (process_wait(keeper) != 0 && !progress->lifted && progress->fencing) {
        findings_on(findings, TOPIC_FENCE);
        findings_add(findings, GRADE_WARN, xstrdup("the cutover could not be taken back"),
                     xstrdup("Run the same command again once both servers answer."));
    }
    if (progress->lifted) {
        free(cutover->unfence);
        cutover->unfence = NULL;
        findings_on(findings, TOPIC_FENCE);
        findings_add(findings, GRADE_WARN,
                     xstrdup("it has been lifted again, since the cutover failed"),
                     xstrdup("The application can reconnect to the source."));
    }
    if (progress->target_fenced) {
        findings_on(findings, TOPIC_FENCE);
        findings_add(findings, GRADE_WARN,
                     xstrdup("the target is read-only until the next cutover"),
                     xstrdup("See that the application points at the source."));
    }
}
