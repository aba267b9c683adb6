#include "base/write.h"

#include <errno.h>
#include <poll.h>
#include <stdint.h>
#include <unistd.h>

bool write_all(int fd, const void *data, size_t len)
{
    const uint8_t *pos = data;

    while (len > 0) {
        const ssize_t written = write(fd, pos, len);
        if (written >= 0) {
            pos += written;
            len -= (size_t) written;
        } else if (errno == EAGAIN) {
            (void) poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}
