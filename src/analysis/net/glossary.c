#include "analysis/net/glossary.h"

#include <string.h>

#include "base/array.h"

const struct net_group net_groups[NET_GROUPS] = {
    {"CxiPerfStats", "an overview of traffic and what held it up"},
    {"CxiErrStats", "losses and errors"},
    {"CxiOpCommands", "commands from the host"},
    {"CxiOpPackets", "packets by size and class"},
    {"CxiDmaEngine", "moving data to and from memory"},
    {"CxiWritesToHost", "the path to the host"},
    {"CxiMessageMatchingPooled", "matching messages with receives"},
    {"CxiTranslationUnit", "address translation"},
    {"CxiLatencyHist", "histograms of latency"},
    {"CxiPctReqRespTracking", "requests and their responses"},
    {"CxiLinkReliability", "the quality of the link"},
    {"CxiCongestion", "pauses"},
};

enum {
    PERF = 1 << 0,
    ERRORS = 1 << 1,
    COMMANDS = 1 << 2,
    PACKETS = 1 << 3,
    DMA = 1 << 4,
    HOST = 1 << 5,
    MATCHING = 1 << 6,
    TRANSLATION = 1 << 7,
    LATENCY = 1 << 8,
    TRACKING = 1 << 9,
    LINK = 1 << 10,
    PAUSES = 1 << 11,
};

