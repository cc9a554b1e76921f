#include "format/power_log.h"
