#include "plugin.h"

#include <stdlib.h>
#include <time.h>

#include "base/mem.h"
#include "value.h"

ColumnNote plugin_note(const Wal2json *options, const Table *table, size_t column)
{
    static char *name;
    static char *sql_name;
    const Column *described = &table->relation->columns[column];
    ColumnNote note = {.default_sql = ""};

    if (table->annotated)
        note = table->notes.columns[column];
    else if (options->needs_notes)
        die_hint(PGS_EXIT_USAGE, "Pipe the stream through pgs-annotate first.",
                 "cannot use option \"%s\": the stream has no notes on table \"%s.%s\"",
                 options->needs_notes, table->relation->schema, table->relation->name);

    if (note.number == 0) {
        note.number = (uint16_t) (column + 1);
        note.not_null = described->is_key && table->relation->identity != IDENTITY_FULL;
        note.key_place = described->is_key && table->relation->identity == IDENTITY_DEFAULT;
    }
    if (note.type.oid == 0) {
        free(name);
        free(sql_name);
        name = type_name(described);
        sql_name = type_sql_name(described);
        note.type = (TypeNote){described->type_oid, name, sql_name};
        note.base = (TypeNote){type_base_oid(described), name, sql_name};
    }
    return note;
}

const TypeNote *plugin_type(const Wal2json *options, const ColumnNote *note)
{
    return options->types && options->domain_data_type ? &note->base : &note->type;
}

/* SQL's quotes around a whole name serve as JSON's, unless that would not be JSON. */
void plugin_put_type_name(Buf *out, const char *name)
{
    const size_t len = strlen(name);
    const bool quoted = len >= 2 && name[0] == '"' && strchr(name + 1, '"') == name + len - 1;

    json_put_string(out, name + quoted, len - (quoted ? 2 : 0));
}

void plugin_put_default(Buf *out, const ColumnNote *note)
{
    if (*note->default_sql)
        put_quoted(out, note->default_sql);
    else
        buf_puts(out, "null");
}

void plugin_put_value(const Wal2json *options, Buf *out, TypeClass class, Value value)
{
    const bool numeric = class == CLASS_NUMBER || class == CLASS_WIDE_NUMBER;

    if (value.len == VALUE_NULL) {
        buf_puts(out, "null");
    } else if (class == CLASS_BOOLEAN) {
        put_as_boolean(out, value);
    } else if (numeric && !options->numbers_as_strings) {
        if (!put_as_number(out, value))
            buf_puts(out, "null");
    } else {
        const int32_t skip = class == CLASS_BYTEA && value.len >= 2 ? 2 : 0; /* the \x */
        put_as_string(out, (Value){value.data + skip, value.len - skip});
    }
}

void plugin_put_content(Buf *out, const Message *message)
{
    const char *content = (const char *) message->content.data;

    json_put_string(out, content, strnlen(content, message->content.len));
}

void plugin_put_time(Buf *out, Timestamp time)
{
    const time_t seconds = time / MICROS_PER_SECOND + UNIX_TIME_OF_2000;
    struct tm fields = {0};
    char text[48];

    localtime_r(&seconds, &fields);
    buf_put(out, text, strftime(text, sizeof text, "\"%Y-%m-%d %H:%M:%S", &fields));
    if (time % MICROS_PER_SECOND > 0) {
        buf_printf(out, ".%06d", (int) (time % MICROS_PER_SECOND));
        while (out->data[out->len - 1] == '0')
            out->len--;
    }

    const long minutes = labs(fields.tm_gmtoff) / 60;
    buf_printf(out, "%c%02ld", fields.tm_gmtoff < 0 ? '-' : '+', minutes / 60);
    if (minutes % 60 != 0)
        buf_printf(out, ":%02ld", minutes % 60);
    buf_put_u8(out, '"');
}
