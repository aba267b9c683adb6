#include "format/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/stop.h"

enum {
    READ_SIZE = 128 * 1024
};

typedef enum {
    EXPECT_PREAMBLE,
    EXPECT_HEADER,
    EXPECT_FRAME,
} Expectation;

struct Reader {
    int fd;
    char *name;
    bool is_file;
    bool takes_early;
    Buf buffer;
    size_t consumed; /* of the buffer */
    uint64_t offset;
    Expectation expect;
    FrameKind unit;
    char damage[160]; /* empty unless the input is damaged */
};

Reader *reader_open(int fd, const char *name)
{
    if (isatty(fd))
        die_hint(PGS_EXIT_USAGE, "Give it a pipe or a file; --help has an example.",
                 "cannot read a stream from a terminal");

    Reader *reader = xcalloc(1, sizeof *reader);
    reader->fd = fd;
    reader->name = xstrdup(name);
    reader->is_file = io_is_file(fd);
    buf_reserve(&reader->buffer, READ_SIZE);
    return reader;
}

Reader *reader_open_stdin(void)
{
    return reader_open(STDIN_FILENO, "the input");
}

void reader_take_early(Reader *reader)
{
    reader->takes_early = true;
}

void reader_close(Reader *reader)
{
    buf_free(&reader->buffer);
    free(reader->name);
    free(reader);
}

PRINTF(2, 3) static ReadStatus damaged(Reader *reader, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvsprintf(format, args);
    va_end(args);

    (void) snprintf(reader->damage, sizeof reader->damage, "%s", text);
    free(text);
    return READ_DAMAGED;
}

static Bytes unread(const Reader *reader)
{
    return (Bytes){reader->buffer.data + reader->consumed, reader->buffer.len - reader->consumed};
}

static void consume(Reader *reader, size_t len)
{
    reader->consumed += len;
    reader->offset += len;
}

/* READ_FRAME here means only that the preamble is good. */
static ReadStatus take_preamble(Reader *reader)
{
    const Bytes in = unread(reader);

    if (memcmp(in.data, FORMAT_MAGIC, MIN(in.len, MAGIC_SIZE)) != 0)
        return damaged(reader, "this is not the start of a pgs stream");
    if (in.len < PREAMBLE_SIZE)
        return READ_QUIET;

    const uint32_t version = load_u32(in.data + MAGIC_SIZE);
    if (version != FORMAT_VERSION)
        return damaged(reader, "it has format version %" PRIu32 ", and this pgs reads version %d",
                       version, FORMAT_VERSION);

    consume(reader, PREAMBLE_SIZE);
    reader->expect = EXPECT_HEADER;
    return READ_FRAME;
}

static ReadStatus take_frame(Reader *reader, Frame *frame)
{
    const Bytes in = unread(reader);

    if (in.len < FRAME_HEAD_SIZE)
        return READ_QUIET;
    *frame = frame_at(in.data);

    if (frame->payload.len > FRAME_SIZE_LIMIT)
        return damaged(reader, "a frame claims %zu bytes, which is past the size limit",
                       frame->payload.len);
    if (!frame_head_is_intact(in.data))
        return damaged(reader, "a frame's head fails its checksum");
    if (in.len < frame->whole.len)
        return READ_QUIET;
    if (!frame_payload_is_intact(frame))
        return damaged(reader, "a frame fails its checksum");

    const uint8_t flags = frame_flags(in.data);
    const bool known = frame_is_known(frame->kind);
    if ((flags & ~FRAME_OPTIONAL) || (!known && !(flags & FRAME_OPTIONAL)))
        return damaged(reader, "a frame of kind 0x%02x with flags 0x%02x needs a newer pgs",
                       (unsigned) frame->kind, flags);
    if ((known && !frame_fits(reader->unit, frame->kind)) ||
        (frame->kind == FRAME_HEADER) != (reader->expect == EXPECT_HEADER))
        return damaged(reader, "a frame of kind 0x%02x is out of place", (unsigned) frame->kind);
    if (frame->kind == FRAME_EARLY_BEGIN && !reader->takes_early)
        return damaged(reader, "it has a transaction in progress; leave --early off pgs-stream");

    consume(reader, frame->whole.len);
    reader->unit = frame_unit_after(reader->unit, frame->kind);
    reader->expect = frame->kind == FRAME_END ? EXPECT_PREAMBLE : EXPECT_FRAME;
    return READ_FRAME;
}

