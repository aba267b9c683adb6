#include "cli/flags.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/mem.h"
#include "cli/help.h"

/* What getopt_long() returns, when it is told to keep the order and to print nothing. */
#define SHORT_OPTIONS "-:o:"
enum {
    FOUND_OPERAND = 1,
    FOUND_NO_VALUE = ':',
    FOUND_SHORT = 'o',
    FOUND_SETTING = 256, /* plus the setting */
};

static bool listed(const Setting *list, Setting setting)
{
    for (; list && *list != SET_END; list++) {
        if (*list == setting)
            return true;
    }
    return false;
}

static void list_options(const Program *program, struct option *options)
{
    for (Setting s = SET_END + 1; s < SETTING_COUNT; s++) {
        const SettingInfo *info = program_setting_info(program, s);
        const int has_arg = info->type == TYPE_SWITCH ? optional_argument : required_argument;

        if (listed(program->settings, s) || listed(program_universal_settings, s))
            *options++ = (struct option){info->name, has_arg, NULL, FOUND_SETTING + (int) s};
    }
}

/* An underscore may stand for a hyphen in an option's name. */
static void respell(char *word)
{
    for (char *c = word; strncmp(word, "--", 2) == 0 && *c && *c != '='; c++) {
        if (*c == '_')
            *c = '-';
    }
}

/* SET_END for an unknown option. So it is for an abbreviation, which could be a typo. */
static Setting setting_found(const Program *program, int found, const char *flag)
{
    if (found == FOUND_SHORT && listed(program->settings, SHORT_SETTING))
        return SHORT_SETTING;
    if (found < FOUND_SETTING)
        return SET_END;

    const Setting setting = (Setting) (found - FOUND_SETTING);
    return strcmp(flag + 2, setting_info(setting)->name) == 0 ? setting : SET_END;
}

static void take_flag(Settings *settings, const Program *program, int found, const char *word)
{
    const bool is_short = strncmp(word, SHORT_FLAG, strlen(SHORT_FLAG)) == 0;
    char *flag = xstrndup(word, is_short ? strlen(SHORT_FLAG) : strcspn(word, "="));
    const Setting setting = setting_found(program, found == FOUND_NO_VALUE ? optopt : found, flag);
    const SettingInfo *info = setting_info(setting);

    if (setting == SET_END)
        die_hint(PGS_EXIT_USAGE, help_hint(program), "unknown option \"%s\"", flag);
    if (setting == SET_FILTER && setting_given(settings, setting))
        die_hint(PGS_EXIT_USAGE, "Put all rules in one file.", "option \"%s\" is given twice",
                 flag);
    if (found == FOUND_NO_VALUE)
        die_hint(PGS_EXIT_USAGE, help_hint(program), "option \"--%s\" needs a value", info->name);
    free(flag);

    setting_assign(settings, setting, optarg ? optarg : "true", "on the command line");
    if (optarg && setting_is_secret(setting))
        memset(optarg, 'x', strlen(optarg));
}

static Operands read_arguments(Settings *settings, const Program *program, int argc, char **argv)
{
    Operands operands = {.items = argv + 1}; /* gathered in place, behind the one being read */
    struct option options[SETTING_COUNT] = {0};

    list_options(program, options);
    while (optind < argc) {
        char *word = argv[optind];

        help_answer(word, program, NULL);
        respell(word);

        const int found = getopt_long(argc, argv, SHORT_OPTIONS, options, NULL);
        if (found == -1)
            break;
        if (found == FOUND_OPERAND)
            operands.items[operands.count++] = word;
        else
            take_flag(settings, program, found, word);
        program_configure_log(settings);
    }
    while (optind < argc)
        operands.items[operands.count++] = argv[optind++];
    operands.items[operands.count] = NULL;
    return operands;
}

/* Flags that mean nothing without one of some settings, however that is given. */
static const struct {
    Setting flag;
    const Setting *needs;
} dependents[] = {
    {SET_INTERVAL, SETTINGS(SET_WATCH)},
    {SET_MAX_PAUSE, SETTINGS(SET_PAUSE)},
    {SET_KAFKA_OPTION, SETTINGS(SET_KAFKA)},
    {SET_WEBHOOK_CA, SETTINGS(SET_WEBHOOK)},
    {SET_DEAD_LETTER, SETTINGS(RECIPIENT_SETTINGS)},
    {SET_TOPIC_PREFIX, SETTINGS(SET_KAFKA, SET_WEBHOOK, SET_KEYED, SET_RECEIPTS, SET_FORMAT)},
};

