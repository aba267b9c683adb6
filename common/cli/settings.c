#include "cli/settings.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <strings.h>

#include "base/buf.h"
#include "base/jsonfile.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/units.h"

#define SWITCH_WORDS "false|true|off|on|no|yes|0|1"

enum {
    LARGEST_COUNT = 1000000,
};

/* The most direct first. */
typedef enum {
    FROM_FLAG,
    FROM_VARIABLE,
    FROM_FILE,
} Origin;

struct SettingValue {
    char *text;
    int64_t number;
    Origin origin;
    void *parsed; /* see setting_parsed() */
};

/* SET_END if there is no such setting. An underscore may stand for a hyphen. */
static Setting setting_named(const char *name)
{
    char *wanted = xstrdup(name);
    Setting found = SET_END;

    for (char *c = strchr(wanted, '_'); c; c = strchr(c, '_'))
        *c = '-';
    for (Setting s = SET_END + 1; s < SETTING_COUNT; s++) {
        if (strcmp(setting_info(s)->name, wanted) == 0)
            found = s;
    }
    free(wanted);
    return found;
}

char *setting_variable(Setting setting)
{
    char *variable = xsprintf("PGS_%s", setting_info(setting)->name);

    for (char *c = variable; *c; c++)
        *c = (char) (*c == '-' ? '_' : toupper((unsigned char) *c));
    return variable;
}

bool setting_is_secret(Setting setting)
{
    const SettingType type = setting_info(setting)->type;

    return type == TYPE_SECRET || type == TYPE_SECRET_LIST;
}

static bool is_list(const SettingInfo *info)
{
    return info->type == TYPE_LIST || info->type == TYPE_SECRET_LIST;
}

bool choice_parse(const char *word, const char *choices, int64_t *index)
{
    for (*index = 0; *choices; ++*index) {
        const size_t len = strcspn(choices, "|");
        if (len == strlen(word) && strncasecmp(word, choices, len) == 0)
            return true;
        choices += len + (choices[len] == '|');
    }
    return false;
}

/* Programs that write JSON may spell 4 as 4.0. But "1.000" is a thousand to many people. */
static bool parse_count(const char *text, int64_t least, int64_t *number)
{
    const char *rest = text + strspn(text, "0123456789");

    *number = rest > text && (!*rest || strcmp(rest, ".0") == 0) ? strtoll(text, NULL, 10) : -1;
    return *number >= least && *number <= LARGEST_COUNT;
}

/* Returns NULL for a good --until, or else what was expected, as nearly as the text tells. */
static const char *parse_until(const char *text)
{
    char *zoned = xsprintf("%sZ", text);
    Lsn lsn = LSN_NONE;
    Timestamp time = 0;
    const bool lacks_zone = timestamp_parse(zoned, &time);

    free(zoned);
    if (strcasecmp(text, "now") == 0 || (lsn_parse(text, &lsn) && lsn != LSN_NONE) ||
        timestamp_parse(text, &time))
        return NULL;
    if (lacks_zone)
        return "a time with its zone: add Z for UTC, or an offset such as +01:00";
    if (strchr(text, ':') || strchr(text, '-'))
        return "a time with its zone, such as 2026-03-04 17:06:07+01: a day that exists, the year "
               "first, "
               "a 24-hour clock, and Z or an offset";
    return "\"now\" or a position such as 16/B374D848; or, for files, a time with its zone such as "
           "2026-03-04T05:06:07Z";
}

/* Returns NULL if the text suits the setting, or else what was expected. */
static const char *parse_value(const SettingInfo *info, const char *text, int64_t *number)
{
    const size_t len = strlen(text);
    const bool numeric = info->type == TYPE_COUNT || info->type == TYPE_LIMIT ||
                         info->type == TYPE_SIZE || info->type == TYPE_DURATION;
    Lsn lsn = LSN_NONE;

    *number = 0;
    if (numeric && strchr(text, ','))
        return "the number without a comma: a point marks a fraction, and nothing marks thousands";
    switch (info->type) {
    case TYPE_TEXT:
    case TYPE_SECRET:
    case TYPE_LIST:
    case TYPE_SECRET_LIST:
        return len > 0 ? NULL : "some text";
    case TYPE_TEXT_OR_SWITCH:
        *number = choice_parse(text, SWITCH_WORDS, number) ? *number % 2 : 0;
        return len > 0 ? NULL : "some text";
    case TYPE_SWITCH:
        if (!choice_parse(text, SWITCH_WORDS, number))
            return "true or false";
        *number %= 2;
        return NULL;
    case TYPE_COUNT:
        return parse_count(text, 1, number) ? NULL : "a whole number from 1 to 1000000";
    case TYPE_LIMIT:
        return parse_count(text, 0, number) ? NULL : "a whole number from 0 to 1000000";
    case TYPE_SIZE:
        return size_parse(text, number) && *number > 0 ? NULL : "a size such as 64kB or 4MB";
    case TYPE_DURATION:
        return duration_parse(text, number) && *number > 0 ? NULL : "a time such as 30s or 2min";
    case TYPE_CHOICE:
        return choice_parse(text, info->argument, number) ? NULL : info->argument;
    case TYPE_LSN:
        return lsn_parse(text, &lsn) ? NULL : "a position such as 16/B374D848";
    case TYPE_UNTIL:
        return parse_until(text);
    case TYPE_SLOT_NAME:
        return len > 0 && len <= LONGEST_SLOT_NAME &&
                       strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_") == len
                   ? NULL
                   : "up to 63 lowercase letters, digits and underscores";
    }
    return NULL;
}

