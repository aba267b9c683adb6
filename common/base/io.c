#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/mem.h"

bool io_poll(struct pollfd *fds, size_t count, int64_t timeout_ms)
{
    for (size_t i = 0; i < count; i++)
        fds[i].revents = 0;

    const int ready = poll(fds, count, (int) MIN(timeout_ms, INT_MAX));
    if (ready < 0 && errno != EINTR)
        die_errno("could not wait for input or output");
    return ready > 0;
}

bool io_ready(int fd, int16_t events)
{
    return io_poll(&(struct pollfd){.fd = fd, .events = events}, 1, 0);
}

bool io_is_pipe(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode);
}

void io_widen_pipe(int fd)
{
    fcntl(fd, F_SETPIPE_SZ, 1024 * 1024);
}

bool io_is_file(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

bool io_lock(int fd, int64_t wait_ms)
{
    static const int64_t poll_ms = 20;
    const int64_t deadline = clock_ms() + wait_ms;

    while (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        if (clock_ms() >= deadline)
            return false;
        clock_sleep_ms(poll_ms);
    }
    return true;
}

void io_sync_directory_of(const char *path)
{
    char *real = realpath(path, NULL);

    if (!real && errno == ENOENT)
        return; /* a descriptor's file that is in no directory */

    const int fd = real ? open(dirname(real), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (fd < 0 || fsync(fd) != 0)
        die_errno("could not sync the directory of \"%s\"", path);
    close(fd);
    free(real);
}

static const char *temporary_directory(void)
{
    const char *directory = getenv("TMPDIR");
    return directory && *directory ? directory : "/tmp";
}

int io_try_temporary(void)
{
    char *path = xsprintf("%s/pgs.XXXXXX", temporary_directory());
    const int fd = mkostemp(path, O_CLOEXEC);

    if (fd >= 0)
        unlink(path);
    free(path);
    return fd;
}

int io_open_temporary(void)
{
    const int fd = io_try_temporary();

    if (fd < 0)
        die_errno("could not create a temporary file in \"%s\"", temporary_directory());
    return fd;
}

void io_rewind(int fd, bool empty)
{
    if (lseek(fd, 0, SEEK_SET) != 0 || (empty && ftruncate(fd, 0) != 0))
        die_errno("could not rewind a temporary file");
}
