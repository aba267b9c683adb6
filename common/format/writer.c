#include "format/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/write.h"

enum {
    FLUSH_SIZE = 64 * 1024,
    SYNC_SIZE = 512 * 1024, /* in its place, where each flush waits for a disk */
    PIPE_SIZE = 1024 * 1024,
};

struct Writer {
    int fd;
    int original_flags; /* of fd; -1 while they are unchanged */
    int tee_fd;
    const char *tee_path;
    bool syncs;
    size_t flush_size;
    Buf buffer;
    size_t offered; /* how much of it writer_offer() has written */
    void (*wait)(void *);
    void *wait_context;
};

Writer *writer_open(int fd)
{
    if (isatty(fd))
        die_hint(PGS_EXIT_USAGE, "Send the output to the next stage, or to a file.",
                 "cannot write frames to a terminal");
    io_widen_pipe(fd);

    Writer *writer = xcalloc(1, sizeof *writer);
    *writer = (Writer){.fd = fd, .original_flags = -1, .tee_fd = -1, .flush_size = FLUSH_SIZE};
    return writer;
}

void writer_close(Writer *writer)
{
    writer_flush(writer);
    if (writer->original_flags >= 0)
        fcntl(writer->fd, F_SETFL, writer->original_flags);
    if (writer->tee_fd >= 0)
        close(writer->tee_fd);
    buf_free(&writer->buffer);
    free(writer);
}

void writer_tee(Writer *writer, int fd, const char *path)
{
    writer->tee_path = path;
    writer->tee_fd = fd;
    writer->syncs = io_is_file(writer->tee_fd);
    writer->flush_size = SYNC_SIZE;
}

void writer_on_full(Writer *writer, void (*wait)(void *), void *context)
{
    writer->wait = wait;
    writer->wait_context = context;
    writer->original_flags = fcntl(writer->fd, F_GETFL);
    fcntl(writer->fd, F_SETFL, writer->original_flags | O_NONBLOCK);
}

static void write_to_tee(Writer *writer, Bytes bytes)
{
    if (writer->tee_fd >= 0 && !write_all(writer->tee_fd, bytes.data, bytes.len))
        die_errno("could not write to \"%s\"", writer->tee_path);
    if (writer->syncs && bytes.len > 0 && fdatasync(writer->tee_fd) != 0)
        die_errno("could not sync \"%s\"", writer->tee_path);
}

static void write_out(Writer *writer, Bytes bytes)
{
    for (size_t done = 0; done < bytes.len;) {
        const ssize_t written = write(writer->fd, bytes.data + done, bytes.len - done);

        if (written >= 0)
            done += (size_t) written;
        else if (errno == EAGAIN && writer->wait)
            writer->wait(writer->wait_context);
        else if (errno == EAGAIN)
            io_poll(&(struct pollfd){.fd = writer->fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            die_errno("could not write the output");
    }
}

static void write_spent(Writer *writer, Bytes spent)
{
    write_to_tee(writer, spent);
    for (; spent.len >= DISCARD_SIZE; spent.len -= DISCARD_SIZE, spent.data += DISCARD_SIZE) {
        write_out(writer, (Bytes){spent.data, DISCARD_SIZE});
        bytes_discard((Bytes){spent.data, DISCARD_SIZE});
    }
    write_out(writer, spent);
}

void writer_flush(Writer *writer)
{
    const Bytes unwritten = {writer->buffer.data + writer->offered,
                             writer->buffer.len - writer->offered};

    if (unwritten.len > 0)
        write_spent(writer, unwritten);
    writer->offered = 0;
    buf_reset(&writer->buffer, PIPE_SIZE);
}

bool writer_offer(Writer *writer)
{
    const Buf *buffer = &writer->buffer;
    const size_t left = buffer->len - writer->offered;
    const ssize_t written = left > 0 ? write(writer->fd, buffer->data + writer->offered, left) : 0;

    if (written < 0 && errno != EAGAIN && errno != EINTR)
        die_errno("could not write the output");
    if (written > 0 && buffer->len >= DISCARD_SIZE)
        bytes_discard((Bytes){buffer->data, writer->offered + (size_t) written});
    writer->offered += (size_t) MAX(written, 0);
    if (writer->offered < buffer->len)
        return false;
    writer_flush(writer);
    return true;
}

Buf *writer_buf(Writer *writer)
{
    if (writer->buffer.len >= writer->flush_size)
        writer_flush(writer);
    return &writer->buffer;
}

void writer_put(Writer *writer, Bytes frames)
{
    if (frames.len < writer->flush_size) {
        buf_put(writer_buf(writer), frames.data, frames.len);
    } else {
        writer_flush(writer);
        write_to_tee(writer, frames);
        write_out(writer, frames);
    }
}

void writer_move_in(Writer *writer, Bytes spent)
{
    if (spent.len < DISCARD_SIZE) {
        writer_put(writer, spent);
    } else {
        writer_flush(writer);
        write_spent(writer, spent);
    }
}

void writer_forward(Writer *writer, const Frame *frame)
{
    if (frame->kind == FRAME_HEADER)
        frame_put_preamble(writer_buf(writer));
    writer_put(writer, frame->whole);
}

int writer_fd(const Writer *writer)
{
    return writer->fd;
}

bool writer_has_tee(const Writer *writer)
{
    return writer->tee_fd >= 0;
}

void writer_die_of_closed_output(void)
{
    die_secondary(PGS_EXIT_FAILURE, "the next stage has gone");
}
