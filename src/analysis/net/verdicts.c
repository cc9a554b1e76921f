#include "analysis/net/verdicts.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"

#define FULL_LINK_PCT 70
#define BUSY_LINK_PCT 30
#define SMALL_PACKET_BYTES 256
#define SOME_PAUSE_PCT 0.5
#define MUCH_PAUSE_PCT 5
#define SOME_WAIT_TICKS 1
#define SOME_BLOCKED_CYCLES 2
#define MUCH_BLOCKED_CYCLES 5
#define SOME_UNEXPECTED_PCT 10
#define MUCH_UNEXPECTED_PCT 50
#define MUCH_LOSS 1e-3 /* of the packets */
#define MANY_CORRECTED_PCT 1
#define UNEVEN 1.5
/* Fewer events, packets or bytes than these decide nothing. */
#define FEW_EVENTS 100
#define FEW_PACKETS 1000
#define FEW_BYTES 1e6
/* In a long run, an idle node's chatter reaches any count. */
#define CHATTER_PACKETS_PER_S 100
#define CHATTER_DROPS_PER_S 10

const char *const net_level_names[NET_PROBLEM + 1] = {"ok", "note", "problem"};

static const char *scaled(char *text, double value, const char *const *units)
{
    for (; value >= 999.5 && units[1]; units++)
        value /= 1000;
    snprintf(text, UNITS_TEXT, "%.*f%s",
             value >= 99.95 || value == 0 ? 0
             : value >= 9.995             ? 1
                                          : 2,
             value, *units);
    return text;
}

const char *net_quantity(char text[UNITS_TEXT], double value, enum net_unit unit)
{
    static const char *const rates[] = {" B/s", " kB/s", " MB/s", " GB/s", " TB/s", " PB/s", NULL};
    if (!isfinite(value))
        snprintf(text, UNITS_TEXT, "-");
    else if (unit == NET_BYTES)
        units_bytes(text, value);
    else if (unit == NET_BYTES_PER_S)
        scaled(text, value, rates);
    else if (unit == NET_COUNT)
        snprintf(text, UNITS_TEXT, "%.0f", value);
    else if (unit == NET_RATIO)
        scaled(text, value, (const char *const[]){"", NULL});
    else if (value > 0 && value < 0.05)
        snprintf(text, UNITS_TEXT, "<0.1%%");
    else
        units_percent(text, value);
    return text;
}

/* The buffer lasts as long as the block that this stands in. */
#define SHOWN(value, unit) net_quantity((char[UNITS_TEXT]){0}, value, unit)
#define FIGURE(measure) SHOWN(view->values[measure], net_measures[measure].unit)

const char *net_flow(char text[NET_FLOW_TEXT], const struct net_view *view,
                     enum net_measure measure)
{
    if (isnan(view->values[measure]))
        snprintf(text, NET_FLOW_TEXT, "an unknown amount");
    else
        snprintf(text, NET_FLOW_TEXT, "%s%s", view->at_least[measure] ? "at least " : "",
                 FIGURE(measure));
    return text;
}

PRINTF_LIKE(3, 4)
static void say(struct net_verdict *verdict, enum net_level level, const char *format, ...)
{
    size_t used = strlen(verdict->text);
    if (used && used + 1 < sizeof verdict->text)
        verdict->text[used++] = ' ';
    va_list args;
    va_start(args, format);
    vsnprintf(verdict->text + used, sizeof verdict->text - used, format, args);
    va_end(args);
    verdict->level = level > verdict->level ? level : verdict->level;
}

static enum net_level level_of(double value, double some, double much)
{
    return value >= much ? NET_PROBLEM : value >= some ? NET_NOTE : NET_OK;
}

static const char *where(const struct net_view *view, enum net_measure measure)
{
    return view->highest[measure] ? view->highest[measure]->label : "";
}

