#include "cli/program.h"

#include "base/log.h"

const Setting program_universal_settings[] = {SET_CONFIG, SET_LOG_FORMAT, SET_LOG_LEVEL,
                                              SET_LOG_TAG, SET_END};

void program_configure_log(const Settings *settings)
{
    log_configure((LogLevel) setting_number(settings, SET_LOG_LEVEL),
                  setting_number(settings, SET_LOG_FORMAT) == 1);
    log_set_tag(setting_text(settings, SET_LOG_TAG));
}
