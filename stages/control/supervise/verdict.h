/* How an attempt has ended. */
#ifndef PGS_SUPERVISE_VERDICT_H
#define PGS_SUPERVISE_VERDICT_H

#include <stdbool.h>

#include "cli/supervision.h"

typedef struct {
    int code;
    bool logged;  /* the stage has shown the failure itself */
    bool restart; /* a stage has asked for another attempt, and nothing is wrong */
    char stage[sizeof((Report){0}).stage];
    char message[sizeof((Report){0}).text];
} Verdict;

#endif
