#include "decoder.h"

#include <stdlib.h>

#include "base/mem.h"
#include "described.h"
#include "format/changes.h"
#include "format/header.h"
#include "format/tuple.h"

enum {
    MESSAGE_IS_TRANSACTIONAL = 1
};

struct Decoder {
    Writer *out;
    Catalog catalog;
    Catalog set_aside; /* while an early transaction, which describes its own tables, is open */
    bool early;
    bool decoding; /* the current stream holds pgoutput */
    bool in_transaction;
    bool skipping; /* the open transaction */
    const json_t *skipped;
    Buf opening; /* the open transaction's first frames, until it proves to hold something */
};

Decoder *decoder_new(Writer *out, const json_t *reading)
{
    Decoder *decoder = xcalloc(1, sizeof *decoder);
    decoder->out = out;
    decoder->skipped = json_object_get(reading, "skipped");
    return decoder;
}

void decoder_free(Decoder *decoder)
{
    catalog_clear(&decoder->catalog);
    catalog_clear(&decoder->set_aside);
    buf_free(&decoder->opening);
    free(decoder);
}

_Noreturn static void die_unexpected(const char *what, uint8_t tag)
{
    die(PGS_EXIT_DAMAGED, "malformed pgoutput message: unexpected %s 0x%02x", what, tag);
}

static void expect_transaction(const Decoder *decoder, bool open, uint8_t tag)
{
    if (decoder->in_transaction != open)
        die_unexpected(open ? "message outside a transaction:" : "message in a transaction:", tag);
}

/* Where the transaction's next frame goes. */
static Buf *content(Decoder *decoder)
{
    Buf *out = writer_buf(decoder->out);

    buf_put(out, decoder->opening.data, decoder->opening.len);
    decoder->opening.len = 0;
    return out;
}

static void decode_begin(Decoder *decoder, Cursor *message)
{
    Begin begin;

    begin.commit_lsn = cursor_u64(message, "a commit's position");
    begin.time = (Timestamp) cursor_u64(message, "a commit's time");
    begin.xid = cursor_u32(message, "a transaction id");
    begin_put(&decoder->opening, &begin);
    decoder->in_transaction = true;

    for (size_t i = 0; i < json_array_size(decoder->skipped); i++)
        decoder->skipping |= strcmp(json_string_value(json_array_get(decoder->skipped, i)),
                                    lsn_text(begin.commit_lsn).text) == 0;

    /* The sink has it as an empty one, and so knows the source's history again. */
    if (decoder->skipping)
        content(decoder);
}

static void decode_early_begin(Decoder *decoder, Lsn lsn, Cursor *message)
{
    if (writer_has_tee(decoder->out))
        die_hint(PGS_EXIT_USAGE, "Leave --early off pgs-stream.",
                 "cannot write a transaction in progress to a file");
    early_begin_put(&decoder->opening, lsn, cursor_u32(message, "a transaction id"));
    decoder->in_transaction = decoder->early = true;
    decoder->set_aside = decoder->catalog;
    decoder->catalog = (Catalog){0};
}

static void decode_origin(Decoder *decoder, Cursor *message)
{
    Origin origin;

    origin.lsn = cursor_u64(message, "an origin's position");
    origin.name = cursor_string(message, "an origin's name");
    origin_put(decoder->opening.len > 0 ? &decoder->opening : content(decoder), &origin);
}

/* False if nothing of the transaction has been written. */
static bool close_transaction(Decoder *decoder, bool committed)
{
    const bool written = decoder->in_transaction && decoder->opening.len == 0;

    if (decoder->early)
        catalog_restore(&decoder->catalog, &decoder->set_aside, committed);
    else if (!committed) /* its tables will be described again */
        catalog_clear(&decoder->catalog);
    decoder->opening.len = 0;
    decoder->in_transaction = decoder->skipping = decoder->early = false;
    return written;
}

static void decode_commit(Decoder *decoder, Cursor *message)
{
    const uint8_t flags = cursor_u8(message, "a commit's flags");
    Commit commit;

    if (flags != 0)
        die_unexpected("commit flags", flags);
    commit.commit_lsn = cursor_u64(message, "a commit's position");
    commit.end_lsn = cursor_u64(message, "a commit's end");
    commit.time = (Timestamp) cursor_u64(message, "a commit's time");

    if (close_transaction(decoder, true))
        commit_put(writer_buf(decoder->out), &commit);
    else
        position_put(writer_buf(decoder->out), commit.end_lsn);
}

/* Appends the tuple after its length, as a change frame has it; or only a zero length. */
static void translate_tuple(Cursor *message, const Relation *relation, bool present, Buf *out)
{
    const size_t length_at = out->len;

    buf_put_u32(out, 0);
    if (!present)
        return;

    const uint16_t count = cursor_u16(message, "a row's column count");
    if (count != relation->column_count)
        die(PGS_EXIT_DAMAGED, "malformed pgoutput message: a row has %u columns, its table %zu",
            count, relation->column_count);

    buf_put_u16(out, count);
    for (uint16_t i = 0; i < count; i++) {
        const uint8_t tag = cursor_u8(message, "a value's kind");

        if (tag == 't') {
            const Bytes value = cursor_sized(message, "a value");

            buf_put_u32(out, (uint32_t) value.len);
            buf_move_in(out, value);
        } else if (tag == 'n' || tag == 'u') {
            value_put(out, (Value){.len = tag == 'n' ? VALUE_NULL : VALUE_UNCHANGED});
        } else {
            die_unexpected("kind of value", tag);
        }
    }
    store_u32(out->data + length_at, (uint32_t) (out->len - length_at - 4));
}

