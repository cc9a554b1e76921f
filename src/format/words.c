#include "format/words.h"

#include <string.h>

#include "base/text.h"

enum char_kind {
    BREAK,
    LOWER,
    UPPER,
    DIGIT,
    SIGN
};

static enum char_kind classify(char c)
{
    if (c >= 'A' && c <= 'Z')
        return UPPER;
    if ((c >= 'a' && c <= 'z') || (unsigned char)c >= 0x80)
        return LOWER;
    return c >= '0' && c <= '9' ? DIGIT : c == '%' ? SIGN : BREAK;
}

/* The kind of the next character, which *c stands for, and the text after it. */
static enum char_kind next_character(const char **text, char *c)
{
    *c = **text;
    const char *after = NULL;
    if ((unsigned char)*c < 0x80) {
        ++*text;
        return classify(*c);
    }
    if ((after = text_after(*text, "\u00b5")) || (after = text_after(*text, "\u03bc")))
        *c = 'u';
    else if ((after = text_after(*text, "\u00a0")) || (after = text_after(*text, "\u00b0")) ||
             (after = text_after(*text, "\u200b")) || (after = text_after(*text, "\u2013")) ||
             (after = text_after(*text, "\u2014")) || (after = text_after(*text, "\uff08")) ||
             (after = text_after(*text, "\uff09")))
        *c = ' ';
    *text = after ? after : *text + 1;
    return classify(*c);
}

/* These run into the next word unmarked: gpuutil, POWERMW. */
static bool is_stem(const char *word, size_t length)
{
    return (length == 3 && (!memcmp(word, "cpu", 3) || !memcmp(word, "gpu", 3))) ||
           (length == 4 && !memcmp(word, "dram", 4)) || (length == 5 && !memcmp(word, "power", 5));
}

void words_append(struct words *words, const char *text)
{
    size_t used = strlen(words->text), start = used;
    enum char_kind last = BREAK;
    while (*text && used + 2 < sizeof words->text) {
        char c;
        enum char_kind kind = next_character(&text, &c);
        /* A capital starts a word, but not in mW or kWh. */
        bool joins = kind == last || (kind == LOWER && last == UPPER) ||
                     (kind == UPPER && last == LOWER && used - start == 1);
        last = kind;
        if (kind == BREAK)
            continue;
        if (used && (!joins || is_stem(words->text + start, used - start))) {
            words->text[used++] = ' ';
            start = used;
        }
        words->text[used++] = (char)(kind == UPPER ? c | 0x20 : c);
    }
    words->text[used] = '\0';
}

void words_split(struct words *words, const char *text)
{
    words->text[0] = '\0';
    words_append(words, text);
}

bool words_next(const char **cursor, struct words *word)
{
    size_t length = strcspn(*cursor, " ");
    memcpy(word->text, *cursor, length);
    word->text[length] = '\0';
    *cursor += length + ((*cursor)[length] == ' ');
    return length > 0;
}

static bool matches(const char *text, const char *choices, bool whole)
{
    while (*choices) {
        size_t length = strcspn(choices, "|");
        if (strncmp(text, choices, length) == 0 &&
            (!text[length] || (!whole && text[length] == ' ')))
            return true;
        choices += length + (choices[length] == '|');
    }
    return false;
}

bool words_are(const struct words *words, const char *choices)
{
    return matches(words->text, choices, true);
}

bool words_begin(const struct words *words, const char *choices)
{
    return matches(words->text, choices, false);
}

bool words_have(const struct words *words, const char *choices)
{
    for (const char *at = words->text; *at; at += strcspn(at, " ")) {
        at += *at == ' ';
        if (matches(at, choices, false))
            return true;
    }
    return false;
}

int words_mean_time(const struct words *words)
{
    if (words_have(words, "cpu|gpu|dram|user|zone|delta|interval|w|watts"))
        return 0;
    if (words_have(words,
                   "time|timestamp|timestamps|datetime|date|unixtime|walltime|localtime|"
                   "elapsed|zeit|uhrzeit|zeitstempel|datum|heure|horodatage|fecha|hora|mtu") ||
        words_begin(words, "t|ts"))
        return 2;
    return words_begin(words, "seconds|second|secs|sec|milliseconds|ms|minutes|hours|epoch|unix|"
                              "utc|uptime|runtime|when|day") ||
           words_are(words, "from|valid from");
}
