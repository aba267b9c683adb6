/* pgs-archive: a first copy or changes in, a receipt out for each position durable in a directory.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/mem.h"
#include "base/write.h"
#include "cli/stage.h"
#include "cli/supervision.h"
#include "format/cutter.h"
#include "format/reader.h"
#include "format/receipt.h"
#include "format/segments.h"
#include "format/snapshot.h"
#include "schema/description.h"
#include "sink/archive.h"

static const Program program = {
    .name = "pgs-archive",
    .summary = "write a first copy or changes to a directory of segments, and emit receipts",
    .operands = "DIR",
    .least_operands = 1,
    .most_operands = 1,
    .example = "pgs-stream --feedback f | pgs-decode | pgs-archive shop | pgs-ack --feedback f",
    .settings = SETTINGS(SET_SEGMENT_SIZE),
    .drains = true,
};

enum {
    WRITE_SIZE = 256 * 1024,
    SYNC_SIZE = 16 * 1024 * 1024, /* so that a backlog is confirmed as it goes */
};

typedef struct {
    Archive archive;
    Cutter cutter;
    Buf pending;
    char *path; /* of the open segment, or NULL */
    char *sealed_path;
    int fd;
    uint64_t written;
    uint64_t synced;
    bool has_schema; /* these two tell whether a snapshot is whole */
    uint64_t pieces_due;
    bool has_begun;  /* the archive had, before this stream */
    json_t *reading; /* the open snapshot's */
} Sink;

static bool is_copying(const Sink *sink)
{
    return sink->cutter.header.content == CONTENT_SNAPSHOT;
}

