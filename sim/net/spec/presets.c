#include "engine/base/memory.h"
#include "sim/net/spec/spec.h"

#define ROUND_LATENCY "; the latency is a round figure for "
#define ETHERNET "The nominal rate" ROUND_LATENCY "kernel TCP through one switch, not a measurement"
#define ROCE "The nominal rate" ROUND_LATENCY "RDMA through one Ethernet switch, not a measurement"
#define INFINIBAND(lanes) lanes ROUND_LATENCY "RDMA through one switch, not a measurement"
#define OVER_VERBS ", mca: {btl: 'self,vader,openib'}}"

static const struct spec_preset presets[] = {
    {"ethernet-1g", "{bandwidth: 1Gbps, latency: 50us}", ETHERNET},
    {"ethernet-10g", "{bandwidth: 10Gbps, latency: 10us}", ETHERNET},
    {"ethernet-25g", "{bandwidth: 25Gbps, latency: 10us}", ETHERNET},
    {"ethernet-100g", "{bandwidth: 100Gbps, latency: 10us}", ETHERNET},
    {"roce-25g", "{bandwidth: 25Gbps, latency: 2us" OVER_VERBS, ROCE},
    {"roce-100g", "{bandwidth: 100Gbps, latency: 2us" OVER_VERBS, ROCE},
    {"roce-200g", "{bandwidth: 200Gbps, latency: 2us" OVER_VERBS, ROCE},
    {"roce-400g", "{bandwidth: 400Gbps, latency: 2us" OVER_VERBS, ROCE},
    {"infiniband-qdr", "{bandwidth: 32Gbps, latency: 1us" OVER_VERBS,
     INFINIBAND("Four lanes of 10 Gbaud, less 8b/10b coding")},
    {"infiniband-fdr", "{bandwidth: 54.545Gbps, latency: 1us" OVER_VERBS,
     INFINIBAND("Four lanes of 14.0625 Gbaud, less 64b/66b coding")},
    {"infiniband-edr", "{bandwidth: 100Gbps, latency: 1us" OVER_VERBS,
     INFINIBAND("Four lanes of 25 Gbit/s")},
    {"infiniband-hdr", "{bandwidth: 200Gbps, latency: 1us" OVER_VERBS,
     INFINIBAND("Four lanes of 50 Gbit/s")},
    {"infiniband-ndr", "{bandwidth: 400Gbps, latency: 1us" OVER_VERBS,
     INFINIBAND("Four lanes of 100 Gbit/s")},
};

const struct spec_preset *spec_preset_at(size_t index)
{
    return index < ARRAY_LENGTH(presets) ? &presets[index] : NULL;
}
