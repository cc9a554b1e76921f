#include "format/table/number.h"

#include <string.h>

#include "base/text.h"
#include "format/words.h"

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static int scan_group(const char **at, struct number *number)
{
    int length = 0;
    for (; is_digit(**at) && length < 400; ++*at, length++) {
        if (number->digits < UINT64_C(1000000000000000000))
            number->digits = number->digits * 10 + (uint64_t)(**at - '0');
        else
            number->exponent++;
    }
    return length;
}

/* Passes a mark that a digit follows. Those that can only group thousands all come as ' '. */
static char scan_mark(const char **at)
{
    const char *after = *at + 1;
    char mark = **at;
    if (mark == '\'' || mark == '_') {
        mark = ' ';
    } else if (mark == '\xc2' || mark == '\xe2') {
        if (!(after = text_after(*at, "\u00a0")) && !(after = text_after(*at, "\u202f")) &&
            !(after = text_after(*at, "\u2009")) && !(after = text_after(*at, "\u2019")))
            return 0;
        mark = ' ';
    } else if (mark != '.' && mark != ',' && mark != ' ') {
        return 0;
    }
    if (!is_digit(*after))
        return 0;
    *at = after;
    return mark;
}

static bool scan_exponent(const char **at, struct number *number)
{
    if (**at != 'e' && **at != 'E')
        return false;
    const char *after = *at + 1;
    bool negative = *after == '-';
    after += negative || *after == '+';
    uint64_t power;
    if (!is_digit(*after) || !text_scan_u64(&after, &power) || power > 300)
        return false;
    number->exponent += negative ? -(int)power : (int)power;
    *at = after;
    return true;
}

bool number_scan(const char *text, struct number *number)
{
    *number = (struct number){0};
    const char *after_minus = *text == '\xe2' ? text_after(text, "\u2212") : NULL;
    number->negative = *text == '-' || after_minus;
    text = after_minus ? after_minus : text + (*text == '-' || *text == '+');
    bool leading_zero = *text == '0';
    int first_length = scan_group(&text, number), last_length = 0, marks = 0;
    bool may_group = first_length >= 1 && first_length <= 3 && !leading_zero;
    char first_mark = 0, last_mark = 0;
    for (char mark; (mark = scan_mark(&text)); marks++) {
        if (marks && (last_mark != first_mark || last_length != 3 || !may_group))
            return false;
        if (!marks)
            first_mark = mark;
        last_mark = mark;
        last_length = scan_group(&text, number);
    }
    if (!first_length && !marks)
        return false;
    if (!marks && *text == '.')
        text++;
    bool scientific = scan_exponent(&text, number);
    if (marks && last_mark != ' ' && (marks == 1 || last_mark != first_mark)) {
        number->exponent -= last_length;
        number->mark = last_mark;
        number->doubtful = marks == 1 && may_group && last_length == 3 && !scientific;
    } else if (marks) {
        if (!may_group || last_length != 3 || last_mark != first_mark)
            return false;
        if (last_mark != ' ')
            number->mark = last_mark == '.' ? ',' : '.';
    }
    while (*text == ' ' || (*text == '\xc2' && text[1] == '\xa0'))
        text += *text == ' ' ? 1 : 2;
    number->suffix = text;
    return true;
}

double number_value(const struct number *number)
{
    double power = 1, value = (double)number->digits;
    for (int i = number->exponent < 0 ? -number->exponent : number->exponent; i > 0; i--)
        power *= 10;
    if (number->digits)
        value = number->exponent < 0 ? value / power : value * power;
    return number->negative ? -value : value;
}

bool number_multiply(const struct number *number, int64_t unit, int64_t *product)
{
    int exponent = number->exponent;
    for (; exponent < 0 && unit % 10 == 0; exponent++)
        unit /= 10;
    unsigned __int128 value = (unsigned __int128)number->digits * (uint64_t)unit;
    for (; exponent < 0 && value; exponent++)
        value /= 10;
    for (; exponent > 0 && value <= INT64_MAX; exponent--)
        value *= 10;
    if (value > INT64_MAX)
        return false;
    *product = number->negative ? -(int64_t)value : (int64_t)value;
    return true;
}

bool number_is_missing(const char *text)
{
    /* nvidia-smi puts every excuse in brackets. */
    if (!*text || *text == '[')
        return true;
    struct words words;
    words_split(&words, text);
    return !words.text[0] || words_are(&words, "nan|na n|na|n a|n e|null|none|nil|not supported");
}
