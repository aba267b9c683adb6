/*
 * Preloaded into a server, this models network storage: every read that misses the server's buffers
 * first waits. Reads wait side by side, as on a cloud volume. Writes are not slowed, and the
 * kernel's cache does not count.
 *
 * The file that SLOW_DISK names holds the delay in microseconds, as seven digits. It may be
 * overwritten in place while the server runs.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

static const char *delay_us;

__attribute__((constructor)) static void map_delay(void)
{
    const int fd = open(getenv("SLOW_DISK"), O_RDONLY);

    delay_us = mmap(NULL, 8, PROT_READ, MAP_SHARED, fd, 0);
    if (delay_us == MAP_FAILED)
        abort();
    close(fd);
}

static void wait_for_disk(void)
{
    const long nanoseconds = strtol(delay_us, NULL, 10) * 1000;

    if (nanoseconds > 0)
        nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL);
}

#define SLOW(name, buffer_type, count_type)                                                        \
    ssize_t name(int fd, buffer_type buffer, count_type count, off_t offset)                       \
    {                                                                                              \
        static ssize_t (*real)(int, buffer_type, count_type, off_t);                               \
                                                                                                   \
        if (!real)                                                                                 \
            real = dlsym(RTLD_NEXT, #name);                                                        \
        wait_for_disk();                                                                           \
        return real(fd, buffer, count, offset);                                                    \
    }

SLOW(pread, void *, size_t)
SLOW(pread64, void *, size_t)
SLOW(preadv, const struct iovec *, int)
SLOW(preadv64, const struct iovec *, int)
