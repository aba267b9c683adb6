#include "format/header.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/cursor.h"
#include "base/hint.h"
#include "base/mem.h"

void header_put(Buf *out, const Header *header)
{
    frame_put_preamble(out);

    const size_t start = frame_start(out, FRAME_HEADER);
    buf_put_u8(out, (uint8_t) header->content);
    buf_put_u64(out, header->start);
    buf_put_u64(out, header->system_id);
    buf_put_u32(out, header->timeline);
    buf_put_u32(out, header->server_version);
    buf_put_u32(out, header->database_oid);
    buf_put_u32(out, header->publication_oid);
    buf_put_string(out, header->database);
    buf_put_string(out, header->publication);
    buf_put_string(out, header->job);
    buf_put_string(out, header->encoding);
    buf_put_u32(out, (uint32_t) header->fork_count);
    for (size_t i = 0; i < header->fork_count; i++) {
        buf_put_u32(out, header->forks[i].timeline);
        buf_put_u64(out, header->forks[i].ended_at);
    }
    buf_put_u64(out, (uint64_t) header->snapshot_time);
    buf_put_u64(out, header->filter);
    buf_put_u8(out, header->guarded);
    if (header->search_path)
        buf_put_string(out, header->search_path);
    frame_finish(out, start);
}

Header header_parse(const Frame *frame)
{
    Cursor c = cursor_over(frame->payload);
    Header header = {.content = cursor_u8(&c, "the kind of content")};

    if (header.content != CONTENT_PGOUTPUT && header.content != CONTENT_CHANGES &&
        header.content != CONTENT_SNAPSHOT)
        die(PGS_EXIT_DAMAGED, "a stream with content of kind 0x%02x needs a newer pgs",
            (unsigned) header.content);

    header.start = cursor_u64(&c, "the start position");
    header.system_id = cursor_u64(&c, "the system identifier");
    header.timeline = cursor_u32(&c, "the timeline");
    header.server_version = cursor_u32(&c, "the server version");
    header.database_oid = cursor_u32(&c, "the database's OID");
    header.publication_oid = cursor_u32(&c, "the publication's OID");
    header.database = xstrdup(cursor_string(&c, "the database's name"));
    header.publication = xstrdup(cursor_string(&c, "the publication's name"));
    header.job = xstrdup(cursor_string(&c, "the job's name"));
    header.encoding = xstrdup(cursor_string(&c, "the encoding"));
    for (uint32_t left = cursor_u32(&c, "the number of forks"); left > 0; left--) {
        Fork *fork = APPEND(header.forks, header.fork_count);
        fork->timeline = cursor_u32(&c, "a fork's timeline");
        fork->ended_at = cursor_u64(&c, "a fork's position");
    }
    header.snapshot_time = (Timestamp) cursor_u64(&c, "the snapshot's time");
    header.filter = cursor_u64(&c, "the filter's mark");
    header.guarded = cursor_u8(&c, "the guard's mark") != 0;
    if (c.left > 0)
        header.search_path = xstrdup(cursor_string(&c, "the search path"));
    return header;
}

void header_free(Header *header)
{
    free(header->database);
    free(header->publication);
    free(header->job);
    free(header->encoding);
    free(header->search_path);
    free(header->forks);
    *header = (Header){0};
}

void header_require_decoded(const Header *header)
{
    if (header->content == CONTENT_PGOUTPUT)
        die_hint(PGS_EXIT_USAGE, "Pipe it through pgs-decode first.",
                 "cannot use the output of pgs-stream as it is");
}

Bookmark header_bookmark(const Header *header)
{
    return (Bookmark){
        .system_id = header->system_id,
        .timeline = header->timeline,
        .database_oid = header->database_oid,
        .publication_oid = header->publication_oid,
        .position = header->start,
        .last_commit = MAX(header->start, 1) - 1,
    };
}

void bookmark_die_of_restore(const Bookmark *bookmark)
{
    die_hint(PGS_EXIT_CONTINUITY, hint_start_again(),
             "the source has gone back to before the job's timeline or position %s, as after a "
             "restore",
             lsn_text(bookmark->position).text);
}