static void write_pending(Sink *sink)
{
    if (sink->pending.len == 0)
        return;
    if (!sink->path) {
        const uint64_t number =
            is_copying(sink) && !sink->has_begun ? COPY_SEGMENT : sink->archive.next_number++;
        const char *directory = sink->archive.path;

        /* A reader cannot take back half a snapshot, so it must not see one between the changes. */
        sink->path = is_copying(sink) && sink->has_begun
                         ? xsprintf("%s/" DRAFT_FILE, directory)
                         : segment_path(directory, number, sink->cutter.header.start, true);
        sink->sealed_path = segment_path(directory, number, sink->cutter.header.start, false);
        sink->fd = open(sink->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
        if (sink->fd < 0)
            die_errno("could not create \"%s\"", sink->path);
        archive_sync(&sink->archive);
    }
    if (!write_all(sink->fd, sink->pending.data, sink->pending.len))
        die_errno("could not write to \"%s\"", sink->path);
    sink->written += sink->pending.len;
    buf_reset(&sink->pending, (size_t) 4 * WRITE_SIZE);
}

/* After a failed sync the file may read well from memory and be lost on disk, so that part goes. */
static void sync_segment(Sink *sink)
{
    write_pending(sink);
    if (fdatasync(sink->fd) != 0) {
        const int cause = errno;

        (void) !ftruncate(sink->fd, (off_t) sink->synced);
        errno = cause;
        die_errno("could not sync \"%s\"", sink->path);
    }
    sink->synced = sink->written;
}

static void acknowledge(Sink *sink)
{
    sink->archive.bookmark.position = sink->cutter.position;
    receipt_write(sink->cutter.position);
}

static void make_durable(Sink *sink)
{
    if (!is_copying(sink) && sink->cutter.position > sink->archive.bookmark.position) {
        sync_segment(sink);
        acknowledge(sink);
    }
}

static void save_reading(Sink *sink)
{
    char *path = xsprintf("%s/" READING_FILE, sink->archive.path);

    if (sink->reading)
        description_save(sink->reading, path, true);
    json_decref(sink->reading);
    sink->reading = NULL;
    free(path);
}

/* A crash may leave a reading to be taken twice, but never an archive with none or with a later
 * one.
 */
static void seal(Sink *sink)
{
    cutter_end(&sink->cutter, &sink->pending);
    if (!sink->path && sink->pending.len == 0)
        return;

    sync_segment(sink);
    if (!sink->has_begun)
        save_reading(sink);
    archive_seal(&sink->archive, sink->fd, sink->path, sink->sealed_path);
    save_reading(sink);
    free(sink->sealed_path);
    free(sink->path);
    sink->path = NULL;
    sink->written = sink->synced = 0;
    acknowledge(sink);
}

static void start_stream(const Settings *settings, Sink *sink, const Frame *frame)
{
    Archive *archive = &sink->archive;
    const Header *header = &sink->cutter.header;
    const Lsn position = archive->bookmark.position;

    sink->cutter.position = position;
    cutter_take(&sink->cutter, frame, &sink->pending);
    sink->has_begun = position != LSN_NONE;
    sink->has_schema = false;

    header_require_filtered(header, setting_text(settings, SET_FILTER));
    archive_mend(archive, header->start);
    if (position != LSN_NONE) {
        if (!header_check_continues(header, &archive->bookmark))
            die(PGS_EXIT_CONTINUITY, "the stream is from a timeline that the archive has left");
        header_check_filter(header->filter, archive->last.filter);
        if (is_copying(sink))
            sink->cutter.header.start = position;
    }
    archive->bookmark = header_bookmark(header);
    header_free(&archive->last);
    archive->last = header_parse(frame);
    if (!is_copying(sink))
        acknowledge(sink);
}

static void note_frame(Sink *sink, const Frame *frame)
{
    if (frame->kind == FRAME_READING) {
        json_decref(sink->reading);
        sink->reading = description_parse(frame->payload);
    } else if (frame->kind == FRAME_TABLE) {
        sink->pieces_due += table_notice_parse(frame).pieces;
    } else if (frame->kind == FRAME_SCHEMA_END) {
        if (sink->has_begun && !sink->reading)
            die_hint(PGS_EXIT_USAGE, "Give a new copy a directory of its own.",
                     "cannot add a snapshot to \"%s\", which has begun already",
                     sink->archive.path);
        sink->has_schema = true;
    } else if (frame->kind == FRAME_COPY_END) {
        sink->pieces_due--;
        supervision_report(REPORT_COPY_DONE, 1, 0, NULL);
    }
}

/* pgs-snapshot ends its stream in good order even when it is stopped, or must leave out a table. */
static void require_whole_copy(Sink *sink)
{
    if (sink->has_schema && sink->pieces_due == 0)
        return;
    write_pending(sink);
    if (stop_is_requested())
        exit(PGS_EXIT_OK);
    die_secondary(PGS_EXIT_DAMAGED, "the snapshot lacks its schema or the rows of a table");
}

static void take(const Settings *settings, Sink *sink, const Frame *frame)
{
    const bool at_boundary = frame->kind == FRAME_COMMIT || frame->kind == FRAME_POSITION;

    if (frame->kind == FRAME_HEADER) {
        start_stream(settings, sink, frame);
    } else if (frame->kind == FRAME_END) {
        if (is_copying(sink))
            require_whole_copy(sink);
        seal(sink);
    } else {
        note_frame(sink, frame);
        cutter_take(&sink->cutter, frame, &sink->pending);
    }

    const uint64_t size = sink->written + sink->pending.len;
    if (at_boundary && size >= (uint64_t) setting_number(settings, SET_SEGMENT_SIZE))
        seal(sink);
    else if (at_boundary && size - sink->synced >= SYNC_SIZE)
        make_durable(sink);
    else if (sink->pending.len >= WRITE_SIZE)
        write_pending(sink);
}

static void wait_for_input(void)
{
    struct pollfd fds[] = {{.fd = STDIN_FILENO, .events = POLLIN}, {.fd = STDOUT_FILENO}};

    io_poll(fds, LENGTH(fds), -1);
    if (fds[1].revents)
        writer_die_of_closed_output();
}

int main(int argc, char **argv)
{
    static Settings settings;
    const Operands operands = stage_init(&settings, &program, argc, argv);

    Reader *in = reader_open_stdin();
    Sink sink = {.archive = archive_open(operands.items[0]), .cutter = cutter_new()};

    for (ReadStatus status = READ_FRAME; status != READ_DONE;) {
        Frame frame;

        status = reader_poll(in, &frame);
        if (status == READ_FRAME)
            take(&settings, &sink, &frame);
        else
            make_durable(&sink);

        if (status == READ_QUIET)
            wait_for_input();
        else if (status == READ_TRUNCATED || status == READ_DAMAGED)
            reader_die(in);
    }

    receipt_write_end();
    buf_free(&sink.pending);
    cutter_free(&sink.cutter);
    archive_close(&sink.archive);
    reader_close(in);
    return PGS_EXIT_OK;
}
