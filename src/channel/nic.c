#include "channel/nic.h"

#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"

#define CASSINI_RANGE (UINT64_C(1) << 56)
/* Nothing in a Cassini counts faster than its bytes, at 400 Gb/s. This is twice that. */
#define CASSINI_MOST_PER_S 1e11
#define INFINIBAND_WORD_BYTES 4

const char *const nic_family_names[NIC_FAMILIES] = {"ethernet", "cassini", "infiniband", "roce"};

enum nic_family nic_family_find(const char *name)
{
    enum nic_family family = NIC_FAMILIES - 1;
    while (family != NIC_ETHERNET && strcmp(name, nic_family_names[family]) != 0)
        family--;
    return family;
}

int nic_order(const struct nic_link *a, const char *a_name, const struct nic_link *b,
              const char *b_name)
{
    int order = (a->family == NIC_ETHERNET) - (b->family == NIC_ETHERNET);
    return order ? order : strverscmp(a_name, b_name);
}

int nic_compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* Names, parted by spaces. "name#4" stands for name0 to name3. */
static const char *const cassini_terms[METRIC_UNKNOWN] = {
    [METRIC_TX_BYTES] = "hni_sts_tx_ok_octets",
    [METRIC_RX_BYTES] = "hni_sts_rx_ok_octets",
    [METRIC_TX_PACKETS] = "hni_pkts_sent_by_tc_#8",
    [METRIC_RX_PACKETS] = "hni_pkts_recv_by_tc_#8",
    [METRIC_RETRIES] = "pct_retry_srb_requests",
    [METRIC_TIMEOUTS] = "pct_spt_timeouts pct_sct_timeouts",
    [METRIC_REFUSALS] = "pct_no_tct_nacks pct_no_trs_nacks pct_no_mst_nacks pct_trs_rsp_nack_drops",
    [METRIC_DROPS] = "hni_discard_cntr_#8",
    [METRIC_LINK_ERRORS] = "hni_pcs_uncorrected_cw",
    [METRIC_LINK_REPLAYS] = "hni_llr_tx_replay_event hni_llr_rx_replay_event",
    [METRIC_GOOD_CODEWORDS] = "hni_pcs_good_cw",
    [METRIC_CORRECTED_CODEWORDS] = "hni_pcs_corrected_cw",
    [METRIC_HOST_WRITES] = "parbs_tarb_pi_posted_pkts",
    [METRIC_HOST_WRITES_BLOCKED] = "parbs_tarb_pi_posted_blocked_cnt",
    [METRIC_HOST_READS] = "parbs_tarb_pi_non_posted_pkts",
    [METRIC_HOST_READS_BLOCKED] = "parbs_tarb_pi_non_posted_blocked_cnt",
    [METRIC_EXPECTED_MESSAGES] = "lpe_net_match_priority_#4",
    [METRIC_UNEXPECTED_MESSAGES] = "lpe_net_match_overflow_#4",
};

/* Those of hw_counters are as Mellanox's driver names them. */
static const char *const rdma_terms[METRIC_UNKNOWN] = {
    [METRIC_TX_BYTES] = "port_xmit_data",
    [METRIC_RX_BYTES] = "port_rcv_data",
    [METRIC_TX_PACKETS] = "port_xmit_packets",
    [METRIC_RX_PACKETS] = "port_rcv_packets",
    [METRIC_RETRIES] = "hw_counters/packet_seq_err hw_counters/implied_nak_seq_err",
    [METRIC_TIMEOUTS] = "hw_counters/local_ack_timeout_err",
    [METRIC_REFUSALS] = "hw_counters/rnr_nak_retry_err",
    [METRIC_DROPS] = "port_xmit_discards",
    [METRIC_LINK_ERRORS] = "symbol_error port_rcv_errors",
    [METRIC_LINK_DOWNS] = "link_downed link_error_recovery",
    [METRIC_TX_WAIT] = "port_xmit_wait",
};

static const char *const ethernet_terms[METRIC_UNKNOWN] = {
    [METRIC_TX_BYTES] = "tx_bytes",           [METRIC_RX_BYTES] = "rx_bytes",
    [METRIC_TX_PACKETS] = "tx_packets",       [METRIC_RX_PACKETS] = "rx_packets",
    [METRIC_DROPS] = "tx_dropped rx_dropped", [METRIC_LINK_ERRORS] = "tx_errors rx_errors",
};