/*
 * A copy without the blanks around it. Where they could matter, it loses only the carriage return
 * that a file of variables from Windows leaves.
 */
static char *trimmed(const char *text, SettingType type)
{
    size_t len = strlen(text);

    if (type == TYPE_TEXT || type == TYPE_SECRET || type == TYPE_SECRET_LIST)
        return xstrndup(text, len - (len > 0 && text[len - 1] == '\r'));
    for (; len > 0 && isspace((unsigned char) *text); len--)
        text++;
    while (len > 0 && isspace((unsigned char) text[len - 1]))
        len--;
    return xstrndup(text, len);
}

static void forget(Settings *settings, Setting setting)
{
    if (settings->given[setting])
        free(settings->given[setting]->text);
    free(settings->given[setting]);
    settings->given[setting] = NULL;
}

Settings settings_copy(const Settings *settings)
{
    Settings copy = {.of_twin = settings->of_twin};

    for (Setting s = SET_END + 1; s < SETTING_COUNT; s++) {
        if (!settings->given[s])
            continue;
        copy.given[s] = xcalloc(1, sizeof(SettingValue));
        *copy.given[s] = *settings->given[s];
        copy.given[s]->text = xstrdup(settings->given[s]->text);
    }
    return copy;
}

void settings_free(Settings *settings)
{
    for (Setting s = SET_END + 1; s < SETTING_COUNT; s++)
        forget(settings, s);
}

static SettingValue *value_new(const SettingInfo *info, const char *text, const char *origin)
{
    SettingValue *value = xcalloc(1, sizeof *value);

    value->text = trimmed(text, info->type);

    const char *expected = parse_value(info, value->text, &value->number);
    if (expected)
        die_hint(PGS_EXIT_USAGE, xsprintf("Give %s.", expected),
                 "invalid value \"%s\" for \"%s\" %s", value->text, info->name, origin);
    return value;
}

void setting_assign(Settings *settings, Setting setting, const char *text, const char *origin)
{
    const SettingInfo *info = setting_info(setting);
    const SettingValue *earlier = settings->given[setting];
    SettingValue *value = value_new(info, text, origin);

    if (earlier && is_list(info)) {
        char *item = value->text;

        value->text = xsprintf("%s\n%s", earlier->text, item);
        free(item);
    }
    forget(settings, setting);
    settings->given[setting] = value;
}

void setting_put(Settings *settings, Setting setting, const char *text)
{
    SettingValue *value =
        text ? value_new(setting_info(setting), text, "in the job's state") : NULL;

    forget(settings, setting);
    settings->given[setting] = value;
}

void setting_put_default(Settings *settings, Setting setting, const char *text)
{
    if (!setting_given(settings, setting))
        setting_put(settings, setting, text);
}

static void assign_json(Settings *settings, Setting setting, const json_t *value,
                        const char *origin)
{
    const SettingInfo *info = setting_info(setting);

    if (json_is_string(value)) {
        setting_assign(settings, setting, json_string_value(value), origin);
    } else if (!setting_is_secret(setting) && (json_is_number(value) || json_is_boolean(value))) {
        char *text = json_dumps(value, JSON_ENCODE_ANY);
        setting_assign(settings, setting, text, origin);
        free(text);
    } else {
        die_hint(PGS_EXIT_USAGE, "Give it as a string.", "invalid value for \"%s\" %s", info->name,
                 origin);
    }
}

static void read_job_file(Settings *settings, const char *path, bool overrides)
{
    json_t *root = jsonfile_read_object(path, "job file");
    char *origin = xsprintf("in job file \"%s\"", path);
    const char *key = NULL;
    json_t *value = NULL;
    bool seen[SETTING_COUNT] = {false};

    json_object_foreach(root, key, value)
    {
        const Setting setting = setting_named(key);

        if (setting == SET_END || setting == SET_CONFIG)
            die_hint(PGS_EXIT_USAGE, "Keys are the names of flags, without the leading dashes.",
                     "unknown setting \"%s\" %s", key, origin);
        if (seen[setting])
            die_hint(PGS_EXIT_USAGE, "Remove one of them.", "setting \"%s\" is given twice %s",
                     setting_info(setting)->name, origin);
        seen[setting] = true;
        if ((setting_given(settings, setting) && !overrides) || json_is_null(value))
            continue;

        forget(settings, setting);
        if (is_list(setting_info(setting)) && json_array_size(value) > 0) {
            for (size_t i = 0; i < json_array_size(value); i++)
                assign_json(settings, setting, json_array_get(value, i), origin);
        } else {
            assign_json(settings, setting, value, origin);
        }
        settings->given[setting]->origin = overrides ? FROM_FLAG : FROM_FILE;
    }
    free(origin);
    json_decref(root);
}

