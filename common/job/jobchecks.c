/* The checks that `check` shares with a run. */
#include "job/checks.h"

#include <stdlib.h>

#include "base/hint.h"
#include "base/mem.h"
#include "job/advice.h"
#include "job/control.h"
#include "job/feeders.h"
#include "job/fit.h"
#include "source/continuity.h"
#include "source/dumper.h"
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
                    "remove it with \"pgs cleanup --yes\", given only the source."));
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

WorkList check_new_archive(Findings *findings, Conn *source)
{
    const WorkList list = check_new_job(findings, source, NULL, NULL);

    free(dumper_find(source, findings));
    return list;
}

char *check_new_feed(Findings *findings, Conn *source)
{
    const char *named = setting_text(source->settings, SET_PUBLICATION);
    char *tables = publication_planned_tables(source);

    check_source_server(findings, source);
    check_source_tables(findings, source, named, tables);
    findings_on(findings, TOPIC_PUBLICATION);
    if (!*tables && !named)
        findings_add(findings, GRADE_FAIL, xstrdup("there is no table to publish"),
                     xstrdup("Check the database in --source, or name a --publication."));
    if (!findings_have_failure(findings))
        vet_rules_on_source(source, named, tables);
    return tables;
}

void check_slot_owner(Findings *findings, Conn *source, SinkKind sink, bool its_own)
{
    const Slot slot = slot_read(source, conn_job(source));
    const bool streaming = slot.active_pid != 0 && slot.confirmed != LSN_NONE;
    const bool is_feed = sink == SINK_FILE || sink == SINK_COMMAND;

    findings_on(findings, TOPIC_SLOTS);
    if (slot.exists && (!its_own || !slot.ours || streaming))
        findings_add(
            findings, GRADE_FAIL,
            xsprintf("replication slot \"%s\" exists on the source, and belongs to another sink",
                     conn_job(source)),
            xsprintf("Choose another --job. If the slot is left over, remove it with \"pgs "
                     "cleanup --yes\", given only the source.%s",
                     is_feed ? " If it was made for this feed, add --take-over once." : ""));
}

void check_begun_feed(Conn *source, const Job *job)
{
    const Slot slot = slot_read(source, conn_job(source));

    if (job->bookmark.system_id != 0)
        continuity_require(source, &job->bookmark);
    else
        slot_require_usable(&slot, conn_job(source));
    if (job->publication && !job_has_begun(source, job))
        die_hint(PGS_EXIT_CONTINUITY, hint_start_again(),
                 "publication \"%s\" is not the one that the job began with",
                 publication_name(source->settings));
}

Lsn check_begun_archive(Conn *source, Archive *archive)
{
    const Slot slot = slot_read(source, conn_job(source));

    archive_find_last_commit(archive, slot.confirmed);

    /* Damage is the likeliest cause of a gap, so it is reported first; but only for this source. */
    Bookmark reached = archive->bookmark;
    if (archive->damaged)
        reached.position = MAX(reached.position, slot.confirmed);
    continuity_require(source, &reached);
    return slot.confirmed;
}