static void add_terms(const char *words, struct nic_recipe *recipe)
{
    for (; words && *words; words += strspn(words, " ")) {
        int length = (int)strcspn(words, " #");
        if (words[length] != '#')
            snprintf(recipe->terms[recipe->term_count++], NIC_NAME_SIZE, "%.*s", length, words);
        for (int i = 0; words[length] == '#' && i < words[length + 1] - '0'; i++)
            snprintf(recipe->terms[recipe->term_count++], NIC_NAME_SIZE, "%.*s%d", length, words,
                     i);
        words += strcspn(words, " ");
    }
}

void nic_recipe_for(const struct nic_link *link, enum metric metric, struct nic_recipe *recipe)
{
    recipe->term_count = 0;
    recipe->scale_num = recipe->scale_den = 1;
    if (link->family == NIC_ETHERNET) {
        add_terms(ethernet_terms[metric], recipe);
    } else if (link->family != NIC_CASSINI) {
        add_terms(rdma_terms[metric], recipe);
        if (metric == METRIC_TX_BYTES || metric == METRIC_RX_BYTES)
            recipe->scale_num = INFINIBAND_WORD_BYTES;
    } else if (metric < METRIC_TX_PAUSED) {
        add_terms(cassini_terms[metric], recipe);
    } else {
        snprintf(recipe->terms[recipe->term_count++], NIC_NAME_SIZE, "hni_%s",
                 metric_infos[metric].name);
        if (link->clock_mhz && link->clock_mhz != CASSINI_1_MHZ) {
            recipe->scale_num = CASSINI_1_MHZ;
            recipe->scale_den = link->clock_mhz;
        }
    }
}

bool nic_counter_is_gauge(enum nic_family family, const char *name)
{
    if (family != NIC_CASSINI)
        return strcmp(name, "hw_counters/lifespan") == 0 ||
               text_after(name, "hw_counters/active_") ||
               text_after(name, "hw_counters/watermark_");
    if (text_after(name, "lpe_sts_") && (strstr(name, "max") || strstr(name, "num_allocated")))
        return true;
    return strstr(name, "in_use") || text_after(name, "cq_sts_fq_load_") ||
           text_after(name, "lpe_cfg_pe_le_") || text_after(name, "oxe_sts_bc_occ_") ||
           text_after(name, "oxe_sts_mcu_occ_") || strcmp(name, "mst_sts_num_req") == 0;
}

uint64_t nic_counter_ceiling(enum nic_family family, const char *name)
{
    /* Data and packets may have 64 bits, but one that stands just at the 32-bit limit has not. */
    static const struct {
        const char *name;
        unsigned bits;
    } widths[] = {
        {"port_xmit_data", 32},
        {"port_rcv_data", 32},
        {"port_xmit_packets", 32},
        {"port_rcv_packets", 32},
        {"port_xmit_wait", 32},
        {"symbol_error", 16},
        {"port_rcv_errors", 16},
        {"port_rcv_remote_physical_errors", 16},
        {"port_rcv_switch_relay_errors", 16},
        {"port_xmit_discards", 16},
        {"VL15_dropped", 16},
        {"link_error_recovery", 8},
        {"link_downed", 8},
        {"port_xmit_constraint_errors", 8},
        {"port_rcv_constraint_errors", 8},
        {"local_link_integrity_errors", 4},
        {"excessive_buffer_overrun_errors", 4},
    };
    bool is_rdma = family == NIC_INFINIBAND || family == NIC_ROCE;
    for (size_t i = 0; is_rdma && i < ARRAY_LENGTH(widths); i++) {
        if (strcmp(name, widths[i].name) == 0)
            return (UINT64_C(1) << widths[i].bits) - 1;
    }
    return UINT64_MAX;
}

bool nic_counter_growth(enum nic_family family, uint64_t before, uint64_t after, double span_s,
                        uint64_t *growth)
{
    *growth = after - before;
    if (after >= before)
        return true;
    *growth += CASSINI_RANGE;
    return family == NIC_CASSINI && before < CASSINI_RANGE && *growth < CASSINI_RANGE / 2 &&
           (double)*growth <= CASSINI_MOST_PER_S * ((span_s > 0 ? span_s : 0) + 1);
}

ON_TICK bool nic_scan_stamped(const char **cursor, uint64_t *value, int64_t *unix_ns)
{
    const char *at = *cursor;
    uint64_t seconds;
    if (!text_scan_u64(&at, value) || *at++ != '@' || !text_scan_u64(&at, &seconds) ||
        seconds >= INT64_MAX / NS_PER_S)
        return false;
    *unix_ns = (int64_t)seconds * NS_PER_S;
    if (*at == '.') {
        for (int64_t unit = NS_PER_S / 10; *++at >= '0' && *at <= '9'; unit /= 10)
            *unix_ns += (*at - '0') * unit;
    }
    *cursor = at;
    return true;
}
