/* How far the copy of each of a target's tables has come. A copy arrives in pieces. */
#ifndef PGS_STORE_COPIES_H
#define PGS_STORE_COPIES_H

#include "format/relation.h"
#include "format/snapshot.h"
#include "store/tables.h"

/* All zero if the job has no such table. The fields are as in StoredTable. */
typedef struct {
    char *schema;
    char *name;
    bool ours;
    bool filled;
    bool copying_beside;
    Lsn copied_at; /* LSN_NONE unless the table is current */
    Lsn copying_at;
} CopyRecord;

/* Reads the table's record, and locks it until the transaction ends. */
CopyRecord copies_lock(Conn *target, uint32_t oid);

void copy_record_free(CopyRecord *record);

/* Makes it one of the job's tables, with no piece from this snapshot yet. */
void copies_begin(Conn *target, const Relation *relation, const TableNotice *notice, Lsn snapshot,
                  bool filled, bool beside);

typedef struct {
    bool wanted;     /* it is of the copy under way, and has not arrived before */
    uint64_t pieces; /* these three are the table's */
    bool filled;
    uint64_t source_bytes;
} PieceOrder;

PieceOrder copies_find_piece(Conn *target, const CopyBegin *piece);

typedef struct {
    bool wanted; /* false if the copy has been called off or begun again meanwhile */
    bool completes;
    uint64_t table_rows;
} PieceResult;

/* For the transaction that has its rows. */
PieceResult copies_finish_piece(Conn *target, const CopyBegin *piece, uint64_t rows);

/*
 * Newly allocated: "t" if the job has filled the table before, "f" if it has only begun; or NULL.
 */
char *copies_find_earlier(Conn *target, uint32_t oid);

/* The position of the table's last whole copy, or LSN_NONE. */
Lsn copies_read_position(Conn *target, uint32_t oid);

#endif
