#include "pg/findings.h"

#include <stdlib.h>

#include "base/mem.h"

void findings_on(Findings *findings, Topic topic)
{
    findings->topic = topic;
    findings->examined[topic] = true;
}

void findings_add(Findings *findings, Grade grade, char *problem, char *remedy)
{
    Finding *finding = APPEND(findings->items, findings->count);

    finding->topic = findings->topic;
    finding->grade = grade;
    finding->problem = problem;
    finding->remedy = remedy;
}

void findings_query(Findings *findings, Grade grade, Conn *conn, const char *sql, Params params)
{
    PGresult *result = query(conn, sql, params);

    for (int row = 0; row < PQntuples(result); row++)
        findings_add(findings, grade, result_copy(result, row, 0), result_copy(result, row, 1));
    PQclear(result);
}

bool findings_have_failure(const Findings *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        if (findings->items[i].grade == GRADE_FAIL)
            return true;
    }
    return false;
}

void findings_enforce(Findings *findings, ExitCode code)
{
    const Finding *failure = NULL; /* held back, so that the last can be the one to die of */

    for (size_t i = 0; i < findings->count; i++) {
        const Finding *finding = &findings->items[i];

        if (finding->grade != GRADE_FAIL) {
            log_full(finding->grade == GRADE_WARN ? LOG_WARNING : LOG_INFO, NULL, finding->remedy,
                     "%s", finding->problem);
            continue;
        }
        if (failure)
            log_full(LOG_ERROR, NULL, failure->remedy, "%s", failure->problem);
        failure = finding;
    }
    if (failure)
        die_hint(code, failure->remedy, "%s", failure->problem);
    findings_free(findings);
}

void findings_free(Findings *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        free(findings->items[i].problem);
        free(findings->items[i].remedy);
    }
    free(findings->items);
    *findings = (Findings){0};
}
