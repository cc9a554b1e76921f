#include "format/sacct/fields.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/timeparse.h"

#define DIGITS "0123456789"
#define LARGEST 9e15
#define NO_VALUE UINT64_C(0xfffffffe) /* Slurm's mark for none; the next number is its infinity */

enum form {
    FORM_WORD,
    FORM_TEXT,
    FORM_PATH,
    FORM_HOSTS,
    FORM_TRES,
    FORM_ID,
    FORM_STATE,
    FORM_EXIT_CODE,
    FORM_COUNT,
    FORM_AMOUNT,
    FORM_TIME,
    FORM_DURATION,
};

static const struct {
    const char *names;
    enum form form;
} fields[FIELD_COUNT] = {
    [FIELD_JOB_ID] = {"JobID", FORM_ID},
    [FIELD_JOB_ID_RAW] = {"JobIDRaw", FORM_ID},
    [FIELD_NAME] = {"JobName Name", FORM_TEXT},
    [FIELD_CLUSTER] = {"Cluster", FORM_WORD},
    [FIELD_USER] = {"User", FORM_WORD},
    [FIELD_GROUP] = {"Group", FORM_WORD},
    [FIELD_ACCOUNT] = {"Account", FORM_WORD},
    [FIELD_PARTITION] = {"Partition", FORM_HOSTS},
    [FIELD_QOS] = {"QOS", FORM_WORD},
    [FIELD_STATE] = {"State", FORM_STATE},
    [FIELD_EXIT_CODE] = {"ExitCode", FORM_EXIT_CODE},
    [FIELD_NODE_LIST] = {"NodeList", FORM_HOSTS},
    [FIELD_FOLDER] = {"WorkDir", FORM_PATH},
    [FIELD_RESTARTS] = {"Restarts", FORM_COUNT},
    [FIELD_UID] = {"UID", FORM_COUNT},
    [FIELD_GID] = {"GID", FORM_COUNT},
    [FIELD_SUBMIT] = {"Submit", FORM_TIME},
    [FIELD_START] = {"Start", FORM_TIME},
    [FIELD_END] = {"End", FORM_TIME},
    [FIELD_ELAPSED] = {"Elapsed", FORM_DURATION},
    [FIELD_ELAPSED_RAW] = {"ElapsedRaw", FORM_COUNT},
    [FIELD_TOTAL_CPU] = {"TotalCPU", FORM_DURATION},
    [FIELD_NODES] = {"NNodes AllocNodes", FORM_AMOUNT},
    [FIELD_CPUS] = {"NCPUS AllocCPUS", FORM_AMOUNT},
    [FIELD_REQ_CPUS] = {"ReqCPUS", FORM_AMOUNT},
    [FIELD_TASKS] = {"NTasks", FORM_AMOUNT},
    [FIELD_REQ_MEM] = {"ReqMem", FORM_AMOUNT},
    [FIELD_MAX_RSS] = {"MaxRSS", FORM_AMOUNT},
    [FIELD_ENERGY] = {"ConsumedEnergy", FORM_AMOUNT},
    [FIELD_ENERGY_RAW] = {"ConsumedEnergyRaw", FORM_AMOUNT},
    [FIELD_ALLOCATED] = {"AllocTRES", FORM_TRES},
    [FIELD_REQUESTED] = {"ReqTRES", FORM_TRES},
    [FIELD_ALLOCATED_GRES] = {"AllocGRES", FORM_HOSTS},
    [FIELD_IN_MAX] = {"TRESUsageInMax", FORM_TRES},
    [FIELD_IN_TOTAL] = {"TRESUsageInTot", FORM_TRES},
    [FIELD_OUT_TOTAL] = {"TRESUsageOutTot", FORM_TRES},
    [FIELD_OTHER_TIME] = {"Eligible", FORM_TIME},
    [FIELD_OTHER_TRES] = {"TRESUsageInAve TRESUsageInMaxNode TRESUsageInMaxTask TRESUsageInMin "
                          "TRESUsageInMinNode TRESUsageInMinTask TRESUsageOutAve TRESUsageOutMax "
                          "TRESUsageOutMaxNode TRESUsageOutMaxTask TRESUsageOutMin "
                          "TRESUsageOutMinNode TRESUsageOutMinTask",
                          FORM_TRES},
    [FIELD_OTHER_TEXT] = {"AdminComment Comment Constraints Container Extra Flags Licenses StdErr "
                          "StdIn StdOut SubmitLine SystemComment WCKey",
                          FORM_TEXT},
    [FIELD_OTHER] = {"", FORM_WORD},
};

