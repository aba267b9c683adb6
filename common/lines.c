#include "lines.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "log.h"

bool lines_fill(Lines *lines)
{
    memmove(lines->text, lines->text + lines->start, lines->end - lines->start);
    lines->end -= lines->start;
    lines->start = 0;
    if (lines->end == sizeof lines->text)
        die(PGS_EXIT_DAMAGED, "%s holds a line that is too long to be a position", lines->name);

    const ssize_t got = read(lines->fd, lines->text + lines->end, sizeof lines->text - lines->end);
    if (got < 0 && errno != EAGAIN && errno != EINTR)
        die_errno("could not read %s", lines->name);
    if (got > 0)
        lines->end += (size_t) got;
    return got != 0;
}

const char *lines_next(Lines *lines)
{
    char *line = lines->text + lines->start;
    char *newline = memchr(line, '\n', lines->end - lines->start);

    if (!newline)
        return NULL;
    *newline = '\0';
    lines->start += (size_t) (newline - line) + 1;
    return line;
}
