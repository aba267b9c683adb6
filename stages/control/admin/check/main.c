/* pgs-check: says whether a job can start or carry on, and how to mend what stands in its way. */
#include <stdio.h>
#include <stdlib.h>

#include "control/admin/cutover/twin.h"
#include "control/admin/subcommand.h"
#include "exposure.h"
#include "job/advice.h"
#include "job/checks.h"
#include "job/control.h"
#include "job/fit.h"
#include "job/reading.h"
#include "job/report.h"
#include "job/sinkstage.h"
#include "pg/connect.h"
#include "rules/keyed.h"
#include "sink/archive.h"
#include "source/continuity.h"
#include "source/publication.h"
#include "source/source.h"
#include "suggest.h"

static const Program program = {
    .name = "pgs-check",
    .summary = "report every problem that a job would meet, and change nothing",
    .example = "pgs-check --source dbname=shop --target dbname=copy",
    .settings = SETTINGS(SET_SOURCE, SINK_SETTINGS, SET_JOB, SET_PUBLICATION, SET_TABLES, SET_DDL,
                         SET_KEYLESS, SET_FILTER, SET_REPLACE, SET_SHARD, SET_ROLES, SET_FAILOVER,
                         SET_PG_DUMP, SET_REVERSE, SET_WITH_REVERSE, SET_SUGGEST_FILTER, SET_CLONE,
                         SET_JSON, SET_TIMEOUT),
};

static Findings findings;
static json_t *survey; /* of the filter, or NULL */

static void conclude(const Settings *settings)
{
    size_t failures = 0;

    for (size_t i = 0; i < findings.count; i++)
        failures += findings.items[i].grade == GRADE_FAIL;

    if (setting_is_on(settings, SET_JSON)) {
        output_json(json_pack("{ss sb so so*}", "job", setting_text(settings, SET_JOB), "ready",
                              failures == 0, "checks", report_json(&findings), "tables", survey));
        return;
    }
    const size_t warnings = findings.count - failures;
    report_print(&findings);
    exposure_print(survey);
    if (setting_is_on(settings, SET_CLONE))
        printf("\nThe clone");
    else
        printf("\nJob \"%s\"", setting_text(settings, SET_JOB));
    printf(" %s: %zu failure%s, %zu warning%s.\n", failures ? "cannot run" : "can run", failures,
           output_plural(failures), warnings, output_plural(warnings));
    output_flush();
}

/* The filter would stop a run with a code of its own, which is not one of this command's. */
static void conclude_refusal(const Settings *settings)
{
    conclude(settings);
    exit(PGS_EXIT_PREREQUISITE);
}

static void note_reach(bool reached, const Failure *why, const char *remedy)
{
    findings_on(&findings, TOPIC_CONNECTION);
    if (!reached)
        findings_add(&findings, GRADE_FAIL, xstrdup(why->message),
                     xstrdup(why->hint ? why->hint : remedy));
}

static Conn *reach(const Settings *settings, ConnKind kind, const char *remedy)
{
    Failure why;
    Conn *conn = conn_try_open(settings, kind, &why);

    note_reach(conn != NULL, &why, remedy);
    return conn;
}

static void check_new(Conn *source, SinkKind sink, Conn *target, const Job *job)
{
    if (sink != SINK_TARGET)
        check_slot_owner(&findings, source, sink, job_has_begun(source, job));

    findings_on(&findings, TOPIC_PUBLICATION); /* for a pattern that matches nothing */
    if (sink == SINK_TARGET) {
        free(check_new_job(&findings, source, target, job).items);
    } else if (sink == SINK_ARCHIVE) {
        free(check_new_archive(&findings, source).items);
    } else {
        advise_on_connection(&findings, source);
        advise_on_source(&findings, source);
        findings_on(&findings, TOPIC_PUBLICATION);
        free(check_new_feed(&findings, source));
    }

    /* Otherwise a refusal would only repeat what has been found. */
    if (!findings_have_failure(&findings))
        conn_close(
            reach(source->settings, CONN_WALSENDER, "Let the role make replication connections."));
}

static void check_job_is_meant(const Settings *settings, const Job *job)
{
    if (setting_is_on(settings, SET_REVERSED)) {
        findings_on(&findings, TOPIC_REVERSE);
        job_require_made(settings, job);
    }
    if (job_feeds_other(settings, job)) {
        findings_on(&findings, TOPIC_SLOTS);
        findings_add(&findings, GRADE_FAIL, job_name_other_sink(settings, job),
                     xstrdup(HINT_OTHER_SINK));
    }
}

static void check_filter(Settings *settings, Conn *source, Store *store)
{
    json_t *last = store_load_reading(store);

    /* As for its run, any column could be a new one to a feed that has no reading. */
    if (!last && store_sink(store) != SINK_TARGET)
        setting_put(settings, SET_STRICT, "true");
    findings_on(&findings, TOPIC_PUBLICATION);
    report_catch_failures(settings, &findings, conclude_refusal);
    reading_rehearse(source, last);
    report_catch_failures(settings, &findings, conclude);
    json_decref(last);
}

