#include "sink/checkpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "base/mem.h"

#define SUFFIX ".position"

enum {
    LINE_SIZE = 256
};

char *checkpoint_path(const char *file)
{
    return xsprintf("%s" SUFFIX, file);
}

static void format_line(const Checkpoint *checkpoint, char *line)
{
    const Bookmark *bookmark = &checkpoint->bookmark;
    Buf text = {0};

    buf_printf(&text,
               "position=%s length=%" PRIu64 " tail=%" PRIu64 " system=%" PRIu64
               " timeline=%" PRIu32 " database=%" PRIu32 " publication=%" PRIu32 " filter=%" PRIu64,
               lsn_text(bookmark->position).text, checkpoint->length, checkpoint->tail_hash,
               bookmark->system_id, bookmark->timeline, bookmark->database_oid,
               bookmark->publication_oid, checkpoint->filter);
    if (bookmark->last_commit != LSN_NONE)
        buf_printf(&text, " commit=%" PRIX64 "@%" PRId64, bookmark->last_commit,
                   bookmark->last_time);

    memset(line, ' ', LINE_SIZE - 1);
    memcpy(line, text.data, MIN(text.len, LINE_SIZE));
    line[LINE_SIZE - 1] = '\n';
    buf_free(&text);
}

/* The number after the next `mark`. */
static uint64_t next_number(char **at, char mark, int base)
{
    char *found = strchr(*at, mark);
    return found ? strtoull(found + 1, at, base) : 0;
}

/* Reads loosely; the line is sound only if it would be written the same way again. */
static bool parse_line(char *line, Checkpoint *checkpoint)
{
    Bookmark *bookmark = &checkpoint->bookmark;
    char again[LINE_SIZE];
    char *at = line;

    bookmark->position = next_number(&at, '=', 16) << 32;
    bookmark->position |= next_number(&at, '/', 16);
    checkpoint->length = next_number(&at, '=', 10);
    checkpoint->tail_hash = next_number(&at, '=', 10);
    bookmark->system_id = next_number(&at, '=', 10);
    bookmark->timeline = (uint32_t) next_number(&at, '=', 10);
    bookmark->database_oid = (uint32_t) next_number(&at, '=', 10);
    bookmark->publication_oid = (uint32_t) next_number(&at, '=', 10);
    checkpoint->filter = next_number(&at, '=', 10);
    bookmark->last_commit = next_number(&at, '=', 16);
    bookmark->last_time = (Timestamp) next_number(&at, '@', 10);

    format_line(checkpoint, again);
    return memcmp(line, again, LINE_SIZE) == 0;
}

bool checkpoint_read(const char *file, Checkpoint *checkpoint)
{
    char *path = checkpoint_path(file);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    char line[LINE_SIZE + 1] = {0};
    const ssize_t len = fd < 0 ? -1 : read(fd, line, LINE_SIZE);

    *checkpoint = (Checkpoint){0};
    if (len < 0 && errno != ENOENT)
        die(PGS_EXIT_USAGE, "could not read \"%s\": %s", path, strerror(errno));
    if (len > 0 && !parse_line(line, checkpoint))
        die_hint(PGS_EXIT_DAMAGED, "Restore it, or start again with another --output.",
                 "cannot use \"%s\": it is not as pgs-json writes it", path);

    if (fd >= 0)
        close(fd);
    free(path);
    return len > 0;
}

void checkpoint_write(int fd, const char *file, const Checkpoint *checkpoint)
{
    char line[LINE_SIZE];

    format_line(checkpoint, line);
    if (pwrite(fd, line, sizeof line, 0) != sizeof line || fdatasync(fd) != 0)
        die_errno("could not write \"%s" SUFFIX "\"", file);
}
