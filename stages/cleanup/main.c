/* pgs-cleanup: removes a job's slot, its own publication and its state; never a user's data. */
#include <stdio.h>

#include "pg/publication.h"
#include "pg/query.h"
#include "pg/source.h"
#include "pg/state.h"
#include "stage.h"
#include "supervision.h"

static const Program program = {
    .name = "pgs-cleanup",
    .summary = "remove a job's slot, its own publication and its state",
    .example = "pgs-cleanup --source dbname=shop --target dbname=copy --yes",
    .settings = SETTINGS(SET_SOURCE, SET_TARGET, SET_JOB, SET_YES, SET_UNSTARTED, SET_TIMEOUT),
};

static bool acting;
static bool found_anything;

/* Says what is to go, and returns whether to go ahead. */
static bool announce(const char *what, const char *side)
{
    found_anything = true;
    if (!setting_is_on(SET_UNSTARTED))
        printf("%s %s \"%s\" on the %s\n", acting ? "removing" : "would remove", what,
               setting_text(SET_JOB), side);
    return acting;
}

/* A side that cannot be reached does not keep the other from being cleaned. */
static Conn *reach(ConnKind kind, Failure *failure)
{
    Failure why;
    Conn *conn = conn_try_open(kind, &why);

    if (!conn && why.code == PGS_EXIT_USAGE)
        die_of(&why);
    if (!conn) {
        if (failure->message)
            log_full(LOG_ERROR, NULL, NULL, "%s", failure->message);
        *failure = (Failure){.code = PGS_EXIT_FAILURE,
                             .message = why.message,
                             .hint = "Nothing was removed there. Run this again once it is back."};
    }
    return conn;
}

/* A running job gives way when it is interrupted, and stops once it finds its state gone. */
static void claim(Conn *target, const Job *job)
{
    if (job->exists)
        job_interrupt(target);
    if (!job_lock(target, setting_number(SET_TIMEOUT)))
        die_hint(PGS_EXIT_FAILURE, "Stop it, then run this again.",
                 "job \"%s\" is running and busy", setting_text(SET_JOB));
}

static void clean_source(Conn *source)
{
    const Slot slot = slot_read(source, setting_text(SET_JOB));

    if (slot.exists && !slot.ours)
        log_warning("left replication slot \"%s\", which belongs to another database or plug-in",
                    setting_text(SET_JOB));
    if (slot.ours && announce("replication slot", "source"))
        slot_drop(source, setting_text(SET_JOB));
    if (publication_is_owned(source) && announce("publication", "source"))
        publication_drop(source);
}

int main(int argc, char **argv)
{
    stage_init(&program, argc, argv);
    acting = setting_is_on(SET_YES);
    if (!setting_given(SET_TARGET))
        setting_required(SET_SOURCE);

    Failure unreached = {0};
    Conn *source = setting_given(SET_SOURCE) ? reach(CONN_SOURCE, &unreached) : NULL;
    Conn *target = setting_given(SET_TARGET) ? reach(CONN_TARGET, &unreached) : NULL;
    Job job = target ? job_read(target) : (Job){0};

    /* With --unstarted the caller is the job itself, which has the claim. */
    if (setting_is_on(SET_UNSTARTED) && (!job.exists || job.bookmark.position != LSN_NONE))
        acting = false;
    else if (!setting_is_on(SET_UNSTARTED) && acting && target)
        claim(target, &job);

    if (source)
        clean_source(source);
    if (job.exists && announce("the state of job", "target"))
        job_forget(target);
    if (acting)
        supervision_report(REPORT_COPY_TOTAL, 0, 0, NULL);
    if (unreached.message)
        die_of(&unreached);

    if (!found_anything)
        printf("found nothing of job \"%s\" to remove\n", setting_text(SET_JOB));
    else if (!setting_is_on(SET_YES))
        printf("Nothing was removed. Add --yes to go ahead.\n");
    job_free(&job);
    conn_close(source);
    conn_close(target);
    return PGS_EXIT_OK;
}
