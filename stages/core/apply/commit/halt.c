#include "halt.h"

#include "base/hint.h"
#include "base/mem.h"
#include "core/apply/schema/follow.h"
#include "store/conflicts.h"

void halt(Applier *applier, const Problem *problem, Lsn commit_lsn)
{
    applier_check_job(applier); /* the row in the way may be another session's work */
    if (applier->beside != LSN_NONE)
        die(PGS_EXIT_CONFLICT, "%s", problem->message);
    follow_reconsider(applier, problem, commit_lsn);

    const LsnText lsn = lsn_text(commit_lsn);
    const char *one =
        problem->change
            ? xsprintf(for_job(" To do without only this change, run \"pgs skip --change %s\"."),
                       lsn.text)
            : "";
    const Failure failure = {
        .code = PGS_EXIT_CONFLICT,
        .message = problem->message,
        .detail = xsprintf("The transaction committed at %s was rolled back on the target. All "
                           "before it have been applied.",
                           lsn.text),
        .hint = xsprintf(for_job("%s To do without the whole transaction, run \"pgs skip %s\".%s"),
                         follow_advice(applier, problem), lsn.text, one)};

    conflicts_note_failure(applier->target, commit_lsn, problem->change);
    job_note_failure(applier->target, &failure, commit_lsn);
    die_of(&failure);
}
