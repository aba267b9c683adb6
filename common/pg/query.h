/* Running SQL and reading its results. Values go in as parameters, names through sql_put_*(). */
#ifndef PGS_PG_QUERY_H
#define PGS_PG_QUERY_H

#include "base/buf.h"
#include "base/lsn.h"
#include "pg/conn.h"

typedef struct {
    const char *const *values; /* as text; NULL for NULL */
    int count;
} Params;

#define PARAMS(...)                                                                                \
    ((Params){(const char *const[]){__VA_ARGS__},                                                  \
              (int) (sizeof((const char *const[]){__VA_ARGS__}) / sizeof(char *))})

/* Without parameters, the text may hold several statements. */
#define NO_PARAMS ((Params){NULL, 0})

typedef struct {
    char text[24];
} NumberText;

/* `number_text(n).text` lasts to the end of the enclosing expression. */
NumberText number_text(uint64_t number);

/* Returns whatever the server said, for result_is_ok() and error.h. */
PGresult *query_try(Conn *conn, const char *sql, Params params);

/* Runs statements and rolls them back, to learn whether they would work. A passing fault exits. */
PGresult *query_rehearse(Conn *conn, const char *sql);

/* These exit on any error. The last three read the first field, if there is one. */
PGresult *query(Conn *conn, const char *sql, Params params);
int64_t query_run(Conn *conn, const char *sql, Params params); /* the count of rows */
bool query_is_true(Conn *conn, const char *sql, Params params);
Lsn query_lsn(Conn *conn, const char *sql, Params params);
char *query_text(Conn *conn, const char *sql, Params params); /* newly allocated, or NULL */

/* As query_try(), query() and query_run(), but prepared once. `sql` must be a constant. */
PGresult *query_try_often(Conn *conn, const char *sql, Params params);
PGresult *query_often(Conn *conn, const char *sql, Params params);
int64_t query_run_often(Conn *conn, const char *sql, Params params);

/* As query_often() for each of these in turn, all with the same parameters, in one round trip. */
void query_together(Conn *conn, const char *const *sqls, PGresult **results, size_t count,
                    Params params);

/* Drops all of the session's prepared statements. */
void query_deallocate(Conn *conn);

bool result_is_ok(const PGresult *result);
int64_t result_count(PGresult *result);

/* NULL reads as false, 0, LSN_NONE or an empty string. */
bool result_bool(const PGresult *result, int row, int column);
uint64_t result_number(const PGresult *result, int row, int column);
uint32_t result_oid(const PGresult *result, int row, int column);
Lsn result_lsn(const PGresult *result, int row, int column);
char *result_copy(const PGresult *result, int row, int column);

/* These are safe in every encoding that a server can have. */
void sql_put_name(Buf *sql, const char *name);
void sql_put_literal(Buf *sql, const char *text);

/* "schema"."name", newly allocated. */
char *sql_table_name(const char *schema, const char *name);

/* Adds to a comma-separated list, for string_to_array($1, ',')::oid[]. */
void sql_list_oid(Buf *list, uint32_t oid);
bool sql_lists_oid(const char *list, uint32_t oid);

#endif
