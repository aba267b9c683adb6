/* An archive, for the one process that may add to it. */
#ifndef PGS_SINK_ARCHIVE_H
#define PGS_SINK_ARCHIVE_H

#include "format/header.h"

/* In the first version, names the slot that a first copy is making, until that copy is sealed. */
#define STARTING_FILE ".starting"

/* The last reading of the source's schema that the archive has; see job/reading.h.
 * The file keeps the name that existing archives and feeds have. */
#define READING_FILE ".look"

/* A snapshot after the first, until it is whole. */
#define DRAFT_FILE ".draft"

typedef struct {
    const char *path;
    int fd;               /* of the directory, locked */
    Header last;          /* of the last segment; zeroed if there is none */
    Bookmark bookmark;    /* its position is LSN_NONE while the archive is empty */
    uint64_t next_number; /* for a segment of changes */

    /* What a killed writer has left, until archive_mend(). */
    char *torn_path;
    uint64_t sound_length; /* up to its last position; 0 if it has none */
    bool damaged;          /* rather than cut short, as a power cut may leave what was not synced */
} Archive;

/* Creates the directory if need be, locks it, and finds where it ends. Changes no segment. */
Archive archive_open(const char *path);

/* The same for one that exists, and only to look at: its writer may be at work. */
Archive archive_peek(const char *path);

void archive_close(Archive *archive);

/* The last segment may have no transaction. This looks through the earlier ones, back to `since`.
 */
void archive_find_last_commit(Archive *archive, Lsn since);

/*
 * Seals or removes a partial segment. `resumed_at` is where the source can start again: damage
 * before that is not a torn tail, and exits with the file as it was.
 */
void archive_mend(Archive *archive, Lsn resumed_at);

/* Makes the file at `path`, which must have its END, durable under the name `sealed`. */
void archive_seal(Archive *archive, int fd, const char *path, const char *sealed);

/* Makes the directory's entries durable. */
void archive_sync(const Archive *archive);

#endif