static void check_continuity(Conn *source, Store *store, const Job *job)
{
    findings_on(&findings, TOPIC_CONTINUITY);
    if (store_sink(store) == SINK_TARGET) {
        job_require_awake(store_conn(store));
        if (standing_read(store_conn(store)).reverse_from != LSN_NONE)
            job_require_open(store_settings(store), job);
        job_require_source(source, store_conn(store), job);
        return;
    }

    header_check_filter(keyed_filter_mark(rules_of(store_settings(store))), job->filter);
    if (store_is_claimed(store) && job->bookmark.system_id != 0) {
        /* Its slot moves on, and may be past the position that was read a moment ago. */
        Header header = continuity_describe(source);

        header_check_continues(&header, &job->bookmark);
        header_free(&header);
    } else if (store_sink(store) == SINK_ARCHIVE) {
        Archive archive = archive_peek(setting_text(store_settings(store), SET_ARCHIVE));

        check_begun_archive(source, &archive);
        archive_close(&archive);
    } else {
        check_begun_feed(source, job);
    }
}

static void check_started(Settings *settings, Conn *source, Store *store, Conn *target,
                          const Job *job)
{
    json_t *last = store_load_reading(store);

    setting_put_default(settings, SET_PUBLICATION, job->publication);
    setting_put_default(settings, SET_DDL, reading_mode_name(last));
    json_decref(last);

    char *tables = publication_tables(source, publication_name(settings));
    WorkList list = worklist_measure(source, tables);

    advise_on_connection(&findings, source);
    if (target)
        advise_on_connection(&findings, target);
    advise_on_source(&findings, source);
    check_source_tables(&findings, source, publication_name(settings), tables);

    /* First, or a column that the filter holds back would seem to be missing on the target. */
    if (*tables && setting_given(settings, SET_FILTER))
        check_filter(settings, source, store);
    if (target && check_target_server(&findings, target, source)) {
        advise_on_pair(&findings, source, target, tables);
        fit_tables(&list, source, target, publication_name(settings), true, &findings);
    }
    free(list.items);
    free(tables);
    check_continuity(source, store, job);
}

static void check_reverse(Conn *source, Conn *target, const Job *job)
{
    Twin *twin = twin_open(source->settings);
    char *tables = job->state == JOB_NEW ? publication_planned_tables(source)
                                         : publication_tables(source, job->publication);

    twin_check(twin, &findings, source, target, tables);
    free(tables);
    twin_close(twin);
}

static void check_stage(Settings *settings, Conn *source, const Job *job)
{
    findings_on(&findings, TOPIC_CONNECTION);
    report_catch_failures(settings, &findings, conclude_refusal);
    setting_put(settings, SET_DEAD_LETTER, NULL); /* the stage would create it */
    settings_export(settings);
    if (sinkstage_try(settings) != PGS_EXIT_OK)
        findings_add(&findings, GRADE_FAIL,
                     xsprintf("cannot deliver with --%s",
                              setting_info(settings_find_recipient(settings))->name),
                     xstrdup("Mend what the error on stderr names."));

    char *tables = job->state == JOB_NEW ? publication_planned_tables(source)
                                         : publication_tables(source, publication_name(settings));

    findings_on(&findings, TOPIC_PUBLICATION);
    sinkstage_require_topics(source, tables);
    free(tables);
}

static int check_clone(const Settings *settings, SinkKind sink)
{
    Conn *source = reach(settings, CONN_SOURCE, "Check --source, and that the server is up.");
    Conn *target = sink == SINK_TARGET
                       ? reach(settings, CONN_TARGET, "Check --target, and that the server is up.")
                       : NULL;

    if (source && target)
        conn_pair(source, target);
    report_catch_failures(settings, &findings, conclude_refusal);
    if (source)
        survey = exposure_check_clone(&findings, source, target);
    report_catch_failures(settings, NULL, NULL);
    conclude(settings);
    conn_close(target);
    conn_close(source);
    return findings_have_failure(&findings) ? PGS_EXIT_PREREQUISITE : PGS_EXIT_OK;
}

static int run(Settings *settings, Operands none)
{
    (void) none;
    if (setting_is_on(settings, SET_SUGGEST_FILTER)) {
        suggest_filter(settings);
        return PGS_EXIT_OK;
    }
    report_catch_failures(settings, &findings, conclude);

    const SinkKind sink = store_choose_sink(settings);
    const bool with_reverse = sink == SINK_TARGET && setting_is_on(settings, SET_WITH_REVERSE);

    if (with_reverse)
        settings_require_reversible(settings);
    if (exposure_is_of_clone(settings))
        return check_clone(settings, sink);

    Conn *source = reach(settings, CONN_SOURCE, "Check --source, and that the server is up.");
    Store *store = NULL;

    if (source || sink != SINK_COMMAND) {
        Failure why;

        store = store_try_open(settings, sink, &why);
        note_reach(store != NULL, &why, "Check --target, and that the server is up.");
    }

    Conn *target = store && sink == SINK_TARGET ? store_conn(store) : NULL;
    Job job = store ? store_read(store) : (Job){0};

    setting_put_default(settings, SET_JOB, job.name);
    if (store) {
        job_require_sink(settings, &job);
        check_job_is_meant(settings, &job);
    }
    if (source && target)
        conn_pair(source, target);
    if (source && job.state != JOB_NEW)
        check_started(settings, source, store, target, &job);
    else if (source)
        check_new(source, sink, target, &job);
    else if (target)
        check_target_server(&findings, target, NULL);
    if (source && target && with_reverse)
        check_reverse(source, target, &job);
    if (source)
        survey = exposure_survey(source);
    if (source && sink == SINK_COMMAND && sinkstage_is_used(settings))
        check_stage(settings, source, &job);

    report_catch_failures(settings, NULL, NULL);
    conclude(settings);

    const bool failed = findings_have_failure(&findings);
    findings_free(&findings);
    job_free(&job);
    conn_close(source);
    store_close(store);
    return failed ? PGS_EXIT_PREREQUISITE : PGS_EXIT_OK;
}

const Subcommand check_command = {&program, run};
