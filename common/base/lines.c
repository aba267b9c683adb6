#include "base/lines.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"

enum {
    LONGEST_POSITION = 1024,
    LARGE_READ = 64 * 1024,
};

bool lines_fill(Lines *lines)
{
    buf_consume(&lines->text, lines->start);
    lines->start = 0;
    if (!lines->any_length && lines->text.len >= LONGEST_POSITION)
        die(PGS_EXIT_DAMAGED, "%s holds a line that is too long to be a position", lines->name);

    const size_t size = lines->any_length ? LARGE_READ : LONGEST_POSITION;
    const ssize_t got = read(lines->fd, buf_reserve(&lines->text, size), size);
    if (got < 0 && errno != EAGAIN && errno != EINTR)
        die_errno("could not read %s", lines->name);
    if (got > 0)
        lines->text.len += (size_t) got;
    return got != 0;
}

const char *lines_next(Lines *lines)
{
    if (lines->start == lines->text.len)
        return NULL;

    char *line = (char *) lines->text.data + lines->start;
    char *newline =
        memchr(line + lines->searched, '\n', lines->text.len - lines->start - lines->searched);

    lines->searched = newline ? 0 : lines->text.len - lines->start;
    if (!newline)
        return NULL;
    *newline = '\0';
    lines->start += (size_t) (newline - line) + 1;
    return line;
}

void lines_free(Lines *lines)
{
    buf_free(&lines->text);
    lines->start = lines->searched = 0;
}
