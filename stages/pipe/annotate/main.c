/* pgs-annotate: passes a stream on, with notes from the source's catalog after each table. */
#include <stdlib.h>
#include <unistd.h>

#include "base/mem.h"
#include "cli/stage.h"
#include "format/header.h"
#include "format/notes.h"
#include "format/reader.h"
#include "format/relation.h"
#include "pg/connect.h"
#include "pg/query.h"
#include "rules/rules.h"
#include "source/source.h"

static const Program program = {
    .name = "pgs-annotate",
    .summary = "add the type names, primary keys and defaults that pgoutput leaves out",
    .example = "pgs-annotate --source dbname=shop <changes.pgs | pgs-json -o include-pk",
    .settings = SETTINGS(SET_SOURCE, SET_TIME_ZONE, SET_TIMEOUT),
    .drains = true,
};

/* Like pg_recvlogical's, the connection has no search_path, so names come with their schemas. */
static const char notes_sql[] =
    "SELECT a.attnum, a.attnotnull, (SELECT array_position(conkey, a.attnum) FROM pg_constraint"
    "   WHERE conrelid = a.attrelid AND contype = 'p'),"
    "  CASE WHEN a.attgenerated = '' THEN pg_get_expr(d.adbin, d.adrelid) END,"
    "  t.oid, t.typname, format_type(t.oid, c.typmod), b.oid, b.typname,"
    "  format_type(b.oid, CASE t.typtype WHEN 'd' THEN t.typtypmod ELSE c.typmod END),"
    "  v.type, v.typname, v.typmod, v.is_array, v.typtype = 'e', (SELECT string_agg(enumlabel,"
    "   ',' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = v.type)"
    " FROM unnest($2::name[], $3::oid[], $4::int[])"
    "  WITH ORDINALITY AS c (name, type, typmod, place)"
    "  LEFT JOIN pg_attribute a ON a.attrelid = $1 AND a.attname = c.name"
    "  LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum"
    "  LEFT JOIN pg_type t ON t.oid = c.type"
    "  LEFT JOIN pg_type b ON b.oid = CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.oid END"
    "  LEFT JOIN LATERAL (WITH RECURSIVE under (depth, type, typmod, is_array) AS ("
    "    SELECT 0, c.type, c.typmod, false UNION ALL"
    "    SELECT depth + 1, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,"
    "     greatest(typmod, typtypmod), is_array OR typtype <> 'd'"
    "    FROM under JOIN pg_type ON oid = type"
    "    WHERE typtype = 'd' OR (typoutput = 'array_out'::regproc AND NOT is_array))"
    "   SELECT under.*, typname, typtype FROM under JOIN pg_type ON oid = type"
    "   ORDER BY depth DESC LIMIT 1) v ON true"
    " ORDER BY c.place";

/* Two rows may have the same deferrable key for a while, so that does not tell them apart. */
static const char table_sql[] =
    "SELECT (SELECT cardinality(conkey) FROM pg_constraint WHERE conrelid = $1 AND contype = 'p'"
    "   AND NOT condeferrable),"
    "  r.oid, (SELECT count(*) FROM pg_partition_tree(r.oid) WHERE isleaf), nspname, relname"
    " FROM (SELECT) one LEFT JOIN pg_class r ON r.oid = nullif(pg_partition_root($1::oid), $1)"
    "  LEFT JOIN pg_namespace n ON n.oid = relnamespace";

static void start_stream(Conn *source, const Frame *frame)
{
    Header header = header_parse(frame);

    header_require_decoded(&header);
    conn_set_encoding(source, header.encoding);
    if (source_is_other(source, header.system_id, header.database_oid))
        die_hint(PGS_EXIT_USAGE, "Check --source.",
                 "cannot annotate a stream from database \"%s\", which is not the source",
                 header.database);
    header_free(&header);
}

static void put_element(Buf *array, const char *text)
{
    buf_put_u8(array, '"');
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            buf_put_u8(array, '\\');
        buf_put_u8(array, (uint8_t) *text);
    }
    buf_put_u8(array, '"');
}

static PGresult *query_notes(Conn *source, const Relation *relation)
{
    Buf names = {0};
    Buf types = {0};
    Buf typmods = {0};

    for (size_t i = 0; i < relation->column_count; i++) {
        const Column *column = &relation->columns[i];
        const char *before = i == 0 ? "{" : ",";
        const char *after = i + 1 == relation->column_count ? "}" : "";

        buf_puts(&names, before);
        put_element(&names, column->name);
        buf_puts(&names, after);
        buf_printf(&types, "%s%s%s", before, number_text(column->type_oid).text, after);
        buf_printf(&typmods, "%s%d%s", before, (int) column->typmod, after);
    }

    PGresult *result =
        query(source, notes_sql,
              PARAMS(number_text(relation->oid).text, names.len ? buf_str(&names) : NULL,
                     types.len ? buf_str(&types) : NULL, typmods.len ? buf_str(&typmods) : NULL));
    buf_free(&names);
    buf_free(&types);
    buf_free(&typmods);
    return result;
}

static TypeNote read_type(const PGresult *result, int row, int first)
{
    return (TypeNote){result_oid(result, row, first), PQgetvalue(result, row, first + 1),
                      PQgetvalue(result, row, first + 2)};
}

static ValueNote read_value(const PGresult *result, int row, int first)
{
    return (ValueNote){result_oid(result, row, first),
                       PQgetvalue(result, row, first + 1),
                       (int32_t) strtol(PQgetvalue(result, row, first + 2), NULL, 10),
                       result_bool(result, row, first + 3),
                       result_bool(result, row, first + 4),
                       PQgetvalue(result, row, first + 5)};
}

static void annotate(Conn *source, const Frame *frame, Buf *out)
{
    Relation *relation = relation_parse(frame);
    PGresult *result = query_notes(source, relation);
    PGresult *table = query(source, table_sql, PARAMS(number_text(relation->oid).text));
    const Landing root =
        rules_landing(rules_of(source->settings), PQgetvalue(table, 0, 3), PQgetvalue(table, 0, 4));
    Notes notes = {.relation = relation->oid,
                   .key_size = (uint8_t) result_number(table, 0, 0),
                   .root = result_oid(table, 0, 1),
                   .leaves = (uint32_t) result_number(table, 0, 2),
                   .root_schema = root.schema,
                   .root_name = root.table};

    for (int row = 0; row < PQntuples(result); row++)
        *APPEND(notes.columns, notes.count) = (ColumnNote){
            .number = (uint16_t) result_number(result, row, 0),
            .not_null = result_bool(result, row, 1),
            .key_place = (uint8_t) result_number(result, row, 2),
            .default_sql = PQgetvalue(result, row, 3),
            .type = read_type(result, row, 4),
            .base = read_type(result, row, 7),
            .value = read_value(result, row, 10),
        };
    notes_put(out, &notes);

    free(notes.columns);
    PQclear(table);
    PQclear(result);
    relation_free(relation);
}

int main(int argc, char **argv)
{
    static Settings settings;

    stage_init(&settings, &program, argc, argv);

    Writer *out = writer_open(STDOUT_FILENO);
    Reader *in = reader_open_stdin();
    Conn *source = conn_open(&settings, CONN_SOURCE);

    for (Frame frame; reader_next(in, &frame, out);) {
        if (frame.kind == FRAME_HEADER)
            start_stream(source, &frame);
        writer_forward(out, &frame);
        if (frame.kind == FRAME_RELATION)
            annotate(source, &frame, writer_buf(out));
    }

    conn_close(source);
    reader_close(in);
    writer_close(out);
    return PGS_EXIT_OK;
}
