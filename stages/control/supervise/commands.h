/* The front door's commands. Each is a job, the script pipelines/NAME.sh or the program pgs-NAME.
 */
#ifndef PGS_SUPERVISE_COMMANDS_H
#define PGS_SUPERVISE_COMMANDS_H

#include "cli/program.h"
#include "run.h"

typedef enum {
    RUN_DIRECTLY, /* the program takes the supervisor's place */
    RUN_ONCE,     /* the script does */
    RUN_RETRYING, /* the script is run again after each passing fault */
    RUN_JOB,      /* and so is the life of a job */
    RUN_CLONE,    /* and so is a clone */
} RunMode;

typedef struct {
    const char *name;
    RunMode mode;
    void (*set_up)(Run *run); /* of a job; otherwise NULL */
    Program program;
} Command;

/* Answers --help and --version, and exits on anything that is no command. */
const Command *command_find(const char *word);

#endif
