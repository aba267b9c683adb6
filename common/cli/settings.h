/*
 * The settings that every program shares. Each comes from a flag, else from PGS_<NAME>, else
 * from the JSON job file, else from its default. A bad one exits with PGS_EXIT_USAGE.
 *
 * Settings are a value. main() gets one from its command line and lends it to what it calls; a
 * connection or a store goes on referring to the one that it was opened with. Only the owner
 * changes it. Whoever needs other settings, as for another job or direction, changes a copy.
 */
#ifndef PGS_CLI_SETTINGS_H
#define PGS_CLI_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"
#include "base/lsn.h"

typedef enum {
    SET_END, /* ends a list of settings */
    SET_SOURCE,
    SET_TARGET,
    SET_JOB,
    SET_PUBLICATION,
    SET_TABLES,
    SET_UNTIL,
    SET_DDL,
    SET_KEYLESS,
    SET_ROLES,
    SET_ON_CONFLICT,
    SET_SHARD,
    SET_CHANGE,
    SET_TEE,
    SET_FILTER,
    SET_STRICT,
    SET_FILTERED,
    SET_SUGGEST_FILTER,
    SET_CLONE,
    SET_ARCHIVE,
    SET_SEGMENT_SIZE,
    SET_FOLLOW,
    SET_RESUME,
    SET_FROM,
    SET_SHOW,
    SET_JOBS,
    SET_SPLIT_SIZE,
    SET_REPLACE,
    SET_FAILOVER,
    SET_PG_DUMP,
    SET_BATCH_SIZE,
    SET_READERS,
    SET_READ_AHEAD,
    SET_CHUNK_SIZE,
    SET_WALSENDER_ONLY,
    SET_COMMITTED_ONLY,
    SET_EARLY,
    SET_TIMEOUT,
    SET_ENCODING,
    SET_FEEDBACK,
    SET_START,
    SET_YES,
    SET_WARN_RETAINED,
    SET_JSON,
    SET_PROMETHEUS,
    SET_WATCH,
    SET_INTERVAL,
    SET_MAX_LAG,
    SET_MAX_KEYS,
    SET_FENCE,
    SET_ACCEPT_SCHEMA,
    SET_REOPEN,
    SET_QUIET_TIME,
    SET_WITH_REVERSE,
    SET_REVERSE,
    SET_REVERSED,
    SET_PAUSE,
    SET_SWITCH,
    SET_MAX_PAUSE,
    SET_WORK,
    SET_READING,
    SET_BESIDE,
    SET_PART,
    SET_EXPORTED,
    SET_SLOT_COPY,
    SET_OPTION,
    SET_WITH_SNAPSHOT,
    SET_OUTPUT,
    SET_EXEC,
    SET_KAFKA,
    SET_KAFKA_OPTION,
    SET_WEBHOOK,
    SET_WEBHOOK_CA,
    SET_DEAD_LETTER,
    SET_FORMAT,
    SET_KEYED,
    SET_TOPIC_PREFIX,
    SET_RECEIPTS,
    SET_TIME_ZONE,
    SET_HOSTS,
    SET_TURN,
    SET_TAKE_OVER,
    SET_CONFIG,
    SET_LOG_FORMAT,
    SET_LOG_LEVEL,
    SET_LOG_TAG,
    SETTING_COUNT,
} Setting;

typedef enum {
    TYPE_TEXT,
    TYPE_SECRET, /* text that may hold a password, and is never shown */
    TYPE_LIST,   /* may be repeated; the items are joined by newlines */
    TYPE_SECRET_LIST,
    TYPE_SWITCH,
    TYPE_TEXT_OR_SWITCH, /* see program_setting_info() */
    TYPE_COUNT,
    TYPE_LIMIT, /* a count that may be 0 */
    TYPE_SIZE,
    TYPE_DURATION,
    TYPE_CHOICE, /* one of the words in `argument`, between bars */
    TYPE_LSN,
    TYPE_UNTIL,
    TYPE_SLOT_NAME,
} SettingType;

