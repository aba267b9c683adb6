#include "spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/io.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/write.h"

enum {
    BUFFER_SIZE = 128 * 1024
};

/* Stands before each message. With no message, it starts a run and names the one before. */
typedef struct {
    uint64_t position; /* the message's in the log, or the earlier run's in the file */
    uint32_t len;
    uint32_t xid; /* of the earlier run */
} Head;

Spool spool_new(uint32_t xid)
{
    return (Spool){.fd = -1, .last.xid = xid};
}

void spool_free(Spool *spool)
{
    if (spool->fd >= 0)
        close(spool->fd);
    buf_free(&spool->unwritten);
}

/* A spool leaves as much room as it takes, since others need that disk, or that memory, too. */
static bool has_room(const Spool *spool, size_t more)
{
    struct statvfs disk;

    errno = ENOSPC;
    return fstatvfs(spool->fd, &disk) == 0 &&
           (uint64_t) disk.f_bavail * disk.f_frsize >= spool->size + 2 * more;
}

static void append(Spool *spool, Bytes bytes)
{
    if (spool->failed || bytes.len == 0)
        return;
    if (spool->fd < 0)
        spool->fd = io_try_temporary();
    spool->failed = spool->fd < 0 || !has_room(spool, bytes.len) ||
                    !write_all(spool->fd, bytes.data, bytes.len);
    if (spool->failed)
        log_warning("could not keep a transaction in progress in TMPDIR: %s", strerror(errno));
    else
        spool->size += bytes.len;
}

void spool_flush(Spool *spool)
{
    append(spool, buf_bytes(&spool->unwritten));
    buf_free(&spool->unwritten);
}

void spool_add(Spool *spool, uint32_t xid, Lsn lsn, uint8_t kind, Bytes body)
{
    Buf *out = &spool->unwritten;

    if (xid != spool->last.xid) {
        const Head mark = {.position = spool->last.offset, .xid = spool->last.xid};

        buf_put(out, &mark, sizeof mark);
        spool->last = (SpoolRun){spool->size + out->len, xid};
    }
    spool->latest = spool->size + out->len;
    buf_put(out, &(Head){.position = lsn, .len = (uint32_t) body.len + 1}, sizeof(Head));
    buf_put_u8(out, kind);
    if (out->len + body.len < BUFFER_SIZE) {
        buf_put(out, body.data, body.len);
    } else {
        append(spool, buf_bytes(out));
        append(spool, body);
        out->len = 0;
    }
}

void spool_extend(Spool *spool, Bytes piece)
{
    spool_flush(spool);
    append(spool, piece);

    const uint32_t len = (uint32_t) (spool->size - spool->latest - sizeof(Head));
    const off_t at = (off_t) (spool->latest + offsetof(Head, len));

    spool->failed = spool->failed || pwrite(spool->fd, &len, sizeof len, at) != sizeof len;
}

static void read_at(const Spool *spool, uint64_t offset, void *into, size_t len)
{
    for (size_t done = 0; done < len;) {
        const ssize_t got =
            pread(spool->fd, (char *) into + done, len - done, (off_t) (offset + done));

        if (got == 0)
            errno = EIO;
        if (got > 0)
            done += (size_t) got;
        else if (errno != EINTR)
            die_errno("could not read a transaction back from TMPDIR");
    }
}

SpoolRun spool_run_before(const Spool *spool, SpoolRun run)
{
    Head mark;

    read_at(spool, run.offset - sizeof mark, &mark, sizeof mark);
    return (SpoolRun){mark.position, mark.xid};
}

/* Ids are given out in order, a parent's before its child's. So these runs are the last ones. */
void spool_roll_back(Spool *spool, uint32_t xid)
{
    const uint64_t before = spool->size;

    while (spool->last.offset > 0 && (int32_t) (spool->last.xid - xid) >= 0) {
        spool->size = spool->last.offset - sizeof(Head);
        spool->last = spool_run_before(spool, spool->last);
    }
    if (spool->size < before &&
        (ftruncate(spool->fd, (off_t) spool->size) != 0 || lseek(spool->fd, 0, SEEK_END) < 0))
        die_errno("could not shorten a transaction in TMPDIR");
}

void spool_reader_release(SpoolReader *reader)
{
    buf_free(&reader->window);
    reader->used = 0;
}

static const uint8_t *take(const Spool *spool, SpoolReader *reader, size_t len)
{
    if (reader->window.len - reader->used < len) {
        const size_t wanted = MAX(len, (size_t) MIN(BUFFER_SIZE, spool->size - reader->offset));

        buf_reset(&reader->window, (size_t) 4 * BUFFER_SIZE);
        read_at(spool, reader->offset, buf_extend(&reader->window, wanted), wanted);
        reader->used = 0;
    }
    reader->offset += len;
    reader->used += len;
    return reader->window.data + reader->used - len;
}

bool spool_next(const Spool *spool, SpoolReader *reader, Pgoutput *pgoutput)
{
    while (reader->offset < spool->size) {
        Head head;

        memcpy(&head, take(spool, reader, sizeof head), sizeof head);
        if (head.len > 0) {
            *pgoutput = (Pgoutput){head.position, {take(spool, reader, head.len), head.len}};
            return true;
        }
    }
    return false;
}
