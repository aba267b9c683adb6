/* Writing, without the partial writes and interruptions. It never exits, so the log can use it. */
#ifndef PGS_BASE_WRITE_H
#define PGS_BASE_WRITE_H

#include <stdbool.h>
#include <stddef.h>

/* Waits for room if it must. False, with errno set, on failure. */
bool write_all(int fd, const void *data, size_t len);

#endif
