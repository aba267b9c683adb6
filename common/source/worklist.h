/*
 * The tables that a snapshot is to copy, largest first. The supervisor, which can see the sink,
 * hands it to pgs-snapshot as a file with a line of numbers for each table.
 */
#ifndef PGS_SOURCE_WORKLIST_H
#define PGS_SOURCE_WORKLIST_H

#include "pg/conn.h"

typedef enum {
    WORK_CREATE = 1,  /* the target may lack the table */
    WORK_BINARY = 2,  /* its columns have the same types there, and safe ones */
    WORK_SPLIT = 4,   /* it may be copied in pieces */
    WORK_JOINS = 8,   /* it is missing there, and the table of which it is a partition is not */
    WORK_SUBSET = 16, /* only some of its rows; see subset.h */
    WORK_NO_ROWS = 32,
} WorkFlag;

enum {
    TABLE_OVERHEAD = 128 * 1024, /* what any table costs, as bytes that would take as long */
    SMALLEST_PART = 8 << 20,     /* that is worth processes of its own */
};

typedef struct {
    uint32_t oid;
    uint32_t flags;
    uint64_t size;  /* in bytes, out-of-line values included */
    uint64_t pages; /* of the heap; 0 for a partitioned table */
    uint64_t rows;  /* of a subset; the file does not have it */
} Work;

typedef struct {
    Work *items;
    size_t count;
} WorkList;

/* `tables` is OIDs between commas. Each gets WORK_CREATE alone. */
WorkList worklist_measure(Conn *source, const char *tables);

/* The OIDs, between commas, of those in this range that have all of `flags`. */
char *worklist_oids(const WorkList *list, size_t first, size_t count, uint32_t flags);

/* In bytes, with each table's overhead. */
uint64_t worklist_cost(const WorkList *list);

void worklist_write(const WorkList *list, const char *path);
WorkList worklist_read(const char *path);

/* Clears WORK_CREATE. After the first copy, tables are made from their descriptions. */
void worklist_leave_creation(WorkList *list);

#endif
