/* Other programs, run without a shell. */
#ifndef PGS_BASE_PROCESS_H
#define PGS_BASE_PROCESS_H

#include <sys/types.h>

#include "base/buf.h"

enum {
    PROGRAM_NOT_FOUND = 127,
    KILLED_BY_SIGNAL = 128, /* plus the signal's number, as in the shell */
};

/* Replaces this process. `argv` ends with NULL, and its first word is looked for on PATH. */
_Noreturn void process_exec(char *const *argv);

/* As fork(). Here and below, the child is killed if this process dies. */
pid_t process_fork(void);

/* In its messages, and in the list of processes. */
void process_rename(const char *name);

/* A descriptor of -1 leaves that stream as it is. */
pid_t process_start(char *const *argv, int stdout_fd, int stderr_fd);

/* The same, with pipes: `to` leads to its stdin, and `from` comes from its stdout. */
pid_t process_start_piped(char *const *argv, int *to, int *from);

int process_exit_code(int wait_status);

/* Returns the exit code. */
int process_wait(pid_t pid);

/* The same, but false if the child is still running after that long. */
bool process_wait_for(pid_t pid, int64_t timeout_ms, int *exit_code);

/* Runs a program to its end, collecting what it writes. Returns the exit code. */
int process_capture(char *const *argv, Buf *out, Buf *errors);

/* Of this machine. */
uint64_t process_count_cores(void);

#endif
