#include "cli/wal2json.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/buf.h"
#include "base/log.h"
#include "base/mem.h"
#include "cli/dialect.h"

static const Wal2json defaults = {
    .version = 1, .transaction = true, .schemas = true, .types = true, .typmod = true};

static const struct {
    const char *name;
    size_t offset; /* of a bool */
    bool needs_notes;
} switches[] = {
    {"include-xids", offsetof(Wal2json, xids), false},
    {"include-timestamp", offsetof(Wal2json, timestamp), false},
    {"include-lsn", offsetof(Wal2json, lsn), false},
    {"include-transaction", offsetof(Wal2json, transaction), false},
    {"include-schemas", offsetof(Wal2json, schemas), false},
    {"include-types", offsetof(Wal2json, types), false},
    {"include-type-oids", offsetof(Wal2json, type_oids), false},
    {"include-typmod", offsetof(Wal2json, typmod), false},
    {"include-domain-data-type", offsetof(Wal2json, domain_data_type), true},
    {"include-column-positions", offsetof(Wal2json, positions), true},
    {"include-not-null", offsetof(Wal2json, not_null), true},
    {"include-default", offsetof(Wal2json, defaults), true},
    {"include-pk", offsetof(Wal2json, pk), true},
    {"numeric-data-types-as-string", offsetof(Wal2json, numbers_as_strings), false},
    {"pretty-print", offsetof(Wal2json, pretty), false},
    {"write-in-chunks", offsetof(Wal2json, chunks), false},
};

static const struct {
    const char *name;
    size_t offset; /* of a NameList */
    bool of_tables;
} lists[] = {
    {"actions", offsetof(Wal2json, actions), false},
    {"add-tables", offsetof(Wal2json, add_tables), true},
    {"filter-tables", offsetof(Wal2json, filter_tables), true},
    {"add-msg-prefixes", offsetof(Wal2json, add_prefixes), false},
    {"filter-msg-prefixes", offsetof(Wal2json, filter_prefixes), false},
};

static void *member_at(Wal2json *options, size_t offset)
{
    return (char *) options + offset;
}

_Noreturn static void die_of_value(const char *name, const char *value, const char *hint)
{
    die_hint(PGS_EXIT_USAGE, hint, "invalid value \"%s\" for option \"%s\"", value ? value : "",
             name);
}

/* As in PostgreSQL, any prefix that is not ambiguous will do. A name alone means true. */
static bool parse_switch(const char *name, const char *value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};

    if (!value)
        return true;
    for (size_t i = 0; i < LENGTH(words); i++) {
        if (*value && strcasecmp(value, "o") != 0 &&
            strncasecmp(value, words[i], strlen(value)) == 0)
            return i % 2;
    }
    die_of_value(name, value, "Give true or false.");
}

static const char *skip_blanks(const char *text)
{
    while (isspace((unsigned char) *text))
        text++;
    return text;
}

/* Reads up to a blank or one of `stops`; a backslash protects the character after it. */
static char *take_name(const char **text, const char *stops, bool star_is_any)
{
    const char *start = *text;
    const char *at = start;
    Buf name = {0};

    for (; *at && !isspace((unsigned char) *at) && !strchr(stops, *at); at++) {
        at += at[0] == '\\' && at[1];
        buf_put_u8(&name, (uint8_t) *at);
    }
    *text = at;
    if (star_is_any && *start == '*' && at == start + 1)
        buf_free(&name);
    else
        buf_str(&name);
    return (char *) name.data;
}

static bool parse_list(const char *text, bool of_tables, NameList *list)
{
    *list = (NameList){.given = true};
    for (text = skip_blanks(text); *text;) {
        ListItem *item = APPEND(list->items, list->count);

        if (of_tables) {
            item->schema = take_name(&text, ".,", true);
            if (*text++ != '.')
                return false;
        }
        item->name = take_name(&text, ",", of_tables);
        text = skip_blanks(text);
        if ((item->name && !*item->name) || (*text && *text != ','))
            return false;
        if (*text && !*(text = skip_blanks(text + 1)))
            return false;
    }
    return true;
}

