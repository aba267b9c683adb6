/* The private directory of a run, for its FIFOs and its work list. */
#ifndef PGS_CLI_RUNDIR_H
#define PGS_CLI_RUNDIR_H

/*
 * Makes an empty one, inside the one that this process runs in if there is that. Otherwise it first
 * removes any that a killed run has left, and the new one is removed at exit.
 */
char *rundir_make(void);

/* Frees the path too. */
void rundir_remove(char *path);

/* Makes a FIFO there, and opens it for both reading and writing, so that neither side waits. */
int rundir_open_fifo(const char *directory, const char *name);

#endif