/* Beside a flag of the first list, one of the second means nothing. */
static const struct {
    const Setting *flags;
    const Setting *idle;
} clashes[] = {
    {SETTINGS(SET_ARCHIVE, SET_OUTPUT, RECIPIENT_SETTINGS),
     SETTINGS(SINK_SETTINGS, SET_REVERSE, SET_WITH_REVERSE, SET_SHARD, SET_ROLES, SET_JOBS,
              SET_HOSTS)},
    {SETTINGS(SET_CLONE), SETTINGS(SET_OUTPUT, RECIPIENT_SETTINGS, SET_REVERSE, SET_WITH_REVERSE,
                                   SET_SHARD, SET_DDL, SET_KEYLESS, SET_FAILOVER)},
    {SETTINGS(SET_SUGGEST_FILTER), SETTINGS(SET_FILTER)},
};

static bool is_in_force(const Settings *settings, Setting setting)
{
    return setting_info(setting)->type == TYPE_SWITCH ? setting_is_on(settings, setting)
                                                      : setting_given(settings, setting);
}

/* The first of the list that is, other than `except`; or SET_END. */
static Setting find_in_force(const Settings *settings, const Setting *list, Setting except)
{
    while (*list != SET_END && (*list == except || !is_in_force(settings, *list)))
        list++;
    return *list;
}

/* Variables and job files serve several commands, so only flags must all be of use. */
static void refuse_idle_flags(const Settings *flags, const Settings *settings)
{
    for (size_t i = 0; i < LENGTH(dependents); i++) {
        const char *needed = setting_info(dependents[i].needs[0])->name;
        const char *others = dependents[i].needs[1] != SET_END ? " or the like" : "";

        if (is_in_force(flags, dependents[i].flag) &&
            find_in_force(settings, dependents[i].needs, SET_END) == SET_END)
            die_hint(PGS_EXIT_USAGE, xsprintf("Add --%s, or leave it out.", needed),
                     "cannot use --%s without --%s%s", setting_info(dependents[i].flag)->name,
                     needed, others);
    }
    for (size_t i = 0; i < LENGTH(clashes); i++) {
        const Setting flag = find_in_force(flags, clashes[i].flags, SET_END);
        const Setting idle = find_in_force(flags, clashes[i].idle, flag);

        if (flag != SET_END && idle != SET_END)
            die_hint(PGS_EXIT_USAGE, "Leave out one of them.", "cannot use --%s together with --%s",
                     setting_info(flag)->name, setting_info(idle)->name);
    }
}

Operands flags_parse(Settings *settings, const Program *program, int argc, char **argv)
{
    self_set_name(program->name);

    const Operands operands = read_arguments(settings, program, argc, argv);
    Settings flags = settings_copy(settings);

    settings_read_environment(settings);
    program_configure_log(settings);
    settings_read_config(settings);
    program_configure_log(settings);

    refuse_idle_flags(&flags, settings);
    settings_free(&flags);
    if (listed(program->settings, SET_UNTIL) && !program->reads_files &&
        setting_time(settings, SET_UNTIL, &(Timestamp){0}))
        die_hint(PGS_EXIT_USAGE, "Give \"now\" or a position. Only files can be cut at a time.",
                 "invalid value \"%s\" for \"until\"", setting_text(settings, SET_UNTIL));

    /* The operand is not shown: a misplaced connection string could hold a password. */
    if (operands.count > 0 && !program->operands)
        die_hint(PGS_EXIT_USAGE, help_hint(program), "unexpected argument: only options are taken");
    if (operands.count < program->least_operands ||
        (program->most_operands > 0 && operands.count > program->most_operands))
        die_hint(PGS_EXIT_USAGE, help_hint(program), "too %s arguments: expected %s",
                 operands.count < program->least_operands ? "few" : "many", program->operands);

    /* Job files have yet to say which jobs are meant. */
    if (operands.count == 0 || !strstr(program->operands, "JOBFILE"))
        settings_heed_reverse(settings);
    if (program->check_operands)
        program->check_operands(settings, operands);
    return operands;
}
