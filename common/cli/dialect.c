#include "cli/dialect.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/mem.h"

#define DEFAULT_PLACEHOLDER "__debezium_unavailable_value"

typedef struct {
    const char *name;
    const char *value; /* "true" for a name alone */
} Option;

static bool is_named(Option option, const char *name)
{
    return strcmp(option.name, name) == 0;
}

_Noreturn static void refuse_value(Option option, const char *expected)
{
    die_hint(PGS_EXIT_USAGE, xsprintf("Give %s.", expected),
             "invalid value \"%s\" for option \"%s\"", option.value, option.name);
}

static int64_t choose(Option option, const char *choices)
{
    int64_t index = 0;

    if (!choice_parse(option.value, choices, &index))
        refuse_value(option, choices);
    return index;
}

static void take_skipped(Dialect *dialect, Option option)
{
    const char *letters = is_named((Option){.name = option.value}, "none") ? "" : option.value;
    char *end = dialect->skipped;

    if (letters[strspn(letters, "cudt, ")] != '\0')
        refuse_value(option, "none, or some of c, u, d and t between commas");
    for (const char *op = "cudt"; *op; op++) {
        if (strchr(letters, *op))
            *end++ = *op;
    }
    *end = '\0';
}

static void take_placeholder(Dialect *dialect, Option option)
{
    if (!*option.value || strlen(option.value) >= sizeof dialect->placeholder)
        refuse_value(option, "1 to 255 bytes of text");
    (void) snprintf(dialect->placeholder, sizeof dialect->placeholder, "%s", option.value);
}

static bool take_debezium_option(Dialect *dialect, Option option)
{
    if (is_named(option, "schemas.enable"))
        dialect->key_schemas = dialect->value_schemas = choose(option, "false|true");
    else if (is_named(option, "key.converter.schemas.enable"))
        dialect->key_schemas = choose(option, "false|true");
    else if (is_named(option, "value.converter.schemas.enable"))
        dialect->value_schemas = choose(option, "false|true");
    else if (is_named(option, "decimal.handling.mode"))
        dialect->decimals = (DecimalMode) choose(option, "precise|double|string");
    else if (is_named(option, "time.precision.mode"))
        dialect->times = (TimeMode) choose(option, "adaptive|adaptive_time_microseconds|connect|"
                                                   "isostring|microseconds|nanoseconds");
    else if (is_named(option, "binary.handling.mode"))
        dialect->binary = (BinaryMode) choose(option, "bytes|base64|base64-url-safe|hex");
    else if (is_named(option, "interval.handling.mode"))
        dialect->interval_strings = choose(option, "numeric|string");
    else if (is_named(option, "hstore.handling.mode"))
        dialect->hstore_maps = choose(option, "json|map");
    else if (is_named(option, "unavailable.value.placeholder"))
        take_placeholder(dialect, option);
    else if (is_named(option, "skipped.operations"))
        take_skipped(dialect, option);
    else
        return false;
    return true;
}

static bool take_option(Dialect *dialect, Option option)
{
    if (is_named(option, "partitions"))
        dialect->by_root = choose(option, "own|root");
    else if (is_named(option, "tombstones.on.delete"))
        dialect->tombstones = choose(option, "false|true");
    else if (dialect->format == FORMAT_FLAT && is_named(option, "arrays"))
        dialect->json_arrays = choose(option, "text|json");
    else
        return dialect->format == FORMAT_DEBEZIUM && take_debezium_option(dialect, option);
    return true;
}

/* Unless a format is named, an option that the flat one lacks is taken for wal2json's. */
Dialect dialect_of(const Settings *settings)
{
    Dialect dialect = {.format = (Format) setting_number(settings, SET_FORMAT),
                       .tombstones = true,
                       .placeholder = DEFAULT_PLACEHOLDER};
    const char *options = setting_text(settings, SET_OPTION);
    char *copy = options ? xstrdup(options) : NULL;

    for (char *rest = copy; rest && dialect.format != FORMAT_WAL2JSON;) {
        char *value = strsep(&rest, "\n");
        const char *name = strsep(&value, "=");

        if (take_option(&dialect, (Option){name, value ? value : "true"}))
            continue;
        if (setting_given(settings, SET_FORMAT))
            die_hint(PGS_EXIT_USAGE, "docs/json.md lists the options of each format.",
                     "format \"%s\" has no option \"%s\"", setting_text(settings, SET_FORMAT),
                     name);
        dialect.format = FORMAT_WAL2JSON;
    }
    free(copy);
    return dialect;
}

bool dialect_is_keyed(const Settings *settings)
{
    const bool keyed = setting_is_on(settings, SET_KEYED) ||
                       setting_is_on(settings, SET_RECEIPTS) ||
                       setting_given(settings, SET_KAFKA) || setting_given(settings, SET_WEBHOOK);

    if (keyed && dialect_of(settings).format == FORMAT_WAL2JSON)
        die_hint(
            PGS_EXIT_USAGE, "Use the flat format or --format debezium.",
            "cannot use wal2json's formats for Kafka, a webhook or --keyed: they have no keys");
    return keyed;
}

const char *dialect_topic_prefix(const Settings *settings)
{
    return setting_text(settings,
                        setting_given(settings, SET_TOPIC_PREFIX) ? SET_TOPIC_PREFIX : SET_JOB);
}