void bookmark_check_history(const Bookmark *bookmark, Lsn *from, Lsn commit_lsn, Timestamp time)
{
    const Lsn last = bookmark->last_commit;
    const bool is_stranger = commit_lsn > last && commit_lsn < bookmark->position;
    const bool lacks_last = *from <= last && commit_lsn >= last && bookmark->last_time != 0 &&
                            (commit_lsn != last || time != bookmark->last_time);

    if (last != LSN_NONE && (is_stranger || lacks_last))
        bookmark_die_of_restore(bookmark);
    *from = commit_lsn + 1;
}

void header_check_filter(uint64_t filter, uint64_t began_with)
{
    if (filter == FILTER_NONE && began_with != FILTER_NONE)
        die_hint(PGS_EXIT_USAGE, "Give its rules with --filter.",
                 "the job began with a filter, and cannot go on without one");
    if (filter != FILTER_NONE && began_with == FILTER_NONE)
        die_hint(PGS_EXIT_USAGE, "Leave out --filter, or make the job again with it.",
                 "the job began without a filter, so what it has written is not filtered");
    if (filter != began_with && MIN(filter, began_with) > FILTER_WITHOUT_KEY)
        die_hint(PGS_EXIT_USAGE, "Put that key in PGS_MASK_KEY, or make the job again.",
                 "the job began with another key, so its hashes would no longer match");
}

void header_require_filtered(const Header *header, const char *rule_file)
{
    if (rule_file && header->filter == FILTER_NONE)
        die_hint(PGS_EXIT_USAGE, "Put pgs-filter before this stage, or take the setting away.",
                 "filter \"%s\" is set, but the stream has not been filtered", rule_file);
}

static void check_timeline(const Header *header, const Bookmark *bookmark)
{
    for (size_t i = 0; i < header->fork_count; i++) {
        const Fork *fork = &header->forks[i];

        if (fork->timeline != bookmark->timeline)
            continue;
        if (fork->ended_at < bookmark->position)
            die_hint(
                PGS_EXIT_CONTINUITY, hint_start_again(),
                "the source's timeline %" PRIu32 " forked at %s, before the stored position %s",
                header->timeline, lsn_text(fork->ended_at).text, lsn_text(bookmark->position).text);
        return;
    }
    die_hint(PGS_EXIT_CONTINUITY, hint_start_again(),
             "the source's timeline %" PRIu32 " does not descend from the job's timeline %" PRIu32,
             header->timeline, bookmark->timeline);
}

bool header_check_continues(const Header *header, const Bookmark *bookmark)
{
    if (header->system_id != bookmark->system_id || header->database_oid != bookmark->database_oid)
        die_full(PGS_EXIT_CONTINUITY,
                 xsprintf("The job follows database %" PRIu32 " of system %" PRIu64
                          ", and this is database %" PRIu32 " (\"%s\") of system %" PRIu64 ".",
                          bookmark->database_oid, bookmark->system_id, header->database_oid,
                          header->database, header->system_id),
                 "Check --source, or give this source a job of its own with --job.",
                 "job \"%s\" belongs to another source", header->job);

    if (header->publication_oid != bookmark->publication_oid)
        die_hint(PGS_EXIT_CONTINUITY, hint_start_again(),
                 "publication \"%s\" is not the one that the job began with: it is another, or was "
                 "dropped and made again",
                 header->publication);

    if (header->timeline > bookmark->timeline)
        check_timeline(header, bookmark);

    if (header->start > bookmark->position)
        die_full(PGS_EXIT_CONTINUITY,
                 "Either the slot was advanced or made again, the target was restored from an "
                 "older backup, or a file was left out.",
                 hint_start_again(),
                 "there is a gap: the stored position is %s, but the stream from slot \"%s\" "
                 "starts at %s",
                 lsn_text(bookmark->position).text, header->job, lsn_text(header->start).text);

    return header->timeline >= bookmark->timeline;
}