/* The first that matches holds. */
static const struct net_entry entries[] = {
    {"hni_pkts_sent_by_tc_#", PERF | PACKETS, "packets", "Packets out, in that traffic class"},
    {"hni_pkts_recv_by_tc_#", PERF | PACKETS, "packets", "Packets in, in that traffic class"},
    {"hni_tx_paused_#", PERF | PAUSES, "cycles",
     "Time that the network kept that class from sending"},
    {"hni_rx_paused_#", PERF | PAUSES, "cycles",
     "Time that this NIC asked the network to hold that class back"},
    {"hni_rx_paused_std", PAUSES, "cycles", "Time under plain Ethernet pause, for all classes"},
    {"hni_tx_ok_#*", PACKETS, "packets", "Sound packets out, of that many bytes"},
    {"hni_rx_ok_#*", PACKETS, "packets", "Sound packets in, of that many bytes"},
    {"hni_pcs_good_cw", LINK, "codewords", "Blocks that arrived intact; an idle link has them too"},
    {"hni_pcs_corrected_cw", LINK, "codewords", "Blocks that error correction mended"},
    {"hni_pcs_uncorrected_cw", LINK | ERRORS, "codewords", "Blocks damaged beyond mending"},
    {"hni_llr_tx_replay_event", LINK | ERRORS, "events",
     "Times that this end sent frames over the link again"},
    {"hni_llr_rx_replay_event", LINK | ERRORS, "events",
     "Times that the switch sent frames over the link again"},
    {"parbs_tarb_pi_posted_pkts", PERF | HOST, "packets", "Writes to the host over PCIe"},
    {"parbs_tarb_pi_posted_blocked_cnt", PERF | HOST, "cycles",
     "Time that writes waited for the host"},
    {"parbs_tarb_pi_non_posted_pkts", PERF | HOST, "packets", "Reads from the host over PCIe"},
    {"parbs_tarb_pi_non_posted_blocked_cnt", PERF | HOST, "cycles",
     "Time that reads waited for the host"},
    {"lpe_net_match_priority_#", PERF | MATCHING, "messages",
     "Messages whose receive was already waiting"},
    {"lpe_net_match_overflow_#", PERF | MATCHING, "messages",
     "Messages that came before their receive, and cost a copy"},
    {"lpe_net_match_requests_#", MATCHING, "messages", "Arrivals that needed matching"},
    {"lpe_net_match_request_#", MATCHING, "messages", "Messages handed to software to match"},
    {"lpe_append_cmds_#", MATCHING, "commands", "Receive buffers posted"},
    {"lpe_search_nid_any_#", MATCHING, "searches", "Searches that accept any node"},
    {"lpe_search_pid_any_#", MATCHING, "searches", "Searches that accept any process"},
    {"lpe_search_rank_any_#", MATCHING, "searches", "Searches that accept any rank"},
    {"lpe_rndzv_puts_#", MATCHING, "messages", "Large messages, announced first and fetched later"},
    {"lpe_rndzv_puts_offloaded_#", MATCHING, "messages",
     "Large messages that the NIC fetched unaided"},
    {"lpe_amo_cmds", MATCHING, "commands", "Atomic operations received"},
    {"lpe_famo_cmds", MATCHING, "commands", "Atomic operations received that return a value"},
    {"atu_cache_miss_#", PERF | TRANSLATION, "misses",
     "Addresses that were not in the NIC's cache, by pool"},
    {"atu_cache_evictions", PERF | TRANSLATION, "entries",
     "Addresses pushed out of that cache by others"},
    {"atu_cache_miss_ee", TRANSLATION, "misses", "Cache misses in writing events"},
    {"atu_cache_miss_ixe", TRANSLATION, "misses", "Cache misses in storing inbound data"},
    {"atu_cache_miss_oxe", TRANSLATION, "misses", "Cache misses in fetching outbound data"},
    {"atu_client_req_ee", TRANSLATION, "requests", "Look-ups for events"},
    {"atu_client_req_ixe", TRANSLATION, "requests", "Look-ups for inbound data"},
    {"atu_client_req_oxe", TRANSLATION, "requests", "Look-ups for outbound data"},
    {"atu_cache_hit_base_page_size_#", TRANSLATION, "hits", "Cache hits on ordinary pages"},
    {"atu_cache_hit_derivative1_page_size_#", TRANSLATION, "hits", "Cache hits on huge pages"},
    {"atu_ats_trans_latency_#", TRANSLATION, "requests",
     "Translations by the host; higher bins took longer"},
    {"pct_spt_timeouts", ERRORS | TRACKING, "events",
     "Packets that got no answer in time, and were probably lost"},
    {"pct_sct_timeouts", ERRORS | TRACKING, "events", "Connections that got no answer in time"},
    {"pct_no_tct_nacks", ERRORS, "packets", "Refusals, as the target had no connection free"},
    {"pct_no_trs_nacks", ERRORS | TRACKING, "packets",
     "Refusals, as the target had no room to keep a response"},
    {"pct_no_mst_nacks", ERRORS, "packets",
     "Refusals, as the target could follow no more messages"},
    {"pct_retry_srb_requests", ERRORS | TRACKING, "packets",
     "Packets sent again from the NIC's own copy"},
    {"pct_trs_rsp_nack_drops", ERRORS, "packets", "Refusals that were themselves dropped"},
    {"pct_req_ordered", TRACKING, "packets", "Requests that must arrive in order"},
    {"pct_req_unordered", TRACKING, "packets", "Requests that may take any route"},
    {"pct_responses_received", TRACKING, "packets", "Answers to this NIC's requests"},
    {"pct_conn_sct_open", TRACKING, "events", "Connections that this NIC opened"},
    {"pct_host_access_latency_#", LATENCY, "samples",
     "Accesses to host memory; higher bins took longer"},
    {"pct_req_rsp_latency_#", LATENCY, "samples",
     "Round trips over the network; higher bins took longer"},
    {"cq_dma_cmd_counts_#", COMMANDS, "commands", "Transfer commands, by operation code"},
    {"cq_cq_cmd_counts_#", COMMANDS, "commands", "Commands to the queue itself, by operation code"},
    {"cq_num_dma_cmds_#", COMMANDS, "commands", "Commands whose data the NIC fetches from memory"},
    {"cq_num_idc_cmds_#", COMMANDS, "commands", "Commands that carry their own small data"},
    {"oxe_mcu_meas_#", DMA, "flits", "Output of that sending unit"},
    {"oxe_channel_idle", DMA, "cycles", "Time with nothing to send"},
    {"ixe_disp_dmawr_reqs", DMA, "requests", "Requests to store inbound data"},
    {"ixe_dmawr_stall_p_cdt", DMA, "cycles", "Time that storing waited for PCIe credit to write"},
    {"ixe_dmawr_stall_np_cdt", DMA, "cycles", "Time that storing waited for PCIe credit to read"},
    {"pi_pti_tarb_mrd_pkts", DMA, "packets", "Reads of host memory"},
    {"pi_pti_tarb_mwr_pkts", DMA, "packets", "Writes to host memory"},

    {"hni_discard_cntr_#", 0, "packets", "Packets of that traffic class that were thrown away"},
    {"hni_sts_tx_ok_octets", 0, "bytes", "All bytes out"},
    {"hni_sts_rx_ok_octets", 0, "bytes", "All bytes in"},
    {"hni_sts_tx_octets_opt", 0, "bytes", "Bytes out in Slingshot's own frames"},
    {"hni_sts_rx_octets_opt", 0, "bytes", "Bytes in, in Slingshot's own frames"},
    {"hni_sts_tx_octets_ieee", 0, "bytes", "Bytes out in Ethernet frames"},
    {"hni_sts_rx_octets_ieee", 0, "bytes", "Bytes in, in Ethernet frames"},
    {"cq_tx_waiting_on_read_#", 0, "cycles", "Time spent fetching commands to send"},
    {"cq_tgt_waiting_on_read_#", 0, "cycles", "Time spent fetching commands to receive"},
    {"cq_sts_dma_payload_data_#", 0, NULL, "Data that commands had fetched from memory"},
    {"cq_sts_idc_payload_data_#", 0, NULL, "Data that came inside commands"},
    {"atu_*", 0, NULL, "Part of address translation"},
    {"cq_*", 0, NULL, "Part of the command queues"},
    {"ee_*", 0, NULL, "Part of the reporting of events"},
    {"hni_*", 0, NULL, "Part of the link to the switch"},
    {"ixe_*", 0, NULL, "Part of the inbound engine"},
    {"lpe_*", 0, NULL, "Part of message matching"},
    {"mb_*", 0, NULL, "Part of the NIC's management"},
    {"mst_*", 0, NULL, "Part of the tracking of long messages"},
    {"oxe_*", 0, NULL, "Part of the outbound engine"},
    {"parbs_*", 0, NULL, "Part of the arbitration for PCIe"},
    {"pct_*", 0, NULL, "Part of the tracking of packets"},
    {"pi_*", 0, NULL, "Part of the PCIe interface"},
    {"rmu_*", 0, NULL, "Part of the delivery to endpoints"},
    {"tou_*", 0, NULL, "Part of triggered operations"},

    {"port_xmit_data", 0, "words", "Data out, in words of 4 bytes"},
    {"port_rcv_data", 0, "words", "Data in, in words of 4 bytes"},
    {"port_xmit_packets", 0, "packets", "Packets out"},
    {"port_rcv_packets", 0, "packets", "Packets in"},
    {"port_xmit_wait", 0, "ticks", "Time with data to send and no credit to send it"},
    {"port_xmit_discards", 0, "packets", "Packets thrown away, the port being down or congested"},
    {"port_rcv_errors", 0, "packets", "Packets that arrived damaged"},
    {"symbol_error", 0, "events", "Small errors on the wire"},
    {"link_downed", 0, "events", "Times that the link went down"},
    {"link_error_recovery", 0, "events", "Times that the link retrained and recovered"},
    {"*", 0, NULL, ""},
};

static bool matches(const char *pattern, const char *name)
{
    for (; *pattern && *pattern != '*'; pattern++) {
        size_t length = *pattern == '#' ? strspn(name, "0123456789") : *pattern == *name;
        if (!length)
            return false;
        name += length;
    }
    return *pattern || !*name;
}

const struct net_entry *net_entry_for(const char *counter)
{
    const struct net_entry *entry = entries;
    while (!matches(entry->pattern, counter))
        entry++;
    return entry;
}

bool net_counter_is_background(const char *counter)
{
    static const char *const endings[] = {"_idle", "_idles", "_good_cw", "_ack_ctl_os"};
    size_t length = strlen(counter);
    for (size_t i = 0; i < ARRAY_LENGTH(endings); i++) {
        size_t ending = strlen(endings[i]);
        if (length > ending && strcmp(counter + length - ending, endings[i]) == 0)
            return true;
    }
    return false;
}
