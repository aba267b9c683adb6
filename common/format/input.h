/* A file of streams, read through zstd or gzip if its first bytes call for that. */
#ifndef PGS_FORMAT_INPUT_H
#define PGS_FORMAT_INPUT_H

#include <sys/types.h>

#include "format/reader.h"

typedef struct {
    Reader *reader; /* NULL once closed */
    char *path;
    int fd;
    pid_t unpacker; /* or 0 */
} Input;

/* False if there is no such file; any other failure exits. "-" is the standard input. */
bool input_open(Input *input, const char *path);

/* As reader_poll(), but waits rather than return READ_QUIET. Calls `before_wait` unless NULL. */
ReadStatus input_next(Input *input, Frame *frame, void (*before_wait)(void));

/* Exits with the reason for READ_TRUNCATED or READ_DAMAGED. */
_Noreturn void input_die(const Input *input, ReadStatus status);

void input_close(Input *input);

#endif
