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

enum {
    LONGEST_SLOT_NAME = 63,
    LARGEST_COUNT = 1000000,
};

/* The most direct first. */
typedef enum {
    FROM_FLAG,
    FROM_VARIABLE,
    FROM_FILE,
} Origin;

static struct {
    char *text;
    int64_t number;
    Origin origin;
} values[SETTING_COUNT];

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

/* Finds `word` among "one|two|three". */
static bool parse_choice(const char *word, const char *choices, int64_t *index)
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
static bool parse_count(const char *text, int64_t *number)
{
    const char *rest = text + strspn(text, "0123456789");

    *number = !*rest || strcmp(rest, ".0") == 0 ? strtoll(text, NULL, 10) : 0;
    return *number > 0 && *number <= LARGEST_COUNT;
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
    const bool numeric =
        info->type == TYPE_COUNT || info->type == TYPE_SIZE || info->type == TYPE_DURATION;
    Lsn lsn = LSN_NONE;

    *number = 0;
    if (numeric && strchr(text, ','))
        return "the number without a comma: a point marks a fraction, and nothing marks thousands";
    switch (info->type) {
    case TYPE_TEXT:
    case TYPE_SECRET:
    case TYPE_LIST:
        return len > 0 ? NULL : "some text";
    case TYPE_SWITCH:
        if (!parse_choice(text, "false|true|off|on|no|yes|0|1", number))
            return "true or false";
        *number %= 2;
        return NULL;
    case TYPE_COUNT:
        return parse_count(text, number) ? NULL : "a whole number from 1 to 1000000";
    case TYPE_SIZE:
        return size_parse(text, number) && *number > 0 ? NULL : "a size such as 64kB or 4MB";
    case TYPE_DURATION:
        return duration_parse(text, number) && *number > 0 ? NULL : "a time such as 30s or 2min";
    case TYPE_CHOICE:
        return parse_choice(text, info->argument, number) ? NULL : info->argument;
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

    if (type == TYPE_TEXT || type == TYPE_SECRET)
        return xstrndup(text, len - (len > 0 && text[len - 1] == '\r'));
    for (; len > 0 && isspace((unsigned char) *text); len--)
        text++;
    while (len > 0 && isspace((unsigned char) text[len - 1]))
        len--;
    return xstrndup(text, len);
}

void setting_assign(Setting setting, const char *text, const char *origin)
{
    const SettingInfo *info = setting_info(setting);
    char *value = trimmed(text, info->type);
    char *earlier = values[setting].text;
    const char *expected = parse_value(info, value, &values[setting].number);

    if (expected)
        die_hint(PGS_EXIT_USAGE, xsprintf("Give %s.", expected),
                 "invalid value \"%s\" for \"%s\" %s", value, info->name, origin);

    values[setting].text =
        earlier && info->type == TYPE_LIST ? xsprintf("%s\n%s", earlier, value) : xstrdup(value);
    free(earlier);
    free(value);
}

void setting_forget(Setting setting)
{
    free(values[setting].text);
    values[setting].text = NULL;
    values[setting].number = 0;
}

static void assign_json(Setting setting, const json_t *value, const char *origin)
{
    const SettingInfo *info = setting_info(setting);

    if (json_is_string(value)) {
        setting_assign(setting, json_string_value(value), origin);
    } else if (info->type != TYPE_SECRET && (json_is_number(value) || json_is_boolean(value))) {
        char *text = json_dumps(value, JSON_ENCODE_ANY);
        setting_assign(setting, text, origin);
        free(text);
    } else {
        die_hint(PGS_EXIT_USAGE, "Give it as a string.", "invalid value for \"%s\" %s", info->name,
                 origin);
    }
}

static void read_job_file(const char *path, bool overrides)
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
        if ((setting_given(setting) && !overrides) || json_is_null(value))
            continue;

        setting_forget(setting);
        if (setting_info(setting)->type == TYPE_LIST && json_array_size(value) > 0) {
            for (size_t i = 0; i < json_array_size(value); i++)
                assign_json(setting, json_array_get(value, i), origin);
        } else {
            assign_json(setting, value, origin);
        }
        values[setting].origin = overrides ? FROM_FLAG : FROM_FILE;
    }
    free(origin);
    json_decref(root);
}

