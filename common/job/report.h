/* Findings as a command's result: a line for each, and one for each topic that has passed. */
#ifndef PGS_JOB_REPORT_H
#define PGS_JOB_REPORT_H

#include "cli/output.h"
#include "pg/findings.h"

void report_print(const Findings *findings);

/* An array of {topic, grade, message, remedy}. */
json_t *report_json(const Findings *findings);

/* Until it is called again with NULL, any failure becomes a finding, which `conclude` reports. */
void report_catch_failures(const Settings *settings, Findings *findings,
                           void (*conclude)(const Settings *));

#endif
