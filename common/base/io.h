/* File descriptors: waiting for them, and what they stand for. */
#ifndef PGS_BASE_IO_H
#define PGS_BASE_IO_H

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* poll(), where a signal counts as a time-out. A negative `timeout_ms` waits for ever. */
bool io_poll(struct pollfd *fds, size_t count, int64_t timeout_ms);

/* True if the descriptor is ready for `events`, or closed, right now. */
bool io_ready(int fd, int16_t events);

bool io_is_pipe(int fd);
bool io_is_file(int fd);

/* For fewer task switches, if it is a pipe and the system allows. */
void io_widen_pipe(int fd);

/* Takes the exclusive lock on a file. False if another still has it after the wait. */
bool io_lock(int fd, int64_t wait_ms);

/* A file with no name, in TMPDIR. */
int io_open_temporary(void);
int io_try_temporary(void); /* -1 and errno, in place of an exit */

/* Goes back to the start of such a file, and with `empty` cuts it there. */
void io_rewind(int fd, bool empty);

/* Makes the name of a new or renamed file durable. */
void io_sync_directory_of(const char *path);

#endif