static bool is_among(const char *word, size_t length, const char *words)
{
    while (*words) {
        size_t size = strcspn(words, " ");
        if (size == length && strncasecmp(words, word, length) == 0)
            return true;
        words += size + (words[size] == ' ');
    }
    return false;
}

enum sacct_field sacct_field_find(const char *name)
{
    enum sacct_field field = 0;
    while (field < FIELD_OTHER && !is_among(name, strcspn(name, "%"), fields[field].names))
        field++;
    return field;
}

bool sacct_field_stretches(enum sacct_field field)
{
    return fields[field].form > FORM_WORD && fields[field].form <= FORM_TRES;
}

bool sacct_field_is_text(enum sacct_field field)
{
    return fields[field].form < FORM_TRES;
}

static bool is_absent(const char *text)
{
    return !text[0] ||
           (text[0] > '9' && is_among(text, strlen(text), "None Unknown INVALID N/A NA NaN null"));
}

bool sacct_scan_count(const char *text, int64_t *value)
{
    uint64_t number;
    *value = SACCT_UNKNOWN;
    if (!text_to_u64(text, &number))
        return is_absent(text);
    if (number < NO_VALUE)
        *value = (int64_t)number;
    return true;
}

static double scan_decimal(const char **text)
{
    double whole = 0, scale = 1;
    for (; **text >= '0' && **text <= '9'; ++*text)
        whole = whole * 10 + (**text - '0');
    if (**text != '.')
        return whole;
    for (++*text; **text >= '0' && **text <= '9'; ++*text) {
        whole = whole * 10 + (**text - '0');
        scale *= 10;
    }
    return whole / scale;
}

bool sacct_scan_amount(const char *text, double base, double bare, int64_t *value)
{
    static const char prefixes[] = "KMGTPE";
    *value = SACCT_UNKNOWN;
    if (!strspn(text, DIGITS))
        return is_absent(text);
    const char *point = text + strspn(text, DIGITS);
    if (*point == '.' && strlen(point) == 4 && strspn(point + 1, DIGITS) == 3)
        return false; /* not sacct's own; a spreadsheet may have grouped thousands so */
    double number = scan_decimal(&text), scale = bare;
    const char *prefix = *text ? strchr(prefixes, *text) : NULL;
    if (prefix) {
        scale = base;
        for (text++; prefix > prefixes; prefix--)
            scale *= base;
    }
    /* ReqMem may end in c for each CPU or n for each node; a question mark is Slurm's own doubt. */
    if (*text && (!strchr("cn?", *text) || text[1]))
        return false;
    if (*text != '?' && number * scale < LARGEST && number != (double)NO_VALUE)
        *value = (int64_t)(number * scale + 0.5);
    return true;
}

bool sacct_scan_duration(const char *text, int64_t *ms)
{
    *ms = SACCT_UNKNOWN;
    if (is_absent(text))
        return true;
    double days = 0, seconds = 0;
    bool has_days = text[strspn(text, DIGITS)] == '-' && text[0] != '-';
    if (has_days) {
        days = scan_decimal(&text);
        text++;
    }
    int parts = 0;
    do {
        text += parts > 0;
        if (!strspn(text, DIGITS))
            return false;
        double part = scan_decimal(&text);
        if (parts++ && part >= 60)
            return false;
        seconds = seconds * 60 + part;
    } while (*text == ':');
    seconds += days * 86400;
    if (*text || parts > 3 || parts < (has_days ? 3 : 2) || !(seconds < LARGEST / 1000))
        return false;
    *ms = (int64_t)(seconds * 1000 + 0.5);
    return true;
}

