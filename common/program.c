#include "program.h"

#include <stdlib.h>
#include <string.h>

#include "help.h"
#include "log.h"
#include "mem.h"

const Setting program_universal_settings[] = {SET_CONFIG, SET_LOG_FORMAT, SET_LOG_LEVEL,
                                              SET_LOG_TAG, SET_END};

static bool listed(const Setting *list, Setting setting)
{
    for (; list && *list != SET_END; list++) {
        if (*list == setting)
            return true;
    }
    return false;
}

static const char *help_hint(const Program *program)
{
    return xsprintf("Try \"%s --help\".", program->name);
}

/* Handles the flag at `args`, and returns how many arguments it took. */
static int take_flag(const Program *program, char **args)
{
    const bool is_short = strncmp(args[0], SHORT_FLAG, strlen(SHORT_FLAG)) == 0;
    const size_t len = is_short ? strlen(SHORT_FLAG) : strcspn(args[0], "=");
    char *attached = args[0][len] ? args[0] + len + !is_short : NULL;
    char *flag = xstrndup(args[0], len);
    const Setting setting = is_short         ? SHORT_SETTING
                            : flag[1] == '-' ? setting_named(flag + 2)
                                             : SET_END;
    const SettingInfo *info = setting_info(setting);

    if (!listed(program->settings, setting) && !listed(program_universal_settings, setting))
        die_hint(PGS_EXIT_USAGE, help_hint(program), "unknown option \"%s\"", flag);
    if (setting == SET_FILTER && setting_given(setting))
        die_hint(PGS_EXIT_USAGE, "Put all rules in one file.", "option \"%s\" is given twice",
                 flag);
    free(flag);

    if (info->type == TYPE_SWITCH && !attached) {
        setting_assign(setting, "true", "");
        return 1;
    }

    char *value = attached ? attached : args[1];
    if (!value)
        die_hint(PGS_EXIT_USAGE, help_hint(program), "option \"--%s\" needs a value", info->name);
    setting_assign(setting, value, "on the command line");
    if (info->type == TYPE_SECRET)
        memset(value, 'x', strlen(value));
    return attached ? 1 : 2;
}

void program_configure_log(void)
{
    log_configure((LogLevel) setting_number(SET_LOG_LEVEL), setting_number(SET_LOG_FORMAT) == 1);
    log_set_tag(setting_text(SET_LOG_TAG));
}

Operands program_parse(const Program *program, int argc, char **argv)
{
    Operands operands = {.items = argv + 1}; /* gathered in place, behind the one being read */
    bool flags_ended = false;

    log_set_program(program->name);
    for (int i = 1; i < argc;) {
        if (flags_ended || argv[i][0] != '-' || argv[i][1] == '\0') {
            operands.items[operands.count++] = argv[i++];
        } else if (strcmp(argv[i], "--") == 0) {
            flags_ended = true;
            i++;
        } else {
            help_answer(argv[i], program, NULL);
            i += take_flag(program, argv + i);
            program_configure_log();
        }
    }
    operands.items[operands.count] = NULL;

    const bool has_interval_flag = setting_given(SET_INTERVAL);

    settings_read_environment();
    program_configure_log();
    settings_read_config();
    program_configure_log();

    if (has_interval_flag && !setting_is_on(SET_WATCH))
        die_hint(PGS_EXIT_USAGE, "Add --watch, or leave it out.",
                 "cannot use --interval without --watch");
    if (listed(program->settings, SET_UNTIL) && !program->reads_files &&
        setting_time(SET_UNTIL, &(Timestamp){0}))
        die_hint(PGS_EXIT_USAGE, "Give \"now\" or a position. Only files can be cut at a time.",
                 "invalid value \"%s\" for \"until\"", setting_text(SET_UNTIL));

    /* The operand is not shown: a misplaced connection string could hold a password. */
    if (operands.count > 0 && !program->operands)
        die_hint(PGS_EXIT_USAGE, help_hint(program), "unexpected argument: only options are taken");
    if (operands.count < program->least_operands ||
        (program->most_operands > 0 && operands.count > program->most_operands))
        die_hint(PGS_EXIT_USAGE, help_hint(program), "too %s arguments: expected %s",
                 operands.count < program->least_operands ? "few" : "many", program->operands);
    if (program->check_operands)
        program->check_operands(operands);
    return operands;
}
