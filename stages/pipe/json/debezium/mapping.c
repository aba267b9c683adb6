#include "mapping.h"

#include <openssl/evp.h>

#include "converters.h"
#include "format/builtin.h"
#include "pipe/json/array.h"
#include "pipe/json/value.h"

#define PREFIX "io.debezium.data."

enum {
    SCRATCH_KEPT = 64 * 1024
};

void mapping_put_binary(Buf *out, const Dialect *dialect, Bytes bytes)
{
    const size_t start = out->len;

    if (dialect->binary == BINARY_HEX) {
        buf_put_u8(out, '"');
        buf_put_hex(out, bytes);
        buf_put_u8(out, '"');
        return;
    }
    put_as_base64(out, bytes);
    for (size_t i = start; dialect->binary == BINARY_URL_SAFE && i < out->len; i++)
        out->data[i] = out->data[i] == '+' ? '-' : out->data[i] == '/' ? '_' : out->data[i];
}

static bool convert_bytea(Buf *out, const Mapping *mapping, const char *text)
{
    Buf bytes = {0};
    const bool valid = strncmp(text, "\\x", 2) == 0 && take_hex(&bytes, text + 2);

    mapping_put_binary(out, mapping->dialect, buf_bytes(&bytes));
    buf_free(&bytes);
    return valid;
}

/* "a"=>"1", "b"=>NULL */
static bool convert_hstore(Buf *out, const Mapping *mapping, const char *text)
{
    const uint8_t *at = (const uint8_t *) text;
    const uint8_t *end = at + strlen(text);
    Buf object = {0};
    Buf word = {0};

    buf_put_u8(&object, '{');
    while (at < end) {
        word.len = 0;
        if (*at == '"') {
            at = take_quoted(&word, at, end);
            json_put_string(&object, buf_str(&word), word.len);
        } else {
            buf_puts(&object, *at == '=' ? ":" : *at == ',' ? "," : *at == 'N' ? "null" : "");
            at++;
        }
    }
    buf_put_u8(&object, '}');
    if (mapping->dialect->hstore_maps)
        put_buf(out, &object);
    else
        json_put_string(out, buf_str(&object), object.len);
    buf_free(&word);
    buf_free(&object);
    return !*text || *text == '"';
}

static const char *name_of_text(ValueNote column)
{
    switch (column.oid) {
    case JSON_OID:
    case JSONB_OID:
        return PREFIX "Json";
    case UUID_OID:
        return PREFIX "Uuid";
    case XML_OID:
        return PREFIX "Xml";
    case TSVECTOR_OID:
        return PREFIX "Tsvector";
    default:
        return column.is_enum                      ? PREFIX "Enum"
               : strcmp(column.name, "ltree") == 0 ? PREFIX "Ltree"
                                                   : NULL;
    }
}

Mapping mapping_choose(const Dialect *dialect, ValueNote column)
{
    Mapping mapping = {NULL, TYPE("string"), name_of_text(column), "", dialect, column};

    if (numbers_choose(&mapping) || times_choose(&mapping) || shapes_choose(&mapping))
        return mapping;
    if (column.oid == BYTEA_OID)
        mapping_set(&mapping, convert_bytea,
                    dialect->binary == BINARY_BYTES ? TYPE("bytes") : TYPE("string"), NULL, "\\x");
    else if (strcmp(column.name, "hstore") == 0 && dialect->hstore_maps)
        mapping_set(&mapping, convert_hstore, MAP("string", "string", "true"), NULL, "");
    else if (strcmp(column.name, "hstore") == 0)
        mapping_set(&mapping, convert_hstore, TYPE("string"), PREFIX "Json", "");
    return mapping;
}

static bool put_scalar(Buf *out, const void *context, Value value)
{
    static Buf text;
    const Mapping *mapping = context;

    if (!mapping->convert) {
        put_as_string(out, value);
        return true;
    }
    buf_put(&text, value.data, (size_t) value.len);

    const bool written = mapping->convert(out, mapping, buf_str(&text));
    buf_reset(&text, SCRATCH_KEPT);
    return written;
}