typedef struct {
    const char *name;
    SettingType type;
    const char *argument; /* as shown by --help; NULL for a switch */
    const char *fallback; /* the default, or NULL */
    const char *help;
} SettingInfo;

enum {
    LONGEST_SLOT_NAME = 63
};

const SettingInfo *setting_info(Setting setting);

/* Those that name a sink which keeps no position of its own, and those that name any sink. */
#define RECIPIENT_SETTINGS SET_EXEC, SET_KAFKA, SET_WEBHOOK
#define SINK_SETTINGS SET_TARGET, SET_ARCHIVE, SET_OUTPUT, RECIPIENT_SETTINGS

/* Finds `word` among "one|two|three", in any case. */
bool choice_parse(const char *word, const char *choices, int64_t *index);

bool setting_is_secret(Setting setting);

typedef struct SettingValue SettingValue;

/* Zeroed, it has only the defaults. */
typedef struct {
    SettingValue *given[SETTING_COUNT];
    bool of_twin; /* turned round within a command, whose user calls their source the target */
} Settings;

Settings settings_copy(const Settings *settings);

/* Leaves it with only the defaults. */
void settings_free(Settings *settings);

/* Checks and stores a value, or adds it to a list. `origin` tells the user where it came from. */
void setting_assign(Settings *settings, Setting setting, const char *text, const char *origin);

/* For a value that is not the user's. It replaces any other; NULL leaves none. */
void setting_put(Settings *settings, Setting setting, const char *text);

/* The same, unless the setting is given already. */
void setting_put_default(Settings *settings, Setting setting, const char *text);

/* Each fills in whatever is not set yet. The second uses up the config setting. */
void settings_read_environment(Settings *settings);
void settings_read_config(Settings *settings);

/* For one of several jobs: what its file says replaces the settings that they have in common. */
void settings_adopt(Settings *settings, const char *job_file);

/*
 * Makes them those of the job's twin, which runs the other way; twice leads back. False, with
 * nothing changed, if the job's name is too long to have one.
 */
bool settings_turn_round(Settings *settings);

/* Does that if the reverse setting is on, and uses it up. Exits if there can be no such job. */
void settings_heed_reverse(Settings *settings);

/* Exits in the same way, and changes nothing. */
void settings_require_reversible(const Settings *settings);

/* What a job file has for a text setting, newly allocated; NULL if nothing. */
char *setting_in_job_file(Setting setting, const char *job_file);

/* Has the environment hold these settings and no others, for child processes. */
void settings_export(const Settings *settings);

/* Of a list that ends with SET_END, keeps only the first of those given the most directly. */
void settings_keep_one(Settings *settings, const Setting *list);

/* "PGS_BATCH_SIZE", newly allocated. */
char *setting_variable(Setting setting);

bool setting_given(const Settings *settings, Setting setting);

/* NULL if the setting is neither given nor has a default. */
const char *setting_text(const Settings *settings, Setting setting);

/* As setting_text(), but exits rather than return NULL. */
const char *setting_required(const Settings *settings, Setting setting);

/* Of a list that ends with SET_END, the one that is given, or SET_END. Exits if several are. */
Setting settings_find_one(const Settings *settings, const Setting *list);

/* The same for RECIPIENT_SETTINGS. */
Setting settings_find_recipient(const Settings *settings);

bool setting_is_on(const Settings *settings, Setting setting);

/* A count, bytes, milliseconds, or the index of a choice; 0 if there is no value. */
int64_t setting_number(const Settings *settings, Setting setting);

/* LSN_NONE unless the value is a position. */
Lsn setting_lsn(const Settings *settings, Setting setting);

/* False unless the value is a time. */
bool setting_time(const Settings *settings, Setting setting, Timestamp *when);

/*
 * What `parse` makes of the text, or NULL if the setting is not given. It is called once for each
 * value, when that is first asked for, and its result lasts as long as the program.
 */
const void *setting_parsed(const Settings *settings, Setting setting,
                           void *(*parse)(const char *text));

#endif
