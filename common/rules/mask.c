#include "rules/mask.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "format/builtin.h"
#include "rules/fake.h"
#include "rules/keyed.h"
#include "rules/paths.h"

typedef enum {
    HASH_NONE,
    HASH_TEXT,
    HASH_PADDED,   /* trailing blanks do not count */
    HASH_CASELESS, /* nor do ASCII capitals */
    HASH_UUID,
    HASH_BYTEA,
    HASH_INTEGER,
} HashForm;

struct MaskType {
    const char *name;
    uint32_t oid; /* 0 for an extension's */
    HashForm hash;
    const char *shape; /* a regular expression for a constant, or NULL */
    bool (*fits)(const char *constant, const MaskType *type, int32_t typmod); /* or NULL */
    int64_t largest;
};

enum {
    LONGEST_NAME = 63,
    HASH_DIGITS = 2 * KEYED_HASH_SIZE,
};

static bool fits_length(const char *text, const MaskType *type, int32_t typmod)
{
    int64_t characters = 0;

    for (const char *c = text; *c; c++)
        characters += type->largest > 0 || ((uint8_t) *c & 0xc0) != 0x80; /* a name counts bytes */
    return type->largest > 0 ? characters <= type->largest
                             : typmod < 0 || characters <= typmod - TYPMOD_OFFSET;
}

static bool fits_integer(const char *text, const MaskType *type, int32_t typmod)
{
    errno = 0;
    const int64_t value = strtoll(text, NULL, 10);

    (void) typmod;
    return errno == 0 && value <= type->largest && value >= -type->largest - 1;
}

/* It must need no rounding, so that it still finds its row under REPLICA IDENTITY FULL. */
static bool fits_numeric(const char *text, const MaskType *type, int32_t typmod)
{
    const char *digits = text + strspn(text, "-0");
    const char *point = strchr(text, '.');

    (void) type;
    if (typmod < 0)
        return true;

    const int64_t scale = numeric_scale(typmod);
    return (int64_t) strcspn(digits, ".") <= numeric_precision(typmod) - scale &&
           (point ? (int64_t) strlen(point + 1) : 0) <= scale;
}

static bool fits_calendar(const char *text, const MaskType *type, int32_t typmod)
{
    char *whole = xsprintf("%.19s%sZ", text, strchr(text, ':') ? "" : " 00:00");
    const bool valid = timestamp_parse(whole, &(Timestamp){0}) && strncmp(text, "0000", 4) != 0;

    (void) type, (void) typmod;
    free(whole);
    return valid;
}

static bool fits_json(const char *text, const MaskType *type, int32_t typmod)
{
    json_t *value = json_loads(text, JSON_DECODE_ANY, NULL);
    const bool valid = value != NULL;

    (void) type, (void) typmod;
    json_decref(value);
    return valid;
}

static bool fits_address(const char *text, const MaskType *type, int32_t typmod)
{
    struct in6_addr address;

    (void) type, (void) typmod;
    return inet_pton(AF_INET, text, &address) == 1 || inet_pton(AF_INET6, text, &address) == 1;
}

#define INTEGER "-?[0-9]+"
#define FLOAT "-?[0-9]{1,30}(\\.[0-9]{1,30})?"
#define DATE "[0-9]{4}-[0-9]{2}-[0-9]{2}"
#define TIME "[ T][0-9]{2}:[0-9]{2}:[0-9]{2}"
#define HEX "[0-9a-fA-F]"

