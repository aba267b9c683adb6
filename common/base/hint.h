/* Hints that name a command. A reverse job's would lead to the wrong job without --reverse. */
#ifndef PGS_BASE_HINT_H
#define PGS_BASE_HINT_H

#include <stdbool.h>

void hint_set_reverse(bool reverse);

/*
 * The text, with any flag that the job needs after each "pgs COMMAND in it. As with gettext(), it
 * must be a literal, so no user's name is in it yet, and the result lasts.
 */
const char *for_job(const char *literal) __attribute__((format_arg(1)));

/* For a job that has lost changes. */
const char *hint_start_again(void);

#endif
