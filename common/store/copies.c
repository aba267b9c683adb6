#include "store/copies.h"

#include <stdlib.h>

#include "pg/query.h"

/* $1 to $4 are the job, the table, the snapshot and the piece. */
#define PIECE_IS_WANTED                                                                            \
    "job = $1 AND source_oid = $2 AND copying_at = $3 AND $4 <> ALL (pieces_done)"

CopyRecord copies_lock(Conn *target, uint32_t oid)
{
    PGresult *result =
        query_often(target,
                    "SELECT schema_name, table_name, ours, filled, beside AND state = 'copying',"
                    "  CASE state WHEN 'current' THEN copied_at END, copying_at"
                    " FROM pgs.relation WHERE job = $1 AND source_oid = $2 FOR UPDATE",
                    PARAMS(conn_job(target), number_text(oid).text));
    CopyRecord record = {0};

    if (PQntuples(result) > 0)
        record = (CopyRecord){.schema = result_copy(result, 0, 0),
                              .name = result_copy(result, 0, 1),
                              .ours = result_bool(result, 0, 2),
                              .filled = result_bool(result, 0, 3),
                              .copying_beside = result_bool(result, 0, 4),
                              .copied_at = result_lsn(result, 0, 5),
                              .copying_at = result_lsn(result, 0, 6)};
    PQclear(result);
    return record;
}

void copy_record_free(CopyRecord *record)
{
    free(record->schema);
    free(record->name);
}

void copies_begin(Conn *target, const Relation *relation, const TableNotice *notice, Lsn snapshot,
                  bool filled, bool beside)
{
    query_run_often(
        target,
        "INSERT INTO pgs.relation (job, source_oid, schema_name, table_name, filled,"
        "  copying_at, pieces, source_bytes, state)"
        " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, 'copying')"
        " ON CONFLICT (job, source_oid) DO UPDATE SET schema_name = $3, table_name = $4,"
        "  filled = $5, copying_at = $6, pieces = $7, source_bytes = $8,"
        "  state = 'copying', beside = $9, ours = true, copied_at = NULL, pieces_done = '{}',"
        "  copied_rows = 0",
        PARAMS(conn_job(target), number_text(relation->oid).text, relation->schema, relation->name,
               filled ? "t" : "f", lsn_text(snapshot).text, number_text(notice->pieces).text,
               number_text(notice->size).text, beside ? "t" : "f"));
}

PieceOrder copies_find_piece(Conn *target, const CopyBegin *piece)
{
    PGresult *result = query_often(
        target, "SELECT pieces, filled, source_bytes FROM pgs.relation WHERE " PIECE_IS_WANTED,
        PARAMS(conn_job(target), number_text(piece->relation).text, lsn_text(piece->snapshot).text,
               number_text(piece->piece).text));
    PieceOrder order = {0};

    if (PQntuples(result) > 0)
        order = (PieceOrder){true, result_number(result, 0, 0), result_bool(result, 0, 1),
                             result_number(result, 0, 2)};
    PQclear(result);
    return order;
}

PieceResult copies_finish_piece(Conn *target, const CopyBegin *piece, uint64_t rows)
{
    PGresult *result = query_often(
        target,
        "UPDATE pgs.relation SET (pieces_done, copied_rows, filled, copied_at, state) ="
        " (SELECT pieces_done || $4::int, copied_rows + $5,"
        "   last, CASE WHEN last AND NOT beside THEN copying_at END,"
        "   CASE WHEN last AND NOT beside THEN 'current' ELSE state END"
        "  FROM (SELECT cardinality(pieces_done) + 1 = pieces AS last) AS piece)"
        " WHERE " PIECE_IS_WANTED " RETURNING filled, copied_rows",
        PARAMS(conn_job(target), number_text(piece->relation).text, lsn_text(piece->snapshot).text,
               number_text(piece->piece).text, number_text(rows).text));
    PieceResult done = {0};

    if (PQntuples(result) > 0)
        done = (PieceResult){true, result_bool(result, 0, 0), result_number(result, 0, 1)};
    PQclear(result);
    return done;
}

char *copies_find_earlier(Conn *target, uint32_t oid)
{
    return query_text(
        target, "SELECT filled FROM " SQL_TABLES " WHERE job = $1 AND source_oid = $2 AND ours",
        PARAMS(conn_job(target), number_text(oid).text));
}

Lsn copies_read_position(Conn *target, uint32_t oid)
{
    return query_lsn(target,
                     "SELECT copied_at FROM pgs.relation WHERE job = $1 AND source_oid = $2",
                     PARAMS(conn_job(target), number_text(oid).text));
}
