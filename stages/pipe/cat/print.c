#include "print.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/encoding.h"
#include "base/mem.h"
#include "format/changes.h"
#include "format/relation.h"
#include "format/snapshot.h"
#include "format/tuple.h"
#include "schema/description.h"

void put_legible(Buf *line, const Header *header, const char *text)
{
    char *converted = encoding_for_display(header->encoding, text);
    const uint8_t *end = (const uint8_t *) converted + strlen(converted);

    for (const uint8_t *c = (const uint8_t *) converted; c < end;) {
        const size_t width = utf8_width(c, (size_t) (end - c));
        const bool control = *c < ' ' || *c == 0x7f || (*c == 0xc2 && c[1] < 0xa0);

        if (*c == '\n' || *c == '\t' || *c == '\\')
            buf_printf(line, "\\%c", *c == '\n' ? 'n' : *c == '\t' ? 't' : '\\');
        else if (width == 0 || control)
            buf_printf(line, "\\x%02x", *c);
        else
            buf_put(line, c, width);
        c += width == 0 || control ? 1 : width;
    }
    free(converted);
}

void put_source(Buf *line, const Header *header)
{
    buf_puts(line, "database \"");
    put_legible(line, header, header->database);
    buf_puts(line, "\", job \"");
    put_legible(line, header, header->job);
    buf_printf(line, "\", PostgreSQL %" PRIu32 ", system %" PRIu64 ", timeline %" PRIu32 ", ",
               header->server_version / 10000, header->system_id, header->timeline);
    put_legible(line, header, header->encoding);
    buf_puts(line, header->filter != FILTER_NONE ? ", filtered" : "");
}

static void put_text(Printer *p, const char *before, const char *text)
{
    buf_puts(&p->line, before);
    put_legible(&p->line, &p->header, text);
}

static void end_line(Printer *p)
{
    if (p->line.len > 0 && puts(buf_str(&p->line)) == EOF)
        die_errno("could not write the output");
    p->line.len = 0;
}

static void put_bytes(Printer *p, Bytes bytes, bool binary)
{
    if (binary || memchr(bytes.data, '\0', bytes.len)) {
        buf_puts(&p->line, "0x");
        buf_put_hex(&p->line, bytes);
        return;
    }

    char *text = xstrndup((const char *) bytes.data, bytes.len);
    const char *quote = "'";
    for (char *rest = text; rest; quote = "''")
        put_text(p, quote, strsep(&rest, "'"));
    buf_puts(&p->line, "'");
    free(text);
}

static const Relation *put_table(Printer *p, const char *before, uint32_t oid)
{
    const Relation *relation = relation_lookup(&p->tables, oid);

    put_text(p, before, relation->schema);
    put_text(p, ".", relation->name);
    return relation;
}

static void put_row(Printer *p, const Relation *relation, Cursor *tuple, bool only_key)
{
    static Value values[MAX_COLUMNS];

    tuple_read(tuple, values, relation->column_count);
    for (size_t i = 0; i < relation->column_count; i++) {
        if (only_key && !relation->columns[i].is_key)
            continue;
        put_text(p, " ", relation->columns[i].name);
        buf_puts(&p->line, "=");
        if (values[i].len < 0)
            buf_puts(&p->line, values[i].len == VALUE_NULL ? "null" : "unchanged");
        else
            put_bytes(p, (Bytes){values[i].data, (size_t) values[i].len}, relation->binary);
    }
}

static void put_change(Printer *p, const Frame *frame)
{
    const Change change = change_parse(frame);
    const char *verb = change.kind == FRAME_INSERT   ? "  insert "
                       : change.kind == FRAME_UPDATE ? "  update "
                                                     : "  delete ";
    const Relation *relation = put_table(p, verb, change.relation);
    Cursor old_row = cursor_over(change.old_row);
    Cursor new_row = cursor_over(change.new_row);

    buf_puts(&p->line, ":");
    if (old_row.left > 0)
        put_row(p, relation, &old_row, true);
    if (change.old_row.len > 0 && new_row.left > 0)
        buf_puts(&p->line, " ->");
    if (new_row.left > 0)
        put_row(p, relation, &new_row, false);
}

static void put_header(Printer *p, const Frame *frame)
{
    header_free(&p->header);
    oidmap_clear(&p->tables, relation_free);
    p->header = header_parse(frame);
    buf_printf(&p->line, "stream of %s from %s: ",
               p->header.content == CONTENT_CHANGES    ? "changes"
               : p->header.content == CONTENT_SNAPSHOT ? "a snapshot"
                                                       : "pgoutput messages",
               lsn_text(p->header.start).text);
    put_source(&p->line, &p->header);
}

static void put_relation(Printer *p, const Frame *frame)
{
    Relation *relation = relation_parse(frame);

    relation_free(oidmap_put(&p->tables, relation->oid, relation));
    put_table(p, "  table ", relation->oid);
    for (size_t i = 0; i < relation->column_count; i++) {
        put_text(p, i == 0 ? ": " : ", ", relation->columns[i].name);
        buf_puts(&p->line, relation->columns[i].is_key ? " (key)" : "");
    }
}

static void put_truncate(Printer *p, const Frame *frame)
{
    const Truncate truncate = truncate_parse(frame);
    const char *before = "  truncate ";

    for (Cursor oids = cursor_over(truncate.relations); oids.left > 0; before = ", ")
        put_table(p, before, cursor_u32(&oids, "a table's OID"));
    buf_puts(&p->line, truncate.options & TRUNCATE_RESTART_IDENTITY ? " restart identity" : "");
}

