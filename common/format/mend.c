#include "format/mend.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/write.h"
#include "format/reader.h"

static void mend(int fd, const char *path)
{
    char *name = xsprintf("\"%s\"", path);
    Reader *reader = reader_open(fd, name);
    uint64_t sound_length = 0;
    bool needs_end = false;
    Frame frame;
    ReadStatus status = READ_FRAME;

    while ((status = reader_poll(reader, &frame)) == READ_FRAME) {
        if (!reader_unit(reader)) {
            sound_length = reader_offset(reader);
            needs_end = frame.kind != FRAME_END;
        }
    }
    if (status == READ_DAMAGED)
        reader_die(reader);

    if (status == READ_TRUNCATED) {
        Buf end = {0};
        if (needs_end)
            frame_put_empty(&end, FRAME_END);
        if (ftruncate(fd, (off_t) sound_length) != 0 || !write_all(fd, end.data, end.len))
            die_errno("could not mend the end of %s", name);
        buf_free(&end);
    }
    reader_close(reader);
    free(name);
}

int mend_open_for_append(const char *path)
{
    const int fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);

    if (fd < 0 && errno == ENOSPC)
        die_errno("could not create \"%s\"", path);
    if (fd < 0)
        die(PGS_EXIT_USAGE, "could not open \"%s\": %s", path, strerror(errno));
    if (!io_is_file(fd))
        return fd;

    if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        die(PGS_EXIT_TRANSIENT, "could not lock \"%s\": another process is writing to it", path);
    mend(fd, path);
    io_sync_directory_of(path);
    return fd;
}

void mend_and_tee(Writer *writer, const char *path)
{
    writer_tee(writer, mend_open_for_append(path), path);
}