void settings_read_environment(Settings *settings)
{
    for (Setting s = SET_END + 1; s < SETTING_COUNT; s++) {
        char *variable = setting_variable(s);
        char *origin = xsprintf("in %s", variable);
        const char *text = getenv(variable);

        if (text && *text && !setting_given(settings, s)) {
            setting_assign(settings, s, text, origin);
            settings->given[s]->origin = FROM_VARIABLE;
        }
        free(origin);
        free(variable);
    }
}

void settings_read_config(Settings *settings)
{
    if (setting_given(settings, SET_CONFIG))
        read_job_file(settings, setting_text(settings, SET_CONFIG), false);
    forget(settings, SET_CONFIG); /* it may have been a pipe, so no child is to read it again */
}

void settings_adopt(Settings *settings, const char *job_file)
{
    read_job_file(settings, job_file, true);
}

char *setting_in_job_file(Setting setting, const char *job_file)
{
    json_t *root = jsonfile_read_object(job_file, "job file");
    const char *text = json_string_value(json_object_get(root, setting_info(setting)->name));
    char *found = text ? xstrdup(text) : NULL;

    json_decref(root);
    return found;
}

void settings_export(const Settings *settings)
{
    for (Setting s = SET_END + 1; s < SETTING_COUNT; s++) {
        char *variable = setting_variable(s);

        if (settings->given[s])
            setenv(variable, settings->given[s]->text, 1);
        else
            unsetenv(variable);
        free(variable);
    }
}

void settings_keep_one(Settings *settings, const Setting *list)
{
    Setting kept = SET_END;

    for (const Setting *s = list; *s != SET_END; s++) {
        if (setting_given(settings, *s) &&
            (kept == SET_END || settings->given[*s]->origin < settings->given[kept]->origin))
            kept = *s;
    }
    for (const Setting *s = list; *s != SET_END; s++) {
        if (*s != kept)
            forget(settings, *s);
    }
}

bool setting_given(const Settings *settings, Setting setting)
{
    return settings->given[setting] != NULL;
}

const char *setting_text(const Settings *settings, Setting setting)
{
    return settings->given[setting] ? settings->given[setting]->text
                                    : setting_info(setting)->fallback;
}

const char *setting_required(const Settings *settings, Setting setting)
{
    const char *name = setting_info(setting)->name;
    const char *text = setting_text(settings, setting);

    if (!text)
        die_hint(PGS_EXIT_USAGE,
                 xsprintf("Give --%s, set %s, or put \"%s\" in the job file.", name,
                          setting_variable(setting), name),
                 "missing setting \"%s\"", name);
    return text;
}

Setting settings_find_one(const Settings *settings, const Setting *list)
{
    Setting found = SET_END;

    for (; *list != SET_END; list++) {
        if (setting_given(settings, *list) && found != SET_END)
            die_hint(PGS_EXIT_USAGE, "Leave out one of them.", "cannot use --%s together with --%s",
                     setting_info(found)->name, setting_info(*list)->name);
        found = setting_given(settings, *list) ? *list : found;
    }
    return found;
}

Setting settings_find_recipient(const Settings *settings)
{
    return settings_find_one(settings, (const Setting[]){RECIPIENT_SETTINGS, SET_END});
}

bool setting_is_on(const Settings *settings, Setting setting)
{
    return setting_number(settings, setting) != 0;
}

int64_t setting_number(const Settings *settings, Setting setting)
{
    const SettingInfo *info = setting_info(setting);
    int64_t number = 0;

    if (settings->given[setting])
        return settings->given[setting]->number;
    if (info->fallback)
        parse_value(info, info->fallback, &number);
    return number;
}

Lsn setting_lsn(const Settings *settings, Setting setting)
{
    const char *text = setting_text(settings, setting);
    Lsn lsn = LSN_NONE;

    return text && lsn_parse(text, &lsn) ? lsn : LSN_NONE;
}

bool setting_time(const Settings *settings, Setting setting, Timestamp *when)
{
    const char *text = setting_text(settings, setting);
    return text && timestamp_parse(text, when);
}

const void *setting_parsed(const Settings *settings, Setting setting,
                           void *(*parse)(const char *text))
{
    SettingValue *value = settings->given[setting];

    if (value && !value->parsed)
        value->parsed = parse(value->text);
    return value ? value->parsed : NULL;
}
