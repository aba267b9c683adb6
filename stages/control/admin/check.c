/* pgs-check: says whether a job can start or carry on, and how to mend what stands in its way. */
#include <stdio.h>
#include <stdlib.h>

#include "job/advice.h"
#include "job/checks.h"
#include "job/control.h"
#include "job/fit.h"
#include "job/report.h"
#include "pg/connect.h"
#include "source/publication.h"
#include "subcommand.h"

static const Program program = {
    .name = "pgs-check",
    .summary = "report every problem that a job would meet, and change nothing",
    .example = "pgs-check --source dbname=shop --target dbname=copy",
    .settings = SETTINGS(SET_SOURCE, SET_TARGET, SET_JOB, SET_PUBLICATION, SET_TABLES, SET_DDL,
                         SET_FILTER, SET_REPLACE, SET_FAILOVER, SET_PG_DUMP, SET_JSON, SET_TIMEOUT),
};

static Findings findings;

static void conclude(const Settings *settings)
{
    size_t failures = 0;

    for (size_t i = 0; i < findings.count; i++)
        failures += findings.items[i].grade == GRADE_FAIL;

    if (setting_is_on(settings, SET_JSON)) {
        output_json(json_pack("{ss sb so}", "job", setting_text(settings, SET_JOB), "ready",
                              failures == 0, "checks", report_json(&findings)));
        return;
    }
    const size_t warnings = findings.count - failures;
    report_print(&findings);
    printf("\nJob \"%s\" %s: %zu failure%s, %zu warning%s.\n", setting_text(settings, SET_JOB),
           failures ? "cannot run" : "can run", failures, output_plural(failures), warnings,
           output_plural(warnings));
    output_flush();
}

static Conn *reach(const Settings *settings, ConnKind kind, const char *remedy)
{
    Failure why;
    Conn *conn = conn_try_open(settings, kind, &why);

    findings_on(&findings, TOPIC_CONNECTION);
    if (!conn)
        findings_add(&findings, GRADE_FAIL, xstrdup(why.message),
                     xstrdup(why.hint ? why.hint : remedy));
    return conn;
}

static void check_new(Conn *source, Conn *target, const Job *job)
{
    findings_on(&findings, TOPIC_PUBLICATION); /* for a pattern that matches nothing */
    free(check_new_job(&findings, source, target, job).items);

    /* Otherwise a refusal would only repeat what has been found. */
    if (!findings_have_failure(&findings))
        conn_close(
            reach(source->settings, CONN_WALSENDER, "Let the role make replication connections."));
}

static void check_started(Settings *settings, Conn *source, Conn *target, const Job *job)
{
    setting_put_default(settings, SET_PUBLICATION, job->publication);

    char *tables = publication_tables(source, publication_name(settings));
    WorkList list = worklist_measure(source, tables);

    advise_on_connection(&findings, source);
    advise_on_connection(&findings, target);
    advise_on_source(&findings, source);
    check_source_tables(&findings, source, publication_name(settings), tables);
    if (check_target_server(&findings, target, source)) {
        advise_on_pair(&findings, source, target, tables);
        fit_tables(&list, source, target, publication_name(settings), true, &findings);
    }
    free(list.items);
    free(tables);

    findings_on(&findings, TOPIC_CONTINUITY);
    job_require_source(source, target, job);
}

static int run(Settings *settings, Operands none)
{
    (void) none;
    report_catch_failures(settings, &findings, conclude);

    Conn *source = reach(settings, CONN_SOURCE, "Check --source, and that the server is up.");
    Conn *target = reach(settings, CONN_TARGET, "Check --target, and that the server is up.");
    Job job = target ? job_read(target) : (Job){0};

    if (source && target)
        conn_pair(source, target);
    if (source && job.bookmark.position != LSN_NONE)
        check_started(settings, source, target, &job);
    else if (source)
        check_new(source, target, &job);
    else if (target)
        check_target_server(&findings, target, NULL);

    report_catch_failures(settings, NULL, NULL);
    conclude(settings);

    const bool failed = findings_have_failure(&findings);
    findings_free(&findings);
    job_free(&job);
    conn_close(source);
    conn_close(target);
    return failed ? PGS_EXIT_PREREQUISITE : PGS_EXIT_OK;
}

const Subcommand check_command = {&program, run};
