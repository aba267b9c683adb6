/* Buffered output of frames. Append them to writer_buf(); the headers beside this one have the
 * encoders. */
#ifndef PGS_FORMAT_WRITER_H
#define PGS_FORMAT_WRITER_H

#include "format/frame.h"

typedef struct Writer Writer;

/* Refuses a terminal. The descriptor stays the caller's. */
Writer *writer_open(int fd);

/* Flushes, and frees the writer. */
void writer_close(Writer *writer);

/*
 * Also appends everything to a file, and takes its descriptor; see mend_and_tee(). The file is
 * written and synced first, so it never lacks what a later stage has seen.
 */
void writer_tee(Writer *writer, int fd, const char *path);

/* Has `wait` called, in place of blocking, whenever the output is full. */
void writer_on_full(Writer *writer, void (*wait)(void *), void *context);

/* Where the next whole frame goes. Flushes first if enough has gathered. */
Buf *writer_buf(Writer *writer);

/* Passes on a frame that was read, with the preamble if it is a HEADER. */
void writer_forward(Writer *writer, const Frame *frame);

/* Passes on whole frames, without copying a large run. */
void writer_put(Writer *writer, Bytes frames);

/* The same for frames that are spent; see buf_move_in(). */
void writer_move_in(Writer *writer, Bytes spent);

void writer_flush(Writer *writer);

/* After writer_on_full(), and with no tee: flushes what fits at once. True if that was all. */
bool writer_offer(Writer *writer);

int writer_fd(const Writer *writer);
bool writer_has_tee(const Writer *writer);

/* For a stage whose poll() shows that the next one has gone. */
_Noreturn void writer_die_of_closed_output(void);

#endif