static bool list_has(const NameList *list, const char *schema, const char *name)
{
    for (size_t i = 0; i < list->count; i++) {
        const ListItem *item = &list->items[i];

        if ((!item->schema || strcmp(item->schema, schema) == 0) &&
            (!item->name || strcmp(item->name, name) == 0))
            return true;
    }
    return false;
}

static void check_actions(const Wal2json *options)
{
    for (size_t i = 0; i < options->actions.count; i++) {
        const char *action = options->actions.items[i].name;

        if (strcmp(action, "insert") != 0 && strcmp(action, "update") != 0 &&
            strcmp(action, "delete") != 0 && strcmp(action, "truncate") != 0)
            die_of_value("actions", action, "Choose among insert, update, delete and truncate.");
    }
}

/* Both options work on an origin's number, and pgoutput gives only its name. */
static bool take_origin_option(const char *name, const char *value)
{
    const bool includes = strcmp(name, "include-origin") == 0;

    if (!includes && strcmp(name, "filter-origins") != 0)
        return false;
    if (includes ? parse_switch(name, value) : value && *value)
        die(PGS_EXIT_USAGE, "cannot use option \"%s\": pgoutput does not send origins' numbers",
            name);
    return true;
}

static void take_option(Wal2json *options, const char *name, const char *value)
{
    for (size_t i = 0; i < LENGTH(switches); i++) {
        if (strcmp(name, switches[i].name) == 0) {
            *(bool *) member_at(options, switches[i].offset) = parse_switch(name, value);
            return;
        }
    }
    for (size_t i = 0; i < LENGTH(lists); i++) {
        if (strcmp(name, lists[i].name) != 0)
            continue;
        if (value && !parse_list(value, lists[i].of_tables, member_at(options, lists[i].offset)))
            die_of_value(name, value,
                         lists[i].of_tables
                             ? "Give a list such as 'shop.*,*.users', with a backslash before any "
                               "blank, comma, period or asterisk in a name."
                             : "Give names between commas.");
        return;
    }

    if (strcmp(name, "format-version") == 0) {
        if (value && strcmp(value, "1") != 0 && strcmp(value, "2") != 0)
            die_of_value(name, value, "Give 1 or 2.");
        options->version = value && *value == '2' ? 2 : 1;
    } else if (!take_origin_option(name, value)) {
        die_hint(PGS_EXIT_USAGE,
                 "docs/json.md lists the options of each --format; wal2json's mix with no others.",
                 "unknown option \"%s\"", name);
    }
}

static void *parse_options(const char *text)
{
    Wal2json *options = xcalloc(1, sizeof *options);
    char *copy = xstrdup(text);

    *options = defaults;
    for (char *rest = copy; rest;) {
        char *value = strsep(&rest, "\n");
        const char *name = strsep(&value, "=");
        take_option(options, name, value);
    }
    free(copy);

    check_actions(options);
    for (size_t i = 0; i < LENGTH(switches); i++) {
        if (switches[i].needs_notes && *(bool *) member_at(options, switches[i].offset))
            options->needs_notes = switches[i].name;
    }
    return options;
}

const Wal2json *wal2json_of(const Settings *settings)
{
    const Wal2json *options = dialect_of(settings).format == FORMAT_WAL2JSON
                                  ? setting_parsed(settings, SET_OPTION, parse_options)
                                  : NULL;

    return options ? options : &defaults;
}

bool wal2json_wants_action(const Wal2json *options, const char *action)
{
    return !options->actions.given || list_has(&options->actions, "", action);
}

/* To wal2json, an empty list of things to add is no restriction. */
static bool passes(const NameList *added, const NameList *filtered, const char *schema,
                   const char *name)
{
    return !list_has(filtered, schema, name) &&
           (added->count == 0 || list_has(added, schema, name));
}

bool wal2json_wants_table(const Wal2json *options, const char *schema, const char *name)
{
    return passes(&options->add_tables, &options->filter_tables, schema, name);
}

bool wal2json_wants_prefix(const Wal2json *options, const char *prefix)
{
    return passes(&options->add_prefixes, &options->filter_prefixes, "", prefix);
}
