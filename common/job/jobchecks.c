/* The checks that `check` and `run` share for a job that has yet to start. */
#include "job/checks.h"

#include <stdlib.h>

#include "base/mem.h"
#include "job/advice.h"
#include "job/feeders.h"
#include "job/fit.h"
#include "source/publication.h"
#include "source/source.h"
#include "source/vet.h"

/* The job is recorded before its slot is made, so a slot without a record is someone else's. */
static void check_slot_is_free(const Settings *settings, Findings *findings, const Slot *slot,
                               const Job *job)
{
    const bool streaming = slot->active_pid != 0 && slot->confirmed != LSN_NONE;
    const bool left_by_us = job->exists && slot->ours && !streaming;

    findings_on(findings, TOPIC_SLOTS);
    if (slot->exists && !left_by_us)
        findings_add(
            findings, GRADE_FAIL,
            xsprintf("replication slot \"%s\" exists on the source, but the target has no "
                     "such job",
                     setting_text(settings, SET_JOB)),
            xstrdup("If it feeds another target, choose another --job. If it is left over, "
                    "remove it with \"pgs cleanup --yes\"."));
}

WorkList check_new_job(Findings *findings, Conn *source, Conn *target, const Job *job)
{
    const char *named = setting_text(source->settings, SET_PUBLICATION);
    const Slot slot = slot_read(source, conn_job(source));
    char *tables = publication_planned_tables(source);
    WorkList list = worklist_measure(source, tables);

    vet_rules_on_source(source, named, tables);
    advise_on_connection(findings, source);
    advise_on_source(findings, source);
    check_source_server(findings, source);
    check_source_tables(findings, source, named, tables);
    if (target) {
        advise_on_connection(findings, target);
        check_slot_is_free(source->settings, findings, &slot, job);
    }
    if (target && check_target_server(findings, target, source)) {
        advise_on_pair(findings, source, target, tables);
        if (feeders_check(findings, source, target, tables))
            fit_tables(&list, source, target, named, false, findings);
        if (setting_is_on(source->settings, SET_REPLACE) &&
            !setting_is_on(source->settings, SET_REOPEN) && !findings_have_failure(findings))
            feeders_heed_fence(source, target, tables);
    }

    findings_on(findings, TOPIC_PUBLICATION);
    if (list.count == 0 && !findings_have_failure(findings))
        findings_add(findings, GRADE_FAIL, xstrdup("there is no table to replicate"),
                     xstrdup("Check the database in --source, and the publication's tables."));
    free(tables);
    return list;
}
