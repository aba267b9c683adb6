#include "columns.h"

#include <stdlib.h>

#include "base/encoding.h"
#include "base/mem.h"

#define HINT_UTF8 "Take the stream from the source with --encoding UTF8."

void tables_set_encoding(Tables *tables, const char *encoding)
{
    if (tables->converter)
        iconv_close(tables->converter);
    tables->converter = NULL;

    if (strcmp(encoding, "UTF8") != 0 && strcmp(encoding, "SQL_ASCII") != 0 &&
        !encoding_open(encoding, &tables->converter))
        die_hint(PGS_EXIT_PREREQUISITE, HINT_UTF8, "cannot convert encoding \"%s\" to UTF-8",
                 encoding);
}

void tables_convert(const Tables *tables, Bytes text, Buf *out)
{
    if (!tables->converter)
        buf_put(out, text.data, text.len);
    else if (!encoding_convert(tables->converter, text, out))
        die_hint(PGS_EXIT_CONFLICT, HINT_UTF8,
                 "cannot convert the stream's text to UTF-8: a character has no equivalent");
}

static char *converted(const Tables *tables, const char *text)
{
    Buf out = {0};

    tables_convert(tables, (Bytes){(const uint8_t *) text, strlen(text)}, &out);
    return buf_str(&out);
}

static void convert_name(const Tables *tables, char **name)
{
    char *original = *name;

    *name = converted(tables, original);
    free(original);
}

void table_forget_phrases(Table *table)
{
    for (size_t i = 0; table->fields && i < table->relation->column_count; i++) {
        for (size_t k = 0; k < PHRASES_PER_FIELD; k++)
            buf_free(&table->fields[i].phrases[k]);
    }
    free(table->fields);
    free(table->key);
    free(table->topic);
    buf_free(&table->label);
    buf_free(&table->primary_key);
    buf_free(&table->key_schema);
    buf_free(&table->value_schema);
    *table = (Table){.relation = table->relation,
                     .notes = table->notes,
                     .notes_frame = table->notes_frame,
                     .annotated = table->annotated,
                     .copied_at = table->copied_at};
}

/* Leaves what the RELATION frame and the snapshot have said. */
static void forget_notes_and_phrases(Table *table)
{
    table_forget_phrases(table);
    free(table->notes.columns);
    buf_free(&table->notes_frame);
    table->notes = (Notes){0};
    table->annotated = false;
}

static void table_free(void *table)
{
    Table *doomed = table;

    forget_notes_and_phrases(doomed);
    relation_free(doomed->relation);
    free(doomed);
}

void tables_free(Tables *tables)
{
    oidmap_clear(&tables->by_oid, table_free);
    tables_set_encoding(tables, "UTF8");
}

void tables_describe(Tables *tables, const Frame *frame)
{
    Relation *relation = relation_parse(frame);
    Table *table = oidmap_get(&tables->by_oid, relation->oid);

    convert_name(tables, &relation->schema);
    convert_name(tables, &relation->name);
    for (size_t i = 0; i < relation->column_count; i++) {
        convert_name(tables, &relation->columns[i].name);
        convert_name(tables, &relation->columns[i].type_schema);
        convert_name(tables, &relation->columns[i].type_name);
    }

    if (!table) {
        table = xcalloc(1, sizeof *table);
        oidmap_put(&tables->by_oid, relation->oid, table);
    }
    forget_notes_and_phrases(table);
    relation_free(table->relation);
    table->relation = relation;
}

/* Writes the frame again, in UTF-8. */
static void convert_notes(const Tables *tables, Notes *notes, Buf *out)
{
    char **copies = NULL;
    size_t count = 0;

    for (size_t i = 0; i < notes->count; i++) {
        ColumnNote *note = &notes->columns[i];
        const char **texts[] = {&note->default_sql, &note->type.name,     &note->type.sql_name,
                                &note->base.name,   &note->base.sql_name, &note->value.name,
                                &note->value.labels};

        for (size_t k = 0; k < LENGTH(texts); k++) {
            char *copy = converted(tables, *texts[k]);
            *texts[k] = *APPEND(copies, count) = copy;
        }
    }
    notes->root_schema = *APPEND(copies, count) = converted(tables, notes->root_schema);
    notes->root_name = *APPEND(copies, count) = converted(tables, notes->root_name);
    notes_put(out, notes);

    while (count > 0)
        free(copies[--count]);
    free((void *) copies);
}

void tables_annotate(Tables *tables, const Frame *frame)
{
    Notes notes = notes_parse(frame);
    Table *table = oidmap_get(&tables->by_oid, notes.relation);

    /* A stage in between may have left out the table, or some of its columns. */
    if (table && notes.count == table->relation->column_count) {
        forget_notes_and_phrases(table);
        convert_notes(tables, &notes, &table->notes_frame);

        const Frame own = frame_at(table->notes_frame.data);
        table->notes = notes_parse(&own);
        table->annotated = true;
    }
    free(notes.columns);
}

ValueNote table_value_note(const Table *table, size_t column)
{
    return table->annotated && table->notes.columns[column].value.oid != 0
               ? table->notes.columns[column].value
               : type_guess_value(&table->relation->columns[column]);
}

const Value *row_read(Row *row, const Tables *tables, const Table *table, Cursor *tuple)
{
    const size_t count = table->relation->column_count;

    tuple_read(tuple, row->values, count);
    if (!tables->converter)
        return row->values;

    row->converted.len = 0;
    buf_put_u16(&row->converted, (uint16_t) count);
    for (const Value *value = row->values; value < row->values + count; value++) {
        const size_t length_at = row->converted.len;

        buf_put_u32(&row->converted, (uint32_t) value->len);
        if (value->len > 0) {
            tables_convert(tables, (Bytes){value->data, (size_t) value->len}, &row->converted);
            store_u32(row->converted.data + length_at,
                      (uint32_t) (row->converted.len - length_at - 4));
        }
    }
    tuple_split(buf_bytes(&row->converted), row->values, count);
    return row->values;
}