int sacct_scan_time(const char *text, int64_t moments_s[2])
{
    static _Thread_local struct zone_cache cache;
    uint64_t seconds;
    moments_s[0] = moments_s[1] = SACCT_UNKNOWN;
    if (is_absent(text))
        return 0;
    if (text_to_u64(text, &seconds)) {
        if (seconds == 0 || seconds == NO_VALUE || seconds == NO_VALUE + 1)
            return 0;
        if (seconds < 100000000 || seconds > NO_VALUE)
            return -1;
        moments_s[0] = moments_s[1] = (int64_t)seconds;
        return 1;
    }
    struct time_fields time;
    if (!time_scan(text, &time) || !time.orders || time.order_open || !time.clock_parts)
        return -1;
    int64_t wall_ns = time_wall_ns(&time, (enum date_order)__builtin_ctz(time.orders));
    int64_t moments_ns[2] = {wall_ns - time.offset_s * NS_PER_S};
    int count = time.has_offset ? 1 : time_from_local(&cache, wall_ns, moments_ns);
    if (!count)
        return -1;
    if (moments_ns[0] < 86400 * NS_PER_S)
        return 0;
    moments_s[0] = moments_ns[0] / NS_PER_S;
    moments_s[1] = moments_ns[count - 1] / NS_PER_S;
    return count;
}

int64_t sacct_tres(const char *list, const char *name, double base, double bare)
{
    size_t length = strlen(name);
    int64_t typed = SACCT_UNKNOWN;
    for (const char *item = list; item; item = strchr(item, ',') ? strchr(item, ',') + 1 : NULL) {
        if (strncmp(item, name, length) != 0 || (item[length] != '=' && item[length] != ':'))
            continue;
        /* AllocGRES has gpu:2 and gpu:a100:2. */
        const char *end = item + strcspn(item, ","), *digits = end;
        while (digits[-1] != '=' && digits[-1] != ':')
            digits--;
        char text[32];
        int64_t value;
        snprintf(text, sizeof text, "%.*s", (int)(end - digits), digits);
        sacct_scan_amount(text, base, bare, &value);
        if (item[length] == '=')
            return value;
        if (value >= 0 && (double)typed < LARGEST)
            typed = (typed < 0 ? 0 : typed) + value;
    }
    return typed;
}

/* 17, 18_0, 22_[0-9%2] or 12+1, and then perhaps a step. */
static bool is_id(const char *text)
{
    size_t length = strspn(text, DIGITS);
    if (!length || length > 20)
        return false;
    text += length;
    if (text_after(text, "_["))
        return !text[2 + strspn(text + 2, DIGITS "-,%:.]+")];
    if ((*text == '_' || *text == '+') && (length = strspn(text + 1, DIGITS)) && length <= 20)
        text += 1 + length;
    return !*text || (*text == '.' && text[1] && !strpbrk(text, " \n"));
}

static bool is_state(const char *text)
{
    size_t length = strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_+");
    return !text[length] || (length && text_after(text + length, " by ") && !strchr(text, '\n'));
}

static bool is_tres(const char *text)
{
    if (is_absent(text))
        return true;
    for (const char *item = text;; item += strcspn(item, ",") + 1) {
        if (item[strcspn(item, ",=")] != '=')
            return false;
        if (!strchr(item, ','))
            return !strpbrk(text, "|;\t\n\037");
    }
}

bool sacct_field_accepts(enum sacct_field field, const char *text)
{
    int64_t values[2];
    switch (fields[field].form) {
    case FORM_WORD:
        return !strchr(text, '\n');
    case FORM_PATH:
        return text[0] == '/' || !strpbrk(text, "|\n");
    case FORM_HOSTS:
        return !strpbrk(text, "|;\t\n\037");
    case FORM_TRES:
        return is_tres(text);
    case FORM_ID:
        return is_id(text);
    case FORM_STATE:
        return is_state(text);
    case FORM_EXIT_CODE:
        return !text[strspn(text, DIGITS ":-")];
    case FORM_COUNT:
        return sacct_scan_count(text, values);
    case FORM_AMOUNT:
        return sacct_scan_amount(text, 1024, 1, values);
    case FORM_TIME:
        return sacct_scan_time(text, values) >= 0;
    case FORM_DURATION:
        return sacct_scan_duration(text, values);
    default:
        return true;
    }
}

bool sacct_field_is_usual(enum sacct_field field, const char *text)
{
    switch (fields[field].form) {
    case FORM_WORD:
        return field == FIELD_OTHER || !strpbrk(text, "=/");
    case FORM_PATH:
        return !text[0] || text[0] == '/';
    case FORM_STATE:
    case FORM_EXIT_CODE:
    case FORM_TIME:
        return text[0];
    default:
        return true;
    }
}