/* Builds the frame that change_put() would, without first assembling its rows elsewhere. */
static void decode_change(Decoder *decoder, FrameKind kind, Lsn lsn, Cursor *message)
{
    Table *table = catalog_use(&decoder->catalog, cursor_u32(message, "a table's OID"));

    if (table->hidden || decoder->skipping)
        return;

    uint8_t tag = cursor_u8(message, "a row's kind");
    const bool has_old = tag == 'K' || tag == 'O';
    const bool has_new = kind != FRAME_DELETE;
    if (kind != FRAME_UPDATE && has_old == has_new)
        die_unexpected("kind of row", tag);

    Buf *out = content(decoder);
    catalog_announce(table, out);
    if (table->partition != 0)
        partition_notice_put(out, (PartitionNotice){table->relation->oid, table->partition});

    const size_t start = frame_start(out, kind);
    buf_put_u32(out, table->relation->oid);
    buf_put_u64(out, lsn);
    translate_tuple(message, table->relation, has_old, out);
    if (has_old && has_new)
        tag = cursor_u8(message, "a row's kind");
    if (has_new && tag != 'N')
        die_unexpected("kind of row", tag);
    translate_tuple(message, table->relation, has_new, out);
    frame_finish(out, start);
}

static void decode_truncate(Decoder *decoder, Lsn lsn, Cursor *message)
{
    const uint32_t count = cursor_u32(message, "a truncate's count of tables");
    const uint8_t options = cursor_u8(message, "a truncate's options");
    Buf oids = {0};

    decoder->catalog.recent[1] = 0; /* the tables just described are not a root and its partition */
    for (uint32_t i = 0; i < count; i++) {
        Table *table = catalog_use(&decoder->catalog, cursor_u32(message, "a table's OID"));

        if (!table->hidden && !decoder->skipping) {
            catalog_announce(table, content(decoder));
            buf_put_u32(&oids, table->relation->oid);
        }
    }
    if (oids.len > 0)
        truncate_put(content(decoder), &(Truncate){lsn, options, buf_bytes(&oids)});
    buf_free(&oids);
}

/* pgs-stream has checked the signature. */
static void decode_ddl(Decoder *decoder, Bytes signed_text)
{
    Cursor rest = cursor_over(signed_text);

    expect_transaction(decoder, true, 'M');
    cursor_take(&rest, DDL_SIGNATURE_SIZE, "a signature");

    const Bytes text = {signed_text.data + DDL_SIGNATURE_SIZE, rest.left};
    catalog_read_ddl(&decoder->catalog, text);

    Buf *out = content(decoder);
    const size_t start = frame_start(out, FRAME_DDL);
    buf_put(out, text.data, text.len);
    frame_finish(out, start);
}

static void decode_logical_message(Decoder *decoder, Cursor *message)
{
    Message logical;

    logical.transactional = cursor_u8(message, "a message's flags") & MESSAGE_IS_TRANSACTIONAL;
    logical.lsn = cursor_u64(message, "a message's position");
    logical.prefix = cursor_string(message, "a message's prefix");
    logical.content = cursor_sized(message, "a message's content");
    if (strcmp(logical.prefix, DDL_PREFIX) == 0)
        decode_ddl(decoder, logical.content);
    else if (strcmp(logical.prefix, MARKER_PREFIX) != 0 && !decoder->skipping)
        message_put(content(decoder), &logical);
}

static void decode(Decoder *decoder, const Pgoutput *pgoutput)
{
    Cursor message = cursor_over(pgoutput->message);
    const uint8_t tag = cursor_u8(&message, "a message's kind");

    if (tag != 'M')
        expect_transaction(decoder, tag != 'B' && tag != 'S', tag);

    switch (tag) {
    case 'B':
        decode_begin(decoder, &message);
        break;
    case 'S':
        decode_early_begin(decoder, pgoutput->lsn, &message);
        break;
    case 'O':
        decode_origin(decoder, &message);
        break;
    case 'Y':
        catalog_read_type(&decoder->catalog, &message);
        break;
    case 'R':
        catalog_read_relation(&decoder->catalog, &message);
        break;
    case 'I':
        decode_change(decoder, FRAME_INSERT, pgoutput->lsn, &message);
        break;
    case 'U':
        decode_change(decoder, FRAME_UPDATE, pgoutput->lsn, &message);
        break;
    case 'D':
        decode_change(decoder, FRAME_DELETE, pgoutput->lsn, &message);
        break;
    case 'T':
        decode_truncate(decoder, pgoutput->lsn, &message);
        break;
    case 'M':
        decode_logical_message(decoder, &message);
        break;
    case 'C':
        decode_commit(decoder, &message);
        break;
    default:
        die_unexpected("kind of message", tag);
    }
}

static void start_stream(Decoder *decoder, const Frame *frame)
{
    Header header = header_parse(frame);

    catalog_clear(&decoder->catalog);
    decoder->decoding = header.content == CONTENT_PGOUTPUT;
    if (decoder->decoding)
        header.content = CONTENT_CHANGES;
    header_put(writer_buf(decoder->out), &header);
    header_free(&header);
}

void decoder_take(Decoder *decoder, const Frame *frame)
{
    if (frame->kind == FRAME_HEADER) {
        start_stream(decoder, frame);
    } else if (decoder->decoding && frame->kind == FRAME_PGOUTPUT) {
        const Pgoutput pgoutput = pgoutput_parse(frame);
        decode(decoder, &pgoutput);
    } else if (decoder->decoding && frame->kind == FRAME_ABORT) {
        if (close_transaction(decoder, false))
            writer_forward(decoder->out, frame);
    } else {
        if (frame_is_known(frame->kind))
            expect_transaction(decoder, false, (uint8_t) frame->kind);
        writer_forward(decoder->out, frame);
    }
}
