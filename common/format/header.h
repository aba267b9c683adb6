/* The HEADER frame: where a stream comes from, and the position that it continues from. */
#ifndef PGS_FORMAT_HEADER_H
#define PGS_FORMAT_HEADER_H

#include "base/clock.h"
#include "base/lsn.h"
#include "format/frame.h"

typedef enum {
    CONTENT_PGOUTPUT = 'w', /* as the server sent it */
    CONTENT_CHANGES = 'c',
    CONTENT_SNAPSHOT = 's',
} StreamContent;

/* An ancestor of the source's timeline, and the position at which the source left it. */
typedef struct {
    uint32_t timeline;
    Lsn ended_at;
} Fork;

typedef struct {
    StreamContent content;
    Lsn start; /* no transaction that commits here or later is missing */
    uint64_t system_id;
    uint32_t timeline;
    uint32_t server_version;
    uint32_t database_oid;
    uint32_t publication_oid;
    char *database;
    char *publication;
    char *job;
    char *encoding; /* of all names and text values, as PostgreSQL calls it */
    Fork *forks;
    size_t fork_count;
    Timestamp snapshot_time; /* by the source's clock, just after it was taken; or 0 */
    uint64_t filter;         /* one of those below, or else a fingerprint of the masks' key */
    bool guarded;            /* a table that the sink lacks will come in a later snapshot */
    char *search_path;       /* that functions may count on; NULL if it is not known */
} Header;

enum {
    FILTER_NONE,
    FILTER_WITHOUT_KEY,
};

/* Appends the preamble too. */
void header_put(Buf *out, const Header *header);

/* The result owns its strings. */
Header header_parse(const Frame *frame);
void header_free(Header *header);

/* Exits if the stream has not been through pgs-decode. */
void header_require_decoded(const Header *header);

/* What a sink remembers of the stream that it has taken so far. */
typedef struct {
    uint64_t system_id;
    uint32_t timeline;
    uint32_t database_oid;
    uint32_t publication_oid;
    Lsn position;

    /* No transaction that it has commits after this. LSN_NONE if that is not known. */
    Lsn last_commit;
    Timestamp last_time; /* of the one that commits right there; 0 if there may be none */
} Bookmark;

/* For a sink that has taken nothing of the stream yet. */
Bookmark header_bookmark(const Header *header);

/*
 * A source that has been put back to a copy of its files writes other transactions where the sink's
 * were. This exits if the next one of a stream shows that. The stream has had no other since
 * `from`, which is moved on.
 */
void bookmark_check_history(const Bookmark *bookmark, Lsn *from, Lsn commit_lsn, Timestamp time);

_Noreturn void bookmark_die_of_restore(const Bookmark *bookmark);

/* Exits with PGS_EXIT_USAGE if a filter has come or gone, or its key has changed. */
void header_check_filter(uint64_t filter, uint64_t began_with);

/* For sinks, which apply no filter: exits if they are given one and the stream has had none. */
void header_require_filtered(const Header *header, const char *rule_file);

/*
 * Exits with PGS_EXIT_CONTINUITY if the stream is another source's, or leaves a gap. Returns false
 * for a stream from an earlier timeline, of which nothing new may be taken.
 */
bool header_check_continues(const Header *header, const Bookmark *bookmark);

#endif
