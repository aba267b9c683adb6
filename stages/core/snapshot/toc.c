/* Reads the table of contents of pg_dump's custom format. */
#include <stdlib.h>

#include "base/cursor.h"
#include "base/mem.h"
#include "dump.h"

/* Minor versions of the archive format. */
enum {
    OLDEST_KNOWN = 14,
    HAS_COMPRESSION_BYTE = 15,
    HAS_RELKIND = 16,
    NEWEST_KNOWN = 16,
};

typedef struct {
    Cursor cursor;
    uint8_t version;
    uint8_t int_size;
    uint8_t offset_size;
} Archive;

/* A sign, then the magnitude with its low byte first. */
static int64_t read_int(Archive *archive)
{
    const bool negative = cursor_u8(&archive->cursor, "pg_dump's output") != 0;
    const uint8_t *bytes = cursor_take(&archive->cursor, archive->int_size, "pg_dump's output");
    int64_t value = 0;

    for (size_t i = archive->int_size; i > 0; i--)
        value = value << 8 | bytes[i - 1];
    return negative ? -value : value;
}

/* An absent string is read as an empty one. */
static char *read_string(Archive *archive)
{
    const int64_t len = read_int(archive);
    const size_t size = (size_t) MAX(len, 0);

    return xstrndup((const char *) cursor_take(&archive->cursor, size, "pg_dump's output"), size);
}

static uint32_t read_number_string(Archive *archive)
{
    char *text = read_string(archive);
    const uint32_t number = (uint32_t) strtoul(text, NULL, 10);

    free(text);
    return number;
}

static void read_head(Archive *archive)
{
    enum {
        TIME_FIELDS = 7,
        NAME_FIELDS = 3
    };
    const uint8_t *head = cursor_take(&archive->cursor, 11, "pg_dump's output");

    archive->version = head[6];
    archive->int_size = head[8];
    archive->offset_size = head[9];
    if (memcmp(head, "PGDMP\1", 6) != 0 || archive->version < OLDEST_KNOWN ||
        archive->version > NEWEST_KNOWN || archive->int_size > 4)
        die_hint(PGS_EXIT_PREREQUISITE,
                 "Name another with --pg-dump, or create the tables on the target yourself.",
                 "cannot read version %u.%u of pg_dump's format", head[5], head[6]);

    if (archive->version >= HAS_COMPRESSION_BYTE)
        cursor_u8(&archive->cursor, "pg_dump's output");
    else
        read_int(archive);
    for (int i = 0; i < TIME_FIELDS; i++)
        read_int(archive);
    for (int i = 0; i < NAME_FIELDS; i++)
        free(read_string(archive));
}

static void read_entry(Archive *archive, Entry *entry)
{
    entry->id = (uint32_t) read_int(archive);
    read_int(archive);           /* whether it has data */
    read_number_string(archive); /* its catalog */
    entry->oid = read_number_string(archive);
    entry->tag = read_string(archive);
    entry->kind = read_string(archive);
    entry->section = (Section) read_int(archive);
    entry->create = read_string(archive);
    entry->drop = read_string(archive);
    free(read_string(archive)); /* its COPY command */
    entry->schema = read_string(archive);
    free(read_string(archive)); /* its tablespace */
    entry->access_method = read_string(archive);
    if (archive->version >= HAS_RELKIND)
        read_int(archive);
    entry->owner = read_string(archive);
    free(read_string(archive)); /* WITH OIDS */
    for (uint32_t id = 0; (id = read_number_string(archive)) != 0;)
        *APPEND(entry->needs, entry->need_count) = id;
    cursor_take(&archive->cursor, 1U + archive->offset_size, "pg_dump's output");
}

Dump dump_parse(Bytes archive)
{
    Archive reader = {.cursor = cursor_over(archive)};
    Dump dump = {0};

    read_head(&reader);
    for (int64_t left = read_int(&reader); left > 0; left--)
        read_entry(&reader, APPEND(dump.entries, dump.count));
    for (size_t i = 0; i < dump.count; i++)
        oidmap_put(&dump.by_id, dump.entries[i].id, &dump.entries[i]);
    return dump;
}

void dump_free(Dump *dump)
{
    for (size_t i = 0; i < dump->count; i++) {
        Entry *entry = &dump->entries[i];
        void *owned[] = {entry->kind,          entry->schema, entry->tag,  entry->owner,
                         entry->access_method, entry->create, entry->drop, entry->needs};

        for (size_t k = 0; k < LENGTH(owned); k++)
            free(owned[k]);
    }
    oidmap_clear(&dump->by_id, NULL);
    free(dump->entries);
}
