/* The thresholds of advice, and the task that keeps the rankings of waste. */
#pragma once

#include "analysis/advice/limits.h"
#include "server/module.h"

extern const struct module advice_module;

/* They were checked when the server started. */
struct advice_limits site_advice_limits(const struct site *site);
