#include "sink/deadletter.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/json.h"
#include "base/log.h"
#include "base/write.h"

int deadletter_open(const char *path)
{
    const int fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);

    if (fd < 0 || !io_is_file(fd))
        die_hint(PGS_EXIT_USAGE, "Give --dead-letter a regular file that this user may write.",
                 "cannot keep dead letters in \"%s\": %s", path,
                 fd < 0 ? strerror(errno) : "it is not a regular file");
    return fd;
}

/* As after a crash, or an editor. */
static bool ends_within_line(int fd)
{
    const off_t size = lseek(fd, 0, SEEK_END);
    char last = '\n';

    return size > 0 && pread(fd, &last, 1, size - 1) == 1 && last != '\n';
}

/* A transaction of wal2json's may be several lines, and is then kept as a string. */
static void put_json(Buf *out, Bytes json)
{
    if (json.len == 0)
        buf_puts(out, "null");
    else if (memchr(json.data, '\n', json.len))
        json_put_string(out, (const char *) json.data, json.len);
    else
        buf_put(out, json.data, json.len);
}

void deadletter_add(const char *path, const Event *event, const char *reason)
{
    const int fd = deadletter_open(path);
    Buf line = {0};

    buf_printf(&line, "%s{\"at\":\"%s\",\"reason\":", ends_within_line(fd) ? "\n" : "",
               timestamp_text(clock_timestamp()).text);
    json_put_string(&line, reason, strlen(reason));
    buf_puts(&line, ",\"topic\":\"");
    buf_put(&line, event->topic.data, event->topic.len);
    buf_printf(&line, "\",\"lsn\":\"%s\",\"seq\":%" PRIu64 ",\"key\":", lsn_text(event->lsn).text,
               event->seq);
    put_json(&line, event->key);
    buf_puts(&line, ",\"value\":");
    put_json(&line, event->value);
    buf_puts(&line, "}\n");

    if (!write_all(fd, line.data, line.len) || fsync(fd) != 0)
        die_errno("could not write to \"%s\"", path);
    close(fd);
    io_sync_directory_of(path);
    buf_free(&line);
}
