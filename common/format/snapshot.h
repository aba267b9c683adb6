/*
 * The frames of a snapshot, under the same rules as changes.h. A schema unit announces the tables
 * and says how to create them; then each piece of a table is a unit of ROWS frames.
 */
#ifndef PGS_FORMAT_SNAPSHOT_H
#define PGS_FORMAT_SNAPSHOT_H

#include "base/lsn.h"
#include "format/frame.h"

/* The snapshot holds exactly the transactions that commit before this position. */
void schema_begin_put(Buf *out, Lsn snapshot);
Lsn schema_begin_parse(const Frame *frame);

/* A table whose rows will follow, in this stream or in others beside it. */
typedef struct {
    uint32_t relation;
    uint32_t pieces;
    uint64_t size; /* on the source's disk */
} TableNotice;

void table_notice_put(Buf *out, const TableNotice *notice);
TableNotice table_notice_parse(const Frame *frame);

/* Steps run phase by phase. Rows are loaded between the first two. */
typedef enum {
    PHASE_DEFINE = 1,
    PHASE_INDEX,
    PHASE_ATTACH,
    PHASE_ANALYZE,
    PHASE_REFERENCE, /* foreign keys, which hold only once all tables are at one position */
    PHASE_LAST,      /* what belongs to those */
    PHASE_VALIDATE,  /* in no stream; see steps_put_off_validation() */
} Phase;

/* SQL that creates or completes one object of the schema. */
typedef struct {
    uint32_t id;
    uint32_t parent; /* an earlier step, or 0; if its object exists already, this is left out */
    Phase phase;
    bool optional;     /* if it fails, as for a role that does not exist, a warning will do */
    uint32_t relation; /* the table that it creates or belongs to, or 0 */
    const char *kind;  /* as pg_dump calls it: "TABLE", "INDEX", "ACL", ... */
    const char *schema;
    const char *name;
    const char *sql;
} Step;

void step_put(Buf *out, const Step *step);
Step step_parse(const Frame *frame);

typedef struct {
    uint32_t relation;
    Lsn snapshot;
    uint32_t piece; /* from 0 */
} CopyBegin;

void copy_begin_put(Buf *out, const CopyBegin *begin);
CopyBegin copy_begin_parse(const Frame *frame);

/* The payload of a ROWS frame is nothing but tuples. COPY_END has the piece's count of them. */
void copy_end_put(Buf *out, uint64_t rows);
uint64_t copy_end_parse(const Frame *frame);

#endif
