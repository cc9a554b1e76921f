#include "recording/run_info.h"

#include <string.h>

void run_info_add_setting(struct run_info *info, const char *key, const char *value, int origin)
{
    if (info->setting_count == MAX_RECORDED_SETTINGS)
        return;
    struct recorded_setting *setting = &info->settings[info->setting_count++];
    TEXT_COPY(setting->key, key);
    TEXT_COPY(setting->value, value);
    setting->origin = origin;
}

const char *run_info_setting(const struct run_info *info, const char *key)
{
    for (size_t i = 0; i < info->setting_count; i++) {
        if (strcmp(info->settings[i].key, key) == 0)
            return info->settings[i].value;
    }
    return "";
}
