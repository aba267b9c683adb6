#include "cli/program.h"

#include "base/log.h"

const Setting program_universal_settings[] = {SET_CONFIG, SET_LOG_FORMAT, SET_LOG_LEVEL,
                                              SET_LOG_TAG, SET_END};

const SettingInfo *program_setting_info(const Program *program, Setting setting)
{
    static const SettingInfo resume = {"resume", TYPE_SWITCH, NULL, NULL,
                                       "pass over what the target has already"};

    return setting == SET_RESUME && program->reads_files ? &resume : setting_info(setting);
}

void program_configure_log(const Settings *settings)
{
    log_configure((LogLevel) setting_number(settings, SET_LOG_LEVEL),
                  setting_number(settings, SET_LOG_FORMAT) == 1);
    log_set_tag(setting_text(settings, SET_LOG_TAG));
}
