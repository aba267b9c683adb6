/*
 * A job's status, as the JSON object that docs/operating.md describes. The other forms are made
 * from that, so they cannot disagree with it. What is not known is null.
 */
#ifndef PGS_STATUS_H
#define PGS_STATUS_H

#include "base/self.h"
#include "cli/output.h"
#include "cli/program.h"
#include "schema/description.h"
#include "store/store.h"

/* Also gives the exit code that a monitor should see. */
json_t *status_gather(Settings *settings, ExitCode *code);

/* The field "left_out". */
json_t *status_list_left_out(Conn *source, Store *store, const Job *job);

/* The status of a job of which nothing is known but the problem. */
json_t *status_of_unknown(const char *problem);

/* An array of a status for each job file, with "job_file" added. The code is the highest. */
json_t *status_survey(const Settings *settings, Operands job_files, ExitCode *code);

void status_print_text(const json_t *status);

/* These two take an array. */
void status_print_table(const json_t *statuses);
void status_print_metrics(const json_t *statuses);

#endif