static const MaskType types[] = {
    {"text", 25, HASH_TEXT, NULL, NULL, 0},
    {"varchar", 1043, HASH_TEXT, NULL, fits_length, 0},
    {"bpchar", 1042, HASH_PADDED, NULL, fits_length, 0},
    {"name", 19, HASH_TEXT, NULL, fits_length, LONGEST_NAME},
    {"citext", 0, HASH_CASELESS, NULL, NULL, 0},
    {"uuid", 2950, HASH_UUID, HEX "{8}(-" HEX "{4}){3}-" HEX "{12}", NULL, 0},
    {"bytea", 17, HASH_BYTEA, "\\\\x(" HEX "{2})*|[^\\]*", NULL, 0},
    {"int2", 21, HASH_INTEGER, INTEGER, fits_integer, INT16_MAX},
    {"int4", 23, HASH_INTEGER, INTEGER, fits_integer, INT32_MAX},
    {"int8", 20, HASH_INTEGER, INTEGER, fits_integer, INT64_MAX},
    {"numeric", 1700, HASH_NONE, INTEGER "(\\.[0-9]+)?", fits_numeric, 0},
    {"float4", 700, HASH_NONE, FLOAT, NULL, 0},
    {"float8", 701, HASH_NONE, FLOAT, NULL, 0},
    {"bool", 16, HASH_NONE, "t|f|true|false", NULL, 0},
    {"date", 1082, HASH_NONE, DATE, fits_calendar, 0},
    {"timestamp", 1114, HASH_NONE, DATE "(" TIME ")?", fits_calendar, 0},
    {"timestamptz", 1184, HASH_NONE, DATE "(" TIME "(Z|\\+00)?)?", fits_calendar, 0},
    {"json", 114, HASH_NONE, NULL, fits_json, 0},
    {"jsonb", 3802, HASH_NONE, NULL, fits_json, 0},
    {"inet", 869, HASH_NONE, NULL, fits_address, 0},
};

/* A domain goes by its base type's name. */
static const MaskType *type_of(const Column *column)
{
    const bool built_in = strcmp(column->type_schema, "pg_catalog") == 0;

    for (const MaskType *type = types; type < types + LENGTH(types); type++) {
        if (type->oid == column->type_oid ||
            (built_in == (type->oid != 0) && strcmp(type->name, column->type_name) == 0))
            return type;
    }
    return NULL;
}

static bool has_shape(const char *text, const char *shape)
{
    char *anchored = xsprintf("^(%s)$", shape);
    regex_t compiled;

    if (regcomp(&compiled, anchored, REG_EXTENDED | REG_NOSUB) != 0)
        die(PGS_EXIT_FAILURE, "out of memory");

    const bool matches = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    free(anchored);
    return matches;
}

static bool is_textual(const MaskType *type)
{
    return type->hash == HASH_TEXT || type->hash == HASH_PADDED || type->hash == HASH_CASELESS;
}

static const char *find_fake_fault(Mask mask, bool is_key, const char **hint)
{
    const Fake fake = mask.rule->fake;

    if (fake == FAKE_PATHS)
        return mask.type && mask.type->fits == fits_json ? NULL : "only json and jsonb have paths";
    if (fake == FAKE_DATE_SHIFT)
        return mask.type && mask.type->fits == fits_calendar ? NULL
                                                             : "it is not a date or a timestamp";
    if (!mask.type || !is_textual(mask.type))
        return "its type cannot hold text";

    *hint = "Mask it with \"scramble\", which keeps its length.";
    if (mask.width < fake_least_width(fake, is_key))
        return fake == FAKE_EMAIL ? "it is too short for the 26 characters of an email address"
                                  : "it is too short for the 14 characters that keep it unique";
    return NULL;
}

bool mask_takes_binary(const Rule *rule, const Column *column)
{
    return rule->fake && rule->fake != FAKE_DATE_SHIFT && column->type_oid < FIRST_USER_OID;
}

/* Why the mask will not do, or NULL; and the remedy. */
static const char *find_fault(Mask mask, const Relation *relation, const Column *column,
                              const char **hint)
{
    const RuleAction action = mask.rule->action;
    const MaskType *type = mask.type;
    const bool is_key = column->is_key && relation->identity != IDENTITY_FULL;

    *hint = "Mask it with \"hash\", or give the table another replica identity.";
    if (!rule_keeps_apart(mask.rule) && is_key)
        return "updates and deletes find their rows by it";
    if (action == RULE_OMIT || action == RULE_NULL)
        return NULL;

    *hint = "Take the snapshot with \"pgs run --filter\", or with pgs-snapshot by itself.";
    if (relation->binary && !mask_takes_binary(mask.rule, column))
        return "its values are in binary form";

    *hint = "Choose another mask, or leave the column out.";
    if (mask.rule->fake)
        return find_fake_fault(mask, is_key, hint);
    if (!type || (action == RULE_HASH && type->hash == HASH_NONE))
        return action == RULE_HASH ? "its type cannot hold a hash" : "its type takes no constant";
    if (action == RULE_HASH)
        return column->typmod >= 0 && column->typmod - TYPMOD_OFFSET < HASH_DIGITS
                   ? "it is too short for the 32 characters of a hash"
                   : NULL;

    *hint = "Give a plain value that fits, with dates as 2000-01-31 and times in UTC.";
    if ((type->shape && !has_shape(mask.rule->constant, type->shape)) ||
        (type->fits && !type->fits(mask.rule->constant, type, column->typmod)))
        return "its type cannot hold the constant";
    return NULL;
}