static void judge_bandwidth(const struct net_view *view, struct net_verdict *verdict)
{
    const double *values = view->values;
    if (isnan(values[NET_TX_BYTES]) && isnan(values[NET_RX_BYTES]))
        return;
    bool timed = view->seconds > 0;
    char sent[NET_FLOW_TEXT], received[NET_FLOW_TEXT];
    net_flow(sent, view, timed ? NET_TX_RATE : NET_TX_BYTES);
    sent[0] = (char)toupper(sent[0]);
    say(verdict, NET_OK, "%s sent and %s received, %s.", sent,
        net_flow(received, view, timed ? NET_RX_RATE : NET_RX_BYTES),
        timed ? "on average" : "in a time that is not known");
    if (!timed)
        return;
    double share = values[NET_LINK_SHARE];
    if (isnan(share)) {
        say(verdict, NET_OK, "The link's speed is not known.");
        return;
    }
    const struct nic_result *nic = view->highest[NET_LINK_SHARE]->nic;
    say(verdict, share >= FULL_LINK_PCT ? NET_NOTE : NET_OK, "%s%s used %s of %s %g Gb/s: %s.",
        where(view, NET_LINK_SHARE), view->count > 1 ? ", the fullest link," : "",
        FIGURE(NET_LINK_SHARE), nic->link.bits_per_s ? "its" : "a nominal",
        nic_bits_per_s(nic) / 1e9,
        share >= FULL_LINK_PCT   ? "the link is the limit"
        : share >= BUSY_LINK_PCT ? "bursts may have filled it"
                                 : "room to spare, unless it came in bursts");
}

static void judge_sizes(const struct net_view *view, struct net_verdict *verdict)
{
    double size = view->values[NET_TX_PACKET_SIZE];
    if (isnan(size) && isnan(view->values[NET_RX_PACKET_SIZE]))
        return;
    say(verdict, NET_OK, "The mean packet was %s out and %s in.", FIGURE(NET_TX_PACKET_SIZE),
        FIGURE(NET_RX_PACKET_SIZE));
    figure_raise(&size, view->values[NET_RX_PACKET_SIZE]);
    const struct net_member *busiest = view->highest[NET_TX_PACKETS];
    double packets = busiest ? nic_measure(busiest->nic, NET_TX_PACKETS) : 0;
    if (busiest && size < SMALL_PACKET_BYTES && packets >= FEW_PACKETS &&
        !(packets < CHATTER_PACKETS_PER_S * busiest->nic->seconds))
        say(verdict, NET_NOTE,
            "With packets so small, latency counts for more than bandwidth; fewer and larger "
            "messages would help.");
}

static void judge_pause(const struct net_view *view, enum direction direction,
                        struct net_verdict *verdict)
{
    enum net_measure measure = direction == SENT ? NET_TX_PAUSED : NET_RX_PAUSED;
    const char *action = direction == SENT ? "Sending" : "Receiving";
    double share = view->values[measure];
    if (share == 0)
        say(verdict, NET_OK, "%s was never paused, in any traffic class.", action);
    if (!(share > 0))
        return;
    int worst = 0;
    while (worst + 1 < TRAFFIC_CLASSES &&
           !(nic_paused(view->highest[measure]->nic, direction, worst) >= share))
        worst++;
    enum net_level level = level_of(share, SOME_PAUSE_PCT, MUCH_PAUSE_PCT);
    say(verdict, level, "%s was paused for %s of the time on %s, in traffic class %d%s.", action,
        FIGURE(measure), where(view, measure), worst,
        !level              ? ", which is harmless"
        : direction == SENT ? ": the network could not take the data as fast as it came. Many "
                              "senders to one receiver do that, and so can other jobs' traffic"
                            : ": this node could not take the data as fast as it came");
}

static void judge_congestion(const struct net_view *view, struct net_verdict *verdict)
{
    judge_pause(view, SENT, verdict);
    double ticks = view->values[NET_TX_WAIT];
    if (ticks == 0)
        say(verdict, NET_OK, "No port had to wait for credit to send.");
    else if (ticks > 0)
        say(verdict, ticks >= SOME_WAIT_TICKS ? NET_NOTE : NET_OK,
            "%s waited %s ticks a packet for credit to send%s.", where(view, NET_TX_WAIT),
            FIGURE(NET_TX_WAIT),
            ticks >= SOME_WAIT_TICKS ? ": the fabric or a receiver held it back"
                                     : ", which is harmless");
}

