#include "channel/channel.h"

const struct metric_info metric_infos[METRIC_UNKNOWN + 1] = {
    [METRIC_ENERGY] = {"energy", "uJ", CHANNEL_COUNTER},
    [METRIC_POWER] = {"power", "uW", CHANNEL_GAUGE},
    [METRIC_TEMPERATURE] = {"temperature", "mC", CHANNEL_GAUGE},
    [METRIC_FREQUENCY] = {"frequency", "kHz", CHANNEL_GAUGE},
    [METRIC_UTIL] = {"util", "%", CHANNEL_GAUGE},
    [METRIC_MEM_UTIL] = {"mem_util", "%", CHANNEL_GAUGE},
    [METRIC_THROTTLED] = {"throttled", "1", CHANNEL_GAUGE},
    [METRIC_MEM_USED] = {"mem_used", "B", CHANNEL_GAUGE},
    [METRIC_MEM_PEAK] = {"mem_peak", "B", CHANNEL_PEAK},
    [METRIC_JOB_MEM_PEAK] = {"job_mem_peak", "B", CHANNEL_PEAK},
    [METRIC_OTHER_MEM_PEAK] = {"other_mem_peak", "B", CHANNEL_PEAK},
    [METRIC_CPU_BUSY] = {"cpu_busy", "ns", CHANNEL_COUNTER},
    [METRIC_CPU_TOTAL] = {"cpu_total", "ns", CHANNEL_COUNTER},
    [METRIC_READ_BYTES] = {"read", "B", CHANNEL_COUNTER},
    [METRIC_WRITE_BYTES] = {"write", "B", CHANNEL_COUNTER},
    [METRIC_TX_BYTES] = {"tx", "B", CHANNEL_COUNTER},
    [METRIC_RX_BYTES] = {"rx", "B", CHANNEL_COUNTER},
    [METRIC_UNKNOWN] = {"unknown", "", CHANNEL_GAUGE},
};
