/* Reads a usual message without building a tree of it, which would be half of what it costs. */
#pragma once

#include "ledger/message.h"

/*
 * Gives just what ledger_read would. False, with nothing to clear, for all that is wrong or
 * unusual, such as an escape or a key that it does not know, and always in a build without yajl:
 * ledger_read then has the last word. A zero byte follows the text.
 */
bool quick_read(const char *text, size_t length, struct ledger_message *message);
