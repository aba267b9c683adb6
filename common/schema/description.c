#include "schema/description.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/write.h"

/* jansson reads only UTF-8, so each byte passes through it as the character of that number. */
static void widen(Buf *out, Bytes text)
{
    for (const uint8_t *c = text.data; c < text.data + text.len; c++) {
        if (*c >= 0x80)
            buf_put_u8(out, (uint8_t) (0xc0 | *c >> 6));
        buf_put_u8(out, *c >= 0x80 ? (uint8_t) (*c & 0xbf) : *c);
    }
}

static void narrow(json_t *value) /* NOLINT(misc-no-recursion): jansson limits the depth */
{
    Buf bytes = {0};

    for (size_t i = 0; i < json_array_size(value); i++)
        narrow(json_array_get(value, i));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        narrow(json_object_iter_value(at));
    if (!json_is_string(value))
        return;

    for (const uint8_t *c = (const uint8_t *) json_string_value(value); *c; c++) {
        if (*c >= 0xc0)
            buf_put_u8(&bytes, (uint8_t) (*c << 6 | (c[1] & 0x3f)));
        else if (*c < 0x80)
            buf_put_u8(&bytes, *c);
    }
    json_string_set_nocheck(value, buf_str(&bytes));
    buf_free(&bytes);
}

json_t *description_parse(Bytes text)
{
    json_error_t error;
    Buf wide = {0};

    widen(&wide, text);
    json_t *value = json_loadb(buf_str(&wide), wide.len, 0, &error);
    if (!value)
        die(PGS_EXIT_DAMAGED, "malformed description of a schema, at byte %d", error.position);
    if (wide.len != text.len)
        narrow(value);
    buf_free(&wide);
    return value;
}

json_t *description_from_text(const char *text)
{
    return description_parse((Bytes){(const uint8_t *) text, strlen(text)});
}

static void put_string(Buf *out, const char *text)
{
    buf_put_u8(out, '"');
    for (const uint8_t *c = (const uint8_t *) text; *c; c++) {
        if (*c == '"' || *c == '\\' || *c == '\n')
            buf_printf(out, "\\%c", *c == '\n' ? 'n' : *c);
        else if (*c < ' ')
            buf_printf(out, "\\u%04x", *c);
        else
            buf_put_u8(out, *c);
    }
    buf_put_u8(out, '"');
}

static void put_value(Buf *out, const json_t *value) /* NOLINT(misc-no-recursion) */
{
    json_t *walked = (json_t *) (uintptr_t) value; /* NOLINT: jansson has no const iterator */
    const char *comma = "";

    if (json_is_string(value)) {
        put_string(out, json_string_value(value));
    } else if (json_is_array(value)) {
        buf_put_u8(out, '[');
        for (size_t i = 0; i < json_array_size(value); i++, comma = ",") {
            buf_puts(out, comma);
            put_value(out, json_array_get(value, i));
        }
        buf_put_u8(out, ']');
    } else if (json_is_object(value)) {
        buf_put_u8(out, '{');
        for (void *at = json_object_iter(walked); at; at = json_object_iter_next(walked, at)) {
            buf_puts(out, comma);
            put_string(out, json_object_iter_key(at));
            buf_put_u8(out, ':');
            put_value(out, json_object_iter_value(at));
            comma = ",";
        }
        buf_put_u8(out, '}');
    } else if (json_is_integer(value)) {
        buf_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    } else {
        buf_puts(out, json_is_true(value) ? "true" : json_is_false(value) ? "false" : "null");
    }
}

char *description_text(const json_t *value)
{
    Buf text = {0};

    if (!value)
        return NULL;
    put_value(&text, value);
    return buf_str(&text);
}

void description_put(Buf *out, FrameKind kind, const json_t *value)
{
    const size_t start = frame_start(out, kind);

    put_value(out, value);
    frame_finish(out, start);
}

json_t *description_load(const char *path)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    Buf text = {0};

    if (fd < 0 && errno == ENOENT)
        return NULL;
    for (ssize_t got = 1; got > 0; text.len += (size_t) got) {
        if (fd < 0 || (got = read(fd, buf_reserve(&text, BUFSIZ), BUFSIZ)) < 0)
            die_errno("could not read \"%s\"", path);
    }
    close(fd);

    json_t *value = description_parse(buf_bytes(&text));
    buf_free(&text);
    return value;
}

void description_save(const json_t *value, const char *path, bool durable)
{
    char *draft = xsprintf("%s.new", path);
    char *text = description_text(value);
    const int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);

    if (fd < 0 || !write_all(fd, text, strlen(text)) || (durable && fsync(fd) != 0) ||
        close(fd) != 0 || rename(draft, path) != 0)
        die_errno("could not write \"%s\"", path);
    free(text);
    free(draft);
}

const char *field_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

bool field_is(const json_t *object, const char *key, const char *text)
{
    return strcmp(field_text(object, key), text) == 0;
}

bool field_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

Lsn field_lsn(const json_t *object, const char *key)
{
    Lsn lsn = LSN_NONE;
    return lsn_parse(field_text(object, key), &lsn) ? lsn : LSN_NONE;
}

bool field_lists(const json_t *object, const char *key, const char *text)
{
    const json_t *list = json_object_get(object, key);

    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *item = json_string_value(json_array_get(list, i));
        if (item && strcmp(item, text) == 0)
            return true;
    }
    return false;
}

void field_set(json_t *object, const char *key, const char *text)
{
    json_object_set_new_nocheck(object, key, json_string_nocheck(text));
}

char *description_complete(const json_t *description, const char *sql)
{
    return xsprintf("%s%s", *sql == ' ' ? field_text(description, "alter") : "", sql);
}

DdlMode description_mode(const json_t *reading)
{
    return field_is(reading, "ddl", "follow")   ? DDL_FOLLOW
           : field_is(reading, "ddl", "mirror") ? DDL_MIRROR
           : field_is(reading, "ddl", "stop")   ? DDL_STOP
                                                : DDL_ADD;
}

#define RELATION_PREFIX "pg_class/"

json_t *table_id(uint32_t oid)
{
    return json_sprintf(RELATION_PREFIX "%u", (unsigned) oid);
}

uint32_t id_oid(const char *id)
{
    const char *slash = id ? strchr(id, '/') : NULL;
    return slash ? (uint32_t) strtoul(slash + 1, NULL, 10) : 0;
}

bool id_is_relation(const char *id)
{
    return strncmp(id, RELATION_PREFIX, strlen(RELATION_PREFIX)) == 0;
}

OidMap description_list_oids(const json_t *object, const char *key)
{
    static char present;
    const json_t *ids = json_object_get(object, key);
    OidMap set = {0};

    for (size_t i = 0; i < json_array_size(ids); i++)
        oidmap_put(&set, id_oid(json_string_value(json_array_get(ids, i))), &present);
    return set;
}

bool id_is_of(const char *id, const char *catalog)
{
    return strncmp(id, catalog, strlen(catalog)) == 0 && id[strlen(catalog)] == '/';
}
