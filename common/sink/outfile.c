#include "sink/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/io.h"
#include "base/log.h"
#include "base/mem.h"

enum {
    TAIL_SIZE = 1024,
    LOCK_WAIT_MS = 2000, /* for a writer that has just been killed */
};

static int open_regular(const char *path, int flags)
{
    const int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | flags, S_IRUSR | S_IWUSR);

    if (fd < 0 && errno == ENOSPC)
        die_errno("could not create \"%s\"", path);
    if (fd < 0)
        die(PGS_EXIT_USAGE, "could not open \"%s\": %s", path, strerror(errno));
    if (!io_is_file(fd))
        die_hint(PGS_EXIT_USAGE, "Leave out --output to write to stdout, or use --exec.",
                 "cannot write exactly once to \"%s\", which is not a regular file", path);
    return fd;
}

static uint64_t size_of(const OutFile *file)
{
    struct stat status;

    if (fstat(file->fd, &status) != 0)
        die_errno("could not examine \"%s\"", file->path);
    return (uint64_t) status.st_size;
}

static uint64_t tail_hash(const OutFile *file, uint64_t length)
{
    uint8_t tail[TAIL_SIZE];
    const size_t wanted = MIN(length, sizeof tail);
    const ssize_t got = pread(file->fd, tail, wanted, (off_t) (length - wanted));

    if (got < 0)
        die_errno("could not read \"%s\"", file->path);
    return XXH3_64bits(tail, (size_t) got);
}

/* An empty file is a new one, or has been rotated; either way it goes on from the position. */
static void cut_back(OutFile *file)
{
    const bool known = checkpoint_read(file->path, &file->checkpoint);
    const Checkpoint *checkpoint = &file->checkpoint;
    const uint64_t size = size_of(file);

    if (size == 0) {
        if (checkpoint->length > 0)
            log_info("starting a new \"%s\" at %s", file->path,
                     lsn_text(checkpoint->bookmark.position).text);
        return;
    }
    if (!known)
        die_hint(PGS_EXIT_USAGE, "Remove it, or choose another --output.",
                 "cannot append to \"%s\": it is not empty, and there is no \"%s\"", file->path,
                 checkpoint_path(file->path));
    if (size < checkpoint->length || tail_hash(file, checkpoint->length) != checkpoint->tail_hash)
        die_hint(PGS_EXIT_CONTINUITY, "Restore it, or move it away to go on in a new file.",
                 "cannot append to \"%s\": it has been shortened or replaced", file->path);
    if (ftruncate(file->fd, (off_t) checkpoint->length) != 0)
        die_errno("could not mend the end of \"%s\"", file->path);
}

OutFile outfile_open(const char *path)
{
    OutFile file = {.path = path, .fd = open_regular(path, O_APPEND)};
    char *beside = checkpoint_path(path);

    if (!io_lock(file.fd, LOCK_WAIT_MS))
        die(PGS_EXIT_FAILURE, "could not lock \"%s\": another process is writing to it", path);
    cut_back(&file);
    file.checkpoint_fd = open_regular(beside, 0);
    outfile_checkpoint(&file, &file.checkpoint.bookmark);
    io_sync_directory_of(path);
    free(beside);
    return file;
}

void outfile_checkpoint(OutFile *file, const Bookmark *bookmark)
{
    const uint64_t length = size_of(file);

    if (fdatasync(file->fd) != 0)
        die_errno("could not sync \"%s\"", file->path);
    file->checkpoint =
        (Checkpoint){*bookmark, file->checkpoint.filter, length, tail_hash(file, length)};
    checkpoint_write(file->checkpoint_fd, file->path, &file->checkpoint);
}

void outfile_close(const OutFile *file)
{
    close(file->checkpoint_fd);
    close(file->fd);
}