static void put_begin(Printer *p, const Frame *frame)
{
    const Begin begin = begin_parse(frame);

    buf_printf(&p->line, "begin %" PRIu32 ": commits at %s, %s", begin.xid,
               lsn_text(begin.commit_lsn).text, timestamp_text(begin.time).text);
}

static void put_message(Printer *p, const Frame *frame)
{
    const Message message = message_parse(frame);

    put_text(p, message.transactional ? "  message " : "message ", message.prefix);
    buf_puts(&p->line, ": ");
    put_bytes(p, message.content, false);
}

static void put_pgoutput(Printer *p, const Frame *frame)
{
    const Pgoutput pgoutput = pgoutput_parse(frame);
    Cursor message = cursor_over(pgoutput.message);

    put_text(p, "pgoutput ", (char[]){(char) cursor_u8(&message, "a message's kind"), '\0'});
    buf_printf(&p->line, " at %s: %zu bytes", lsn_text(pgoutput.lsn).text, pgoutput.message.len);
}

static void put_step(Printer *p, const Frame *frame)
{
    const Step step = step_parse(frame);
    char *sql = xstrdup(step.sql);

    buf_printf(&p->line, "  step of phase %d:", (int) step.phase);
    for (char *rest = sql; rest;) {
        const char *line = strsep(&rest, "\n");
        put_text(p, *line ? " " : "", line + strspn(line, " "));
    }
    free(sql);
}

static void put_ddl(Printer *p, const Frame *frame)
{
    json_t *ddl = description_parse(frame->payload);
    const json_t *changes = json_object_get(ddl, "changes");

    put_text(p, "  ddl ", field_text(ddl, "command"));
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i);

        put_text(p, field_flag(change, "dropped") ? ", drops " : ", ", field_text(change, "type"));
        put_text(p, " ", field_text(change, "identity"));
    }
    if (json_object_get(ddl, "rewritten"))
        put_text(p, ", rewrites ", field_text(ddl, "table"));
    json_decref(ddl);
}

static void put_reading(Printer *p, const Frame *frame)
{
    json_t *reading = description_parse(frame->payload);

    if (json_object_get(reading, KEY_FINGERPRINTS))
        put_text(p, "  reading of the schema, for --ddl ", field_text(reading, "ddl"));
    json_decref(reading);
}

static void put_rows(Printer *p, const Frame *frame)
{
    for (Cursor rows = cursor_over(frame->payload); rows.left > 0; end_line(p)) {
        const Relation *relation = put_table(p, "  row ", p->copying);

        buf_puts(&p->line, ":");
        put_row(p, relation, &rows, false);
    }
}

static void put_frame(Printer *p, const Frame *frame)
{
    Buf *line = &p->line;

    switch (frame->kind) {
    case FRAME_HEADER:
        put_header(p, frame);
        break;
    case FRAME_RELATION:
        put_relation(p, frame);
        break;
    case FRAME_BEGIN:
        put_begin(p, frame);
        break;
    case FRAME_INSERT:
    case FRAME_UPDATE:
    case FRAME_DELETE:
        put_change(p, frame);
        break;
    case FRAME_TRUNCATE:
        put_truncate(p, frame);
        break;
    case FRAME_MESSAGE:
        put_message(p, frame);
        break;
    case FRAME_PGOUTPUT:
        put_pgoutput(p, frame);
        break;
    case FRAME_STEP:
        put_step(p, frame);
        break;
    case FRAME_DDL:
        put_ddl(p, frame);
        break;
    case FRAME_READING:
        put_reading(p, frame);
        break;
    case FRAME_ROWS:
        put_rows(p, frame);
        break;
    case FRAME_ORIGIN:
        put_text(p, "  origin ", origin_parse(frame).name);
        break;
    case FRAME_PARTITION:
        buf_printf(line, "  partition %" PRIu32, partition_notice_parse(frame).partition);
        break;
    case FRAME_COMMIT:
        buf_printf(line, "commit: position %s", lsn_text(commit_parse(frame).end_lsn).text);
        break;
    case FRAME_POSITION:
        buf_printf(line, "position %s", lsn_text(position_parse(frame)).text);
        break;
    case FRAME_SCHEMA_BEGIN:
        buf_printf(line, "schema as of %s, %s", lsn_text(schema_begin_parse(frame)).text,
                   timestamp_text(p->header.snapshot_time).text);
        break;
    case FRAME_COPY_BEGIN:
        p->copying = copy_begin_parse(frame).relation;
        put_table(p, "copy ", p->copying);
        break;
    case FRAME_COPY_END:
        buf_printf(line, "copied %" PRIu64 " rows", copy_end_parse(frame));
        break;
    case FRAME_PLAN:
        buf_puts(line, "plan for the next batch");
        break;
    case FRAME_ABORT:
    case FRAME_END:
        buf_puts(line, frame->kind == FRAME_END ? "end" : "abort");
        break;
    default:
        if (!frame_is_known(frame->kind))
            buf_printf(line, "frame of unknown kind 0x%02x: %zu bytes", (unsigned) frame->kind,
                       frame->payload.len);
    }
}

void printer_take(Printer *printer, const Frame *frame)
{
    put_frame(printer, frame);
    end_line(printer);
}