void settings_read_environment(void)
{
    for (Setting s = SET_END + 1; s < SETTING_COUNT; s++) {
        char *variable = setting_variable(s);
        char *origin = xsprintf("in %s", variable);
        const char *text = getenv(variable);

        if (text && *text && !setting_given(s)) {
            setting_assign(s, text, origin);
            values[s].origin = FROM_VARIABLE;
        }
        free(origin);
        free(variable);
    }
}

void settings_read_config(void)
{
    if (setting_given(SET_CONFIG))
        read_job_file(setting_text(SET_CONFIG), false);
}

void settings_adopt(const char *job_file)
{
    read_job_file(job_file, true);
}

char *setting_in_job_file(Setting setting, const char *job_file)
{
    json_t *root = jsonfile_read_object(job_file, "job file");
    const char *text = json_string_value(json_object_get(root, setting_info(setting)->name));
    char *found = text ? xstrdup(text) : NULL;

    json_decref(root);
    return found;
}

void setting_export_as(Setting setting, const char *text)
{
    char *variable = setting_variable(setting);

    if (text)
        setenv(variable, text, 1);
    else
        unsetenv(variable);
    free(variable);
}

void settings_export(void)
{
    /* The job file has been read, and may have been a pipe. */
    for (Setting s = SET_END + 1; s < SETTING_COUNT; s++)
        setting_export_as(s, s != SET_CONFIG ? values[s].text : NULL);
}

void settings_keep_one(const Setting *list)
{
    Setting kept = SET_END;

    for (const Setting *s = list; *s != SET_END; s++) {
        if (setting_given(*s) && (kept == SET_END || values[*s].origin < values[kept].origin))
            kept = *s;
    }
    for (const Setting *s = list; *s != SET_END; s++) {
        if (*s != kept)
            setting_forget(*s);
    }
}

void settings_forget(void)
{
    for (Setting s = SET_END + 1; s < SETTING_COUNT; s++)
        setting_forget(s);
    settings_export();
}

bool setting_given(Setting setting)
{
    return values[setting].text != NULL;
}

const char *setting_text(Setting setting)
{
    return values[setting].text ? values[setting].text : setting_info(setting)->fallback;
}

const char *setting_required(Setting setting)
{
    const char *name = setting_info(setting)->name;
    const char *text = setting_text(setting);

    if (!text)
        die_hint(PGS_EXIT_USAGE,
                 xsprintf("Give --%s, set %s, or put \"%s\" in the job file.", name,
                          setting_variable(setting), name),
                 "missing setting \"%s\"", name);
    return text;
}

void settings_exclude(Setting one, Setting other)
{
    if (setting_given(one) && setting_given(other))
        die_hint(PGS_EXIT_USAGE, "Leave out one of them.", "cannot use --%s together with --%s",
                 setting_info(one)->name, setting_info(other)->name);
}

bool setting_is_on(Setting setting)
{
    return setting_number(setting) != 0;
}

int64_t setting_number(Setting setting)
{
    const SettingInfo *info = setting_info(setting);
    int64_t number = values[setting].number;

    if (!values[setting].text && info->fallback)
        parse_value(info, info->fallback, &number);
    return number;
}

Lsn setting_lsn(Setting setting)
{
    const char *text = setting_text(setting);
    Lsn lsn = LSN_NONE;

    return text && lsn_parse(text, &lsn) ? lsn : LSN_NONE;
}

bool setting_time(Setting setting, Timestamp *when)
{
    const char *text = setting_text(setting);
    return text && timestamp_parse(text, when);
}
