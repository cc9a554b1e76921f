#include "burn.h"

__attribute__((visibility("default"))) void plugin_entry(double seconds);

static APART void plugin_secret(double seconds)
{
    burn(seconds, 0);
}

void plugin_entry(double seconds)
{
    plugin_secret(seconds);
}
