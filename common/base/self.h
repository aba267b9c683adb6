/* This program's name, and the codes that it exits with. */
#ifndef PGS_BASE_SELF_H
#define PGS_BASE_SELF_H

typedef enum {
    PGS_EXIT_OK = 0,
    PGS_EXIT_FAILURE = 1,
    PGS_EXIT_USAGE = 2,
    PGS_EXIT_PREREQUISITE = 3,
    PGS_EXIT_CONTINUITY = 4,
    PGS_EXIT_CONFLICT = 5,
    PGS_EXIT_DAMAGED = 6,
    PGS_EXIT_TRANSIENT = 75,
} ExitCode;

void self_set_name(const char *name);
const char *self_name(void);

#endif
