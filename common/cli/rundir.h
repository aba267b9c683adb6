/* The private directory of a run, for its FIFOs and its work list. */
#ifndef PGS_CLI_RUNDIR_H
#define PGS_CLI_RUNDIR_H

/*
 * Makes an empty one and exports its path, after removing this process's last, and any that a
 * killed run has left. The last is removed at exit.
 */
void rundir_renew(void);

/* Makes a FIFO there, and opens it for both reading and writing, so that neither side waits. */
int rundir_open_fifo(const char *name);

#endif