void reader_release(Reader *reader)
{
    if (reader->consumed < (size_t) 8 * READ_SIZE)
        return;

    const Bytes rest = unread(reader);
    Buf smaller = {0};
    buf_reserve(&smaller, READ_SIZE);
    buf_put(&smaller, rest.data, rest.len);
    buf_free(&reader->buffer);
    reader->buffer = smaller;
    reader->consumed = 0;
}

/* The buffer grows only with the bytes that arrive, so a false length allocates nothing. */
static ssize_t read_more(Reader *reader)
{
    reader_release(reader);
    buf_consume(&reader->buffer, reader->consumed);
    reader->consumed = 0;

    const ssize_t got = read(reader->fd, buf_reserve(&reader->buffer, READ_SIZE), READ_SIZE);
    if (got < 0 && errno != EAGAIN && errno != EINTR)
        die_errno("could not read %s", reader->name);
    if (got > 0)
        reader->buffer.len += (size_t) got;
    return got;
}

ReadStatus reader_poll(Reader *reader, Frame *frame)
{
    for (;;) {
        ReadStatus status = reader->expect == EXPECT_PREAMBLE ? take_preamble(reader) : READ_FRAME;

        if (status == READ_FRAME)
            status = take_frame(reader, frame);
        if (status != READ_QUIET)
            return status;
        if (!reader->is_file && !io_ready(reader->fd, POLLIN))
            return READ_QUIET;

        if (read_more(reader) == 0) {
            const bool between_streams = reader->expect == EXPECT_PREAMBLE && reader->offset > 0;
            return between_streams && unread(reader).len == 0 ? READ_DONE : READ_TRUNCATED;
        }
    }
}

ReadStatus reader_peek(Reader *reader, FrameKind *kind)
{
    while (unread(reader).len < FRAME_HEAD_SIZE) {
        if (!reader->is_file && !io_ready(reader->fd, POLLIN))
            return READ_QUIET;
        if (read_more(reader) == 0)
            return READ_TRUNCATED;
    }
    *kind = frame_at(unread(reader).data).kind;
    return READ_FRAME;
}

bool reader_next(Reader *reader, Frame *frame, Writer *out)
{
    for (;;) {
        const ReadStatus status = reader_poll(reader, frame);

        if (status == READ_FRAME)
            return true;
        if (out)
            writer_flush(out);
        if (status == READ_DONE)
            return false;
        if (status != READ_QUIET)
            reader_die(reader);

        struct pollfd fds[] = {{.fd = reader->fd, .events = POLLIN},
                               {.fd = out ? writer_fd(out) : -1}};
        io_poll(fds, LENGTH(fds), -1);
        if (fds[1].revents)
            writer_die_of_closed_output();
    }
}

void reader_die(const Reader *reader)
{
    if (reader->damage[0])
        die(PGS_EXIT_DAMAGED, "cannot read %s at byte %" PRIu64 ": %s", reader->name,
            reader->offset, reader->damage);

    /* The signal that reached this stage has ended the one before it, such as cat. */
    if (stop_is_requested() && !reader->is_file)
        exit(PGS_EXIT_OK);

    die_of(&(Failure){
        .code = PGS_EXIT_DAMAGED,
        .secondary = !reader->is_file,
        .message = xsprintf("%s is truncated: it ends at byte %" PRIu64 " without an END frame",
                            reader->name, reader->offset + unread(reader).len),
    });
}

FrameKind reader_unit(const Reader *reader)
{
    return reader->unit;
}

uint64_t reader_offset(const Reader *reader)
{
    return reader->offset;
}
