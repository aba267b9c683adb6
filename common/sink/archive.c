#include "sink/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/write.h"
#include "format/changes.h"
#include "format/input.h"
#include "format/segments.h"

enum {
    LOCK_WAIT_MS = 2000, /* for a writer that has just been killed */
};

static int open_directory(const char *path)
{
    const bool made = mkdir(path, S_IRWXU) == 0;

    if (!made && errno == ENOSPC)
        die_errno("could not create \"%s\"", path);

    const int fd = made || errno == EEXIST ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (fd < 0)
        die(PGS_EXIT_USAGE, "could not use \"%s\" as an archive: %s", path, strerror(errno));

    const int parent = made ? openat(fd, "..", O_RDONLY | O_CLOEXEC) : -1;
    if (parent >= 0 && (fsync(parent) != 0 || close(parent) != 0))
        die_errno("could not sync the directory that holds \"%s\"", path);
    return fd;
}

/* Moves the bookmark's last commit back through a segment. False if it may go further still. */
static bool find_last_commit(Bookmark *bookmark, const Segment *segment)
{
    ReadStatus status = READ_FRAME;
    Commit commit = {0};
    Input input;

    if (!input_open(&input, segment->path))
        return true;
    for (Frame frame; (status = input_next(&input, &frame, NULL)) == READ_FRAME &&
                      frame.kind != FRAME_SCHEMA_BEGIN;) {
        if (frame.kind == FRAME_COMMIT)
            commit = commit_parse(&frame);
    }
    input_close(&input);
    if (status == READ_TRUNCATED || status == READ_DAMAGED)
        return true;

    bookmark->last_commit = commit.time ? commit.commit_lsn : segment->start - 1;
    bookmark->last_time = commit.time;
    return commit.time != 0;
}

/* Moves the archive's end to the segment's last position. False if it is partial and has none. */
static bool scan(Archive *archive, const Segment *segment)
{
    Header header = {0};
    Lsn position = LSN_NONE;
    Commit commit = {0};
    ReadStatus status = READ_FRAME;
    Input input;

    if (!input_open(&input, segment->path))
        die(PGS_EXIT_TRANSIENT, "could not open \"%s\": it has just been moved", segment->path);

    for (Frame frame; (status = input_next(&input, &frame, NULL)) == READ_FRAME;) {
        if (frame.kind == FRAME_HEADER) {
            header_free(&header);
            header = header_parse(&frame);
        } else if (frame.kind == FRAME_COMMIT || frame.kind == FRAME_POSITION) {
            if (frame.kind == FRAME_COMMIT)
                commit = commit_parse(&frame);
            position = frame.kind == FRAME_COMMIT ? commit.end_lsn : position_parse(&frame);
            if (segment->partial)
                archive->sound_length = reader_offset(input.reader);
        }
        if (header.content == CONTENT_SNAPSHOT)
            break; /* it is long, and its start is all there is to learn */
    }
    if (!segment->partial && (status == READ_TRUNCATED || status == READ_DAMAGED))
        input_die(&input, status);
    input_close(&input);
    archive->damaged |= status == READ_DAMAGED;

    if (segment->partial && position == LSN_NONE) {
        header_free(&header);
        return false;
    }
    archive->last = header;
    archive->bookmark = header_bookmark(&header);
    archive->bookmark.position = MAX(header.start, position);
    if (commit.time) {
        archive->bookmark.last_commit = commit.commit_lsn;
        archive->bookmark.last_time = commit.time;
    }
    archive->next_number = segment->number + 1;
    return true;
}

static Archive find_end(const char *path, int fd)
{
    Archive archive = {.path = path, .fd = fd, .next_number = COPY_SEGMENT + 1};

    Segments segments = segments_list(path);
    if (segments.count > 0) {
        const Segment *last = &segments.items[segments.count - 1];

        if (last->partial)
            archive.torn_path = xstrdup(last->path);
        if (!scan(&archive, last) && segments.count > 1)
            scan(&archive, last - 1);
    }
    segments_free(&segments);
    return archive;
}

Archive archive_open(const char *path)
{
    const int fd = open_directory(path);

    if (!io_lock(fd, LOCK_WAIT_MS))
        die_hint(PGS_EXIT_FAILURE, "Stop it first, or choose another directory.",
                 "a capture into \"%s\" is already running", path);
    return find_end(path, fd);
}

Archive archive_peek(const char *path)
{
    const int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0)
        die(PGS_EXIT_USAGE, "could not use \"%s\" as an archive: %s", path, strerror(errno));
    return find_end(path, fd);
}

void archive_find_last_commit(Archive *archive, Lsn since)
{
    Segments segments = segments_list(archive->path);
    Bookmark *bookmark = &archive->bookmark;
    bool found = bookmark->last_time != 0;

    for (size_t i = segments.count; i-- > 0 && !found && bookmark->last_commit >= since;) {
        if (segments.items[i].start <= bookmark->last_commit)
            found = find_last_commit(bookmark, &segments.items[i]);
    }
    segments_free(&segments);
}

void archive_close(Archive *archive)
{
    header_free(&archive->last);
    free(archive->torn_path);
    close(archive->fd);
}

void archive_sync(const Archive *archive)
{
    if (fsync(archive->fd) != 0)
        die_errno("could not sync \"%s\"", archive->path);
}

void archive_seal(Archive *archive, int fd, const char *path, const char *sealed)
{
    if (fsync(fd) != 0 || close(fd) != 0 || rename(path, sealed) != 0)
        die_errno("could not seal \"%s\"", path);
    archive_sync(archive);
    unlinkat(archive->fd, STARTING_FILE, 0);
    log_debug("sealed \"%s\"", sealed);
}

static void cut_and_seal(Archive *archive)
{
    const int fd = open(archive->torn_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    char *sealed = xstrdup(archive->torn_path);
    Buf end = {0};

    *strrchr(sealed, '.') = '\0';
    frame_put_empty(&end, FRAME_END);
    if (fd < 0 || ftruncate(fd, (off_t) archive->sound_length) != 0 ||
        !write_all(fd, end.data, end.len))
        die_errno("could not mend the end of \"%s\"", archive->torn_path);
    archive_seal(archive, fd, archive->torn_path, sealed);
    buf_free(&end);
    free(sealed);
}

void archive_mend(Archive *archive, Lsn resumed_at)
{
    if (archive->damaged && archive->bookmark.position != LSN_NONE &&
        resumed_at > archive->bookmark.position)
        die_hint(PGS_EXIT_DAMAGED,
                 "Restore it from a copy. Failing that, the archive can be replayed up to the "
                 "damage, and a new one must be started.",
                 "\"%s\" is damaged after %s, and the source cannot send again what is before %s",
                 archive->torn_path, lsn_text(archive->bookmark.position).text,
                 lsn_text(resumed_at).text);

    if (archive->torn_path && archive->sound_length > 0)
        cut_and_seal(archive);
    else if (archive->torn_path && unlink(archive->torn_path) != 0)
        die_errno("could not remove \"%s\"", archive->torn_path);
    unlinkat(archive->fd, DRAFT_FILE, 0);
    archive_sync(archive); /* the last writer may have been killed just before it did so */

    free(archive->torn_path);
    archive->torn_path = NULL;
    archive->damaged = false;
}
