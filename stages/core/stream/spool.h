/*
 * The messages of a transaction in progress, in a file that has no name and so ends with the
 * process. Memory does not grow with their number, nor with that of the subtransactions.
 */
#ifndef PGS_STREAM_SPOOL_H
#define PGS_STREAM_SPOOL_H

#include "format/changes.h"

/* A run of messages from one subtransaction. */
typedef struct {
    uint64_t offset;
    uint32_t xid;
} SpoolRun;

typedef struct {
    int fd;          /* -1 until something is written */
    bool failed;     /* something could not be written, so the spool is of no use */
    uint64_t size;   /* of the file */
    uint64_t latest; /* the offset of the message that was added last */
    Buf unwritten;
    SpoolRun last; /* at offset 0 is the top transaction's, which may be empty */
} Spool;

/* `SpoolReader r = {0}` is at the start. */
typedef struct {
    uint64_t offset; /* of the next message */
    Buf window;
    size_t used; /* of the window */
} SpoolReader;

Spool spool_new(uint32_t xid);
void spool_free(Spool *spool);

/* The message is its kind and then its body. */
void spool_add(Spool *spool, uint32_t xid, Lsn lsn, uint8_t kind, Bytes body);

/* Adds to the body of that message. */
void spool_extend(Spool *spool, Bytes piece);

/* The functions below see only what has been flushed. */
void spool_flush(Spool *spool);

/* Drops the messages of a subtransaction that was rolled back, and of those within it. */
void spool_roll_back(Spool *spool, uint32_t xid);

/* The run before one whose offset is not 0. */
SpoolRun spool_run_before(const Spool *spool, SpoolRun run);

/* False at the end. The message is valid until the next call. */
bool spool_next(const Spool *spool, SpoolReader *reader, Pgoutput *pgoutput);

/* Drops what the reader has read ahead. */
void spool_reader_release(SpoolReader *reader);

#endif