static void judge_host(const struct net_view *view, struct net_verdict *verdict)
{
    judge_pause(view, RECEIVED, verdict);
    const double *values = view->values;
    enum net_measure measure =
        values[NET_READS_BLOCKED] > values[NET_WRITES_BLOCKED] || isnan(values[NET_WRITES_BLOCKED])
            ? NET_READS_BLOCKED
            : NET_WRITES_BLOCKED;
    if (values[measure] == 0)
        say(verdict, NET_OK, "The host never held up a transfer.");
    if (!(values[measure] > 0))
        return;
    const struct nic_result *nic = view->highest[measure]->nic;
    bool enough = nic_amount(nic, net_measures[measure].per) >= FEW_PACKETS;
    /* A cycle is about a nanosecond. */
    bool brief =
        nic_amount(nic, net_measures[measure].metric) * 1e-7 < SOME_PAUSE_PCT * nic->seconds;
    enum net_level level = enough ? level_of(values[measure], SOME_BLOCKED_CYCLES,
                                             brief ? INFINITY : MUCH_BLOCKED_CYCLES)
                                  : NET_OK;
    say(verdict, level, "%s waited %s cycles for each %s the host%s.", where(view, measure),
        FIGURE(measure), measure == NET_READS_BLOCKED ? "read from" : "write to",
        level && brief ? ", though for little of the time"
        : level        ? ": PCIe or memory is slow to follow; check that ranks use the nearest NIC"
        : enough       ? ", which is harmless"
                       : ", but there were few");
}

static void judge_unexpected(const struct net_view *view, struct net_verdict *verdict)
{
    double share = view->values[NET_UNEXPECTED];
    double count = net_view_amount(view, METRIC_UNEXPECTED_MESSAGES);
    if (count == 0)
        say(verdict, NET_OK, "No message came before its receive was posted.");
    if (!(share > 0))
        return;
    enum net_level level =
        count < FEW_EVENTS ? NET_OK : level_of(share, SOME_UNEXPECTED_PCT, MUCH_UNEXPECTED_PCT);
    say(verdict, level, "%s of messages (%.0f) came before their receive was posted%s.",
        FIGURE(NET_UNEXPECTED), count,
        level ? ". Each costs a copy: post receives earlier, or even out the ranks' work"
              : ", which is harmless");
}

/* "Retries: 12, most on cxi3." False if there were none, or it is not known. */
static bool tell_count(const struct net_view *view, enum net_measure measure, const char *what,
                       enum net_level level, struct net_verdict *verdict)
{
    double count = view->values[measure];
    if (!(count > 0))
        return false;
    bool alone = nic_measure(view->highest[measure]->nic, measure) == count;
    say(verdict, level, "%s%.0f %s%s%s on %s.", view->at_least[measure] ? "At least " : "", count,
        what, count == 1 ? "" : "s", alone ? "" : ", most", where(view, measure));
    return true;
}

static bool loses_much(const struct nic_result *nic, enum net_measure measure)
{
    double count = nic_measure(nic, measure);
    /* Linux counts as dropped the switch's own frames, which nothing on the node listens for. */
    if (nic->link.family == NIC_ETHERNET && count < CHATTER_DROPS_PER_S * nic->seconds)
        return false;
    double packets = nic_amount(nic, METRIC_TX_PACKETS) + nic_amount(nic, METRIC_RX_PACKETS);
    return count >= FEW_EVENTS && !(count < MUCH_LOSS * packets);
}

/* The NIC that loses the largest part need not be the one that loses most. */
static bool tell_losses(const struct net_view *view, enum net_measure measure, const char *what,
                        struct net_verdict *verdict)
{
    const struct net_member *worst = view->highest[measure];
    if (!tell_count(view, measure, what, NET_NOTE, verdict))
        return false;
    if (loses_much(worst->nic, measure)) {
        verdict->level = NET_PROBLEM;
        return true;
    }
    for (worst = view->members; worst < view->members + view->count; worst++) {
        if (loses_much(worst->nic, measure)) {
            say(verdict, NET_PROBLEM, "%s had %.0f, in less traffic.", worst->label,
                nic_measure(worst->nic, measure));
            break;
        }
    }
    return true;
}

static void judge_retries(const struct net_view *view, struct net_verdict *verdict)
{
    bool any = tell_losses(view, NET_RETRIES, "retransmission", verdict);
    any |= tell_losses(view, NET_REFUSALS, "refusal", verdict);
    if (any)
        say(verdict, NET_NOTE, "%s",
            verdict->level == NET_PROBLEM
                ? "That is many: packets are being lost, or a receiver is swamped by many senders."
                : "So few cost little.");
    else if (view->values[NET_RETRIES] == 0)
        say(verdict, NET_OK, "No packet had to be sent again.");
}

