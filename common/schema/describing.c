#include "schema/describing.h"

#include "base/mem.h"
#include "pg/error.h"

char *ids_as_array(const json_t *ids, size_t first, size_t count)
{
    Buf array = {0};

    buf_puts(&array, "{");
    for (size_t i = first; i < MIN(first + count, json_array_size(ids)); i++)
        buf_printf(&array, "%s%s", i > first ? "," : "", json_string_value(json_array_get(ids, i)));
    buf_puts(&array, "}");
    return buf_str(&array);
}

/* The functions that print definitions see the catalog as it is now, not in the snapshot. */
PGresult *describing_query(Conn *conn, const char *sql, Params params)
{
    PGresult *result = query_try_often(conn, sql, params);

    if (error_is(result, "XX000") || error_is(result, "42P01"))
        die(PGS_EXIT_TRANSIENT, "the source's schema changed while it was being read");
    if (!result_is_ok(result))
        error_die(conn, result, "describe the schema");
    return result;
}