bool mapping_put(Buf *out, const Mapping *mapping, Value value)
{
    return mapping->column.is_array
               ? put_as_array(out, value, mapping->column.oid, put_scalar, mapping)
               : put_scalar(out, mapping, value);
}

void mapping_put_zero(Buf *out, const Mapping *mapping)
{
    const char *text = mapping->column.is_array ? "{}" : mapping->zero;

    mapping_put(out, mapping, (Value){(const uint8_t *) text, (int32_t) strlen(text)});
}

/* As Java's UUID.nameUUIDFromBytes(). */
static void put_name_uuid(Buf *out, Bytes name)
{
    static const size_t groups[] = {4, 2, 2, 2, 6};
    uint8_t digest[EVP_MAX_MD_SIZE] = {0};

    EVP_Digest(name.data, name.len, digest, NULL, EVP_md5(), NULL);
    digest[6] = (digest[6] & 0x0f) | 0x30;
    digest[8] = (digest[8] & 0x3f) | 0x80;
    for (size_t i = 0, at = 0; i < LENGTH(groups); at += groups[i++]) {
        buf_put_u8(out, i == 0 ? '"' : '-');
        buf_put_hex(out, (Bytes){digest + at, groups[i]});
    }
    buf_put_u8(out, '"');
}

static bool put_placeholder_elements(Buf *out, const Mapping *mapping)
{
    const char *text = mapping->dialect->placeholder;
    const Bytes bytes = {(const uint8_t *) text, strlen(text)};
    const uint32_t type = mapping->column.oid;

    if (type == UUID_OID) {
        put_name_uuid(out, bytes);
    } else if (!mapping->convert || (type == BYTEA_OID && mapping->dialect->binary == BINARY_HEX)) {
        put_quoted(out, text);
    } else if (type == BYTEA_OID) {
        mapping_put_binary(out, mapping->dialect, bytes);
    } else if (type == INT4_OID || type == INT8_OID) {
        for (size_t i = 0; i < bytes.len; i++)
            buf_printf(out, "%s%d", i > 0 ? "," : "", (int8_t) bytes.data[i]);
    } else if (mapping->convert == convert_hstore) {
        Buf pair = {0};

        put_quoted(&pair, text);
        buf_puts(&pair, "=>");
        put_quoted(&pair, text);
        convert_hstore(out, mapping, buf_str(&pair));
        buf_free(&pair);
    } else {
        return false;
    }
    return true;
}

bool mapping_put_placeholder(Buf *out, const Mapping *mapping)
{
    const size_t start = out->len;

    buf_puts(out, mapping->column.is_array ? "[" : "");
    if (!put_placeholder_elements(out, mapping)) {
        out->len = start;
        return false;
    }
    buf_puts(out, mapping->column.is_array ? "]" : "");
    return true;
}

void mapping_put_schema(Buf *out, const Mapping *mapping, bool optional)
{
    const bool is_array = mapping->column.is_array;

    buf_printf(out, "%s%s,\"optional\":%s", is_array ? TYPE("array") ",\"items\":{" : "",
               mapping->type, optional || is_array ? "true" : "false");
    if (mapping->name)
        buf_printf(out, ",\"name\":\"%s\",\"version\":%d", mapping->name,
                   strcmp(mapping->name, PREFIX "geometry.Geometry") == 0 ? 2 : 1);
    numbers_put_parameters(out, mapping);
    if (mapping->column.is_enum) {
        buf_puts(out, ",\"parameters\":{\"allowed\":");
        put_quoted(out, mapping->column.labels);
        buf_put_u8(out, '}');
    }
    if (is_array)
        buf_printf(out, "},\"optional\":%s", optional ? "true" : "false");
}