static void judge_timeouts(const struct net_view *view, struct net_verdict *verdict)
{
    if (tell_count(view, NET_TIMEOUTS, "time-out", NET_PROBLEM, verdict))
        say(verdict, NET_PROBLEM, "Each one stalls a message: packets or a peer went missing.");
    else if (view->values[NET_TIMEOUTS] == 0)
        say(verdict, NET_OK, "Every request was answered in time.");
}

static void judge_drops(const struct net_view *view, struct net_verdict *verdict)
{
    if (tell_losses(view, NET_DROPS, "dropped packet", verdict))
        say(verdict, NET_NOTE, "%s",
            verdict->level == NET_PROBLEM ? "That is many: a queue overflowed, or a link was down."
                                          : "So few cost little.");
    else if (view->values[NET_DROPS] == 0)
        say(verdict, NET_OK, "No packet was dropped.");
}

static void judge_link(const struct net_view *view, struct net_verdict *verdict)
{
    bool broken = tell_count(view, NET_LINK_ERRORS, "link error", NET_PROBLEM, verdict);
    broken |= tell_count(view, NET_LINK_DOWNS, "interruption", NET_PROBLEM, verdict);
    bool replayed = tell_count(view, NET_LINK_REPLAYS, "replay", NET_NOTE, verdict);
    double corrected = view->values[NET_CORRECTED];
    if (broken)
        say(verdict, NET_PROBLEM, "A cable or port may be faulty: tell the site's staff.");
    else if (replayed)
        say(verdict, NET_NOTE, "The link mended that itself, at a small cost in latency.");
    else if (view->values[NET_LINK_ERRORS] == 0)
        say(verdict, NET_OK, "No data was damaged on the wire.");
    if (corrected >= MANY_CORRECTED_PCT)
        say(verdict, NET_NOTE, "Error correction mended %s of the codewords on %s: a noisy link.",
            FIGURE(NET_CORRECTED), where(view, NET_CORRECTED));
}

static void judge_balance(const struct net_view *view, struct net_verdict *verdict)
{
    if (isnan(view->values[NET_IMBALANCE]))
        return;
    const struct nic_result *nic = view->highest[NET_IMBALANCE]->nic;
    bool uneven = view->values[NET_IMBALANCE] >= UNEVEN;
    bool slight = nic_amount(nic, METRIC_TX_BYTES) + nic_amount(nic, METRIC_RX_BYTES) < FEW_BYTES;
    enum net_level level = !uneven || slight                                   ? NET_OK
                           : nic_measure(nic, NET_LINK_SHARE) >= BUSY_LINK_PCT ? NET_PROBLEM
                                                                               : NET_NOTE;
    say(verdict, level, "%s carried %s times the mean NIC's traffic%s.", where(view, NET_IMBALANCE),
        FIGURE(NET_IMBALANCE),
        level    ? ": the load is uneven; check how ranks are bound to NICs"
        : uneven ? ", but there was little"
                 : ": the load is even");
}

size_t net_verdicts(const struct net_view *view, struct net_verdict verdicts[NET_MOST_VERDICTS])
{
    static const struct {
        const char *key, *topic;
        void (*judge)(const struct net_view *view, struct net_verdict *verdict);
    } topics[] = {
        {"bandwidth", "Bandwidth", judge_bandwidth},
        {"packet_sizes", "Packet sizes", judge_sizes},
        {"congestion", "Congestion", judge_congestion},
        {"back_pressure", "Host back-pressure", judge_host},
        {"unexpected_messages", "Unexpected messages", judge_unexpected},
        {"retries", "Retries", judge_retries},
        {"timeouts", "Time-outs", judge_timeouts},
        {"drops", "Drops", judge_drops},
        {"link_errors", "Link errors", judge_link},
        {"imbalance", "Imbalance", judge_balance},
    };
    size_t count = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(topics); i++) {
        verdicts[count] = (struct net_verdict){topics[i].key, topics[i].topic};
        topics[i].judge(view, &verdicts[count]);
        count += verdicts[count].text[0] != '\0';
    }
    return count;
}
