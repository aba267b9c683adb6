/*
 * Reads streams, one after another, and yields only frames that are intact and in their place.
 * HEADER and END frames are yielded too, and so are optional frames of unknown kinds. A frame is
 * valid until the next call on its reader.
 */
#ifndef PGS_FORMAT_READER_H
#define PGS_FORMAT_READER_H

#include "format/frame.h"
#include "format/writer.h"

typedef struct Reader Reader;

typedef enum {
    READ_FRAME,
    READ_QUIET,     /* no whole frame has arrived yet */
    READ_DONE,      /* the input ended after an END frame */
    READ_TRUNCATED, /* the input ended anywhere else */
    READ_DAMAGED,
} ReadStatus;

/* `name` is for messages. Refuses a terminal. The descriptor stays the caller's. */
Reader *reader_open(int fd, const char *name);
Reader *reader_open_stdin(void);
void reader_close(Reader *reader);

/* For a stage that knows what to do with EARLY_BEGIN. Any other refuses it. */
void reader_take_early(Reader *reader);

/* Never waits. After READ_TRUNCATED the input may be tried again, in case it has grown. */
ReadStatus reader_poll(Reader *reader, Frame *frame);

/* The same, but it tells only the kind that the next frame claims, and leaves that frame. */
ReadStatus reader_peek(Reader *reader, FrameKind *kind);

/*
 * Waits for a frame; false after the last END. Flushes `out`, if there is one, before it waits or
 * dies, so a lone commit is not held up and whatever came before some damage is passed on.
 */
bool reader_next(Reader *reader, Frame *frame, Writer *out);

/* Exits with the reason for READ_TRUNCATED or READ_DAMAGED. */
_Noreturn void reader_die(const Reader *reader);

/* Gives back the memory that the last frame took, if it was a large one. */
void reader_release(Reader *reader);

/* The kind of frame that opened the current unit, or 0 between units. */
FrameKind reader_unit(const Reader *reader);

/* How many bytes of the input precede the next frame. */
uint64_t reader_offset(const Reader *reader);

#endif