Mask mask_for(const Rule *rule, const Relation *relation, const Column *column)
{
    const MaskType *type = rule ? type_of(column) : NULL;
    const size_t width = column->typmod >= TYPMOD_OFFSET ? (size_t) column->typmod - TYPMOD_OFFSET
                         : type && type->largest == LONGEST_NAME ? LONGEST_NAME
                                                                 : SIZE_MAX;
    const Mask mask = {rule, type, width, relation->binary};
    const char *hint = NULL;
    const char *fault = rule ? find_fault(mask, relation, column, &hint) : NULL;

    if (fault)
        die_hint(PGS_EXIT_USAGE, hint, "cannot %s column \"%s\" of table \"%s.%s\": %s",
                 rule->action == RULE_OMIT ? "leave out" : "mask", column->name, relation->schema,
                 relation->name, fault);
    return mask;
}

/* Values that the type holds equal get one result. */
static void normalize(Buf *value, HashForm form)
{
    while (form == HASH_PADDED && value->len > 0 && value->data[value->len - 1] == ' ')
        value->len--;
    for (size_t i = 0; form == HASH_CASELESS && i < value->len; i++)
        value->data[i] = (uint8_t) tolower(value->data[i]);
}

static void put_hash(Buf *out, HashForm form, Buf *scratch)
{
    if (form == HASH_INTEGER) {
        buf_printf(out, "%" PRId64, keyed_integer(strtoll(buf_str(scratch), NULL, 10)));
        return;
    }

    const KeyedHash hash = keyed_hash(buf_bytes(scratch));
    buf_puts(out, form == HASH_BYTEA ? "\\x" : "");
    for (size_t i = 0; i < KEYED_HASH_SIZE; i++) {
        if (form == HASH_UUID && i >= 4 && i <= 10 && i % 2 == 0)
            buf_put_u8(out, '-');
        buf_put_hex(out, (Bytes){hash.bytes + i, 1});
    }
}

static void put_in_document(Buf *out, const Rule *rule, const Rule *inner, Bytes text,
                            bool is_number)
{
    static Buf scratch;

    if (inner->fake && !is_number) {
        fake_put(out, inner, text, SIZE_MAX, rule->unique >> inner->fake & 1);
        return;
    }
    buf_reset(&scratch, BUFSIZ);
    buf_put(&scratch, text.data, text.len);
    put_hash(out, is_number ? HASH_INTEGER : HASH_TEXT, &scratch);
}

static void put_document(Buf *out, Mask mask, Value value)
{
    /* In binary, jsonb is its text after a version number. */
    const size_t head = mask.binary && mask.type->oid == JSONB_OID && value.len > 0;

    buf_put(out, value.data, head);
    paths_put(out, mask.rule, (Bytes){value.data + head, (size_t) value.len - head},
              put_in_document);
}

void mask_put(Buf *out, Mask mask, Value value)
{
    static Buf scratch;

    if (mask.rule && mask.rule->action == RULE_NULL)
        value.len = VALUE_NULL;
    if (!mask.rule || value.len < 0) {
        value_put(out, value);
        return;
    }

    const size_t length_at = out->len;
    buf_put_u32(out, 0);
    if (mask.rule->action == RULE_CONSTANT) {
        buf_puts(out, mask.rule->constant);
    } else if (mask.rule->fake == FAKE_PATHS) {
        put_document(out, mask, value);
    } else {
        buf_reset(&scratch, BUFSIZ);
        buf_put(&scratch, value.data, (size_t) value.len);
        normalize(&scratch, mask.type->hash);
        if (mask.rule->fake)
            fake_put(out, mask.rule, buf_bytes(&scratch), mask.width, mask.rule->unique);
        else
            put_hash(out, mask.type->hash, &scratch);
    }
    store_u32(out->data + length_at, (uint32_t) (out->len - length_at - 4));
}
