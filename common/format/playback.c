#include "format/playback.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/stop.h"
#include "format/changes.h"
#include "format/header.h"
#include "format/input.h"
#include "format/segments.h"

enum {
    POLL_MS = 50
};

#define HINT_MISSING "Put it back, then run again. Everything before it has been read."

struct Playback {
    const char *path;
    bool is_archive;
    bool follow;
    void (*flush)(void);
    Lsn sought;
    Segments segments; /* as last listed */
    size_t index;      /* in that list; no later than the next segment to open */
    bool started;
    bool finished;
    uint64_t next_number;
    Bookmark bookmark; /* its position is LSN_NONE before the first header */
    Input input;
    bool partial;
    bool caught_up; /* with the writer, who may since have been killed and its work mended */
    bool in_stream;
    Buf ending; /* made-up frames */
    Bytes ending_left;
};

Playback *playback_open(const char *path, bool follow, void (*flush)(void))
{
    Playback *p = xcalloc(1, sizeof *p);
    struct stat status = {0};

    *p = (Playback){.path = path, .follow = follow, .flush = flush};
    p->is_archive = strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    if (!p->is_archive && !input_open(&p->input, path))
        die(PGS_EXIT_USAGE, "could not open \"%s\": %s", path, strerror(ENOENT));
    if (!p->is_archive && follow)
        die_hint(PGS_EXIT_USAGE, "Give the directory that \"pgs capture\" writes.",
                 "cannot follow \"%s\", which is not an archive", path);
    return p;
}

void playback_close(Playback *p)
{
    input_close(&p->input);
    segments_free(&p->segments);
    buf_free(&p->ending);
    free(p);
}

void playback_seek(Playback *p, Lsn position)
{
    p->sought = position;
}

static void pause_briefly(const Playback *p)
{
    p->flush();
    clock_sleep_ms(POLL_MS);
}

/* The segment to read next, or a later one if that is missing; NULL at the end of the list. */
static const Segment *find_next(Playback *p)
{
    const Segment *all = p->segments.items;

    if (!p->started) {
        /* A later snapshot has the same start as the changes after it, and may yet be needed. */
        while (p->index + 1 < p->segments.count &&
               (all[p->index + 1].start < p->sought ||
                (all[p->index + 1].start == p->sought && all[p->index].number == COPY_SEGMENT)))
            p->index++;
        p->next_number = p->index < p->segments.count ? all[p->index].number : COPY_SEGMENT;
    }
    while (p->index < p->segments.count && all[p->index].number < p->next_number)
        p->index++;
    return p->index < p->segments.count ? &all[p->index] : NULL;
}

static bool try_open(Playback *p, const Segment *segment)
{
    if (!segment || segment->number != p->next_number ||
        (segment->partial && segment->number == COPY_SEGMENT) ||
        !input_open(&p->input, segment->path))
        return false;

    p->partial = segment->partial;
    p->caught_up = false;
    p->started = true;
    return true;
}

/* `found` is what is there in place of the next segment. Returns if more may come. */
static void explain_absence(Playback *p, const Segment *found)
{
    const bool copying = found && found->partial && found->number == COPY_SEGMENT;

    p->flush();
    if (found && !copying)
        die_hint(PGS_EXIT_CONTINUITY, HINT_MISSING,
                 "there is a gap: segment %" PRIu64 " is missing from \"%s\"", p->next_number,
                 p->path);
    if (p->follow)
        pause_briefly(p);
    else if (copying)
        die_hint(PGS_EXIT_DAMAGED, "Let \"pgs capture\" finish it.",
                 "the first copy in \"%s\" is not finished", p->path);
    else if (!p->started)
        die_hint(PGS_EXIT_CONTINUITY, "Give the directory that \"pgs capture\" writes.",
                 "there is no segment in \"%s\"", p->path);
    else
        p->finished = true;
}

/* A listing can miss a file that is being sealed or compressed, so it takes a second to be sure. */
static void open_next(Playback *p)
{
    for (int listings = 0; !try_open(p, find_next(p)); listings++) {
        if (listings == 2) {
            explain_absence(p, find_next(p));
            return;
        }
        segments_free(&p->segments);
        p->segments = segments_list(p->path);
        p->index = 0;
    }
}

static void check_header(Playback *p, const Frame *frame)
{
    Header header = header_parse(frame);
    const Lsn wanted = p->bookmark.position;

    p->flush();
    if (wanted != LSN_NONE && header.start > wanted)
        die_hint(PGS_EXIT_CONTINUITY, "Put back the whole of the segment before it.",
                 "there is a gap: \"%s\" starts at %s, and the segment before it ends at %s",
                 p->input.path, lsn_text(header.start).text, lsn_text(wanted).text);
    if (wanted != LSN_NONE)
        header_check_continues(&header, &p->bookmark);
    p->bookmark = header_bookmark(&header);
    header_free(&header);
}

static void note_frame(Playback *p, const Frame *frame)
{
    p->in_stream = frame->kind != FRAME_END;
    if (frame->kind == FRAME_HEADER && p->is_archive)
        check_header(p, frame);
    else if (frame->kind == FRAME_COMMIT)
        p->bookmark.position = commit_parse(frame).end_lsn;
    else if (frame->kind == FRAME_POSITION)
        p->bookmark.position = position_parse(frame);
}

static void break_off(Playback *p)
{
    p->ending.len = 0;
    if (reader_unit(p->input.reader))
        frame_put_empty(&p->ending, FRAME_ABORT);
    if (p->in_stream)
        frame_put_empty(&p->ending, FRAME_END);
    p->ending_left = buf_bytes(&p->ending);
    p->in_stream = false;
    input_close(&p->input);
}

/* True while the open file still has its partial name. */
static bool may_grow(const Playback *p)
{
    struct stat named;
    struct stat opened;

    return stat(p->input.path, &named) == 0 && fstat(p->input.fd, &opened) == 0 &&
           named.st_ino == opened.st_ino;
}

static void reach_end(Playback *p, ReadStatus status)
{
    if (status == READ_DONE) {
        input_close(&p->input);
        p->next_number++;
        p->finished = !p->is_archive;
    } else if (!p->partial || (status == READ_DAMAGED && !p->caught_up)) {
        input_die(&p->input, status);
    } else if (status == READ_DAMAGED || !may_grow(p)) {
        break_off(p); /* to read the same segment again, as it is now */
    } else if (p->follow) {
        p->caught_up = true;
        pause_briefly(p);
    } else {
        break_off(p);
        p->finished = p->index + 1 == p->segments.count;
        p->next_number++;
    }
}

bool playback_next(Playback *p, Frame *frame)
{
    while (!frame_next(&p->ending_left, frame)) {
        if (p->finished || stop_is_requested())
            return false;
        if (!p->input.reader) {
            open_next(p);
            continue;
        }

        const ReadStatus status = input_next(&p->input, frame, p->flush);
        if (status == READ_FRAME) {
            note_frame(p, frame);
            break;
        }
        if (!stop_is_requested())
            reach_end(p, status);
    }
    return true;
}
