/* What became of each record that the driver gave. docs/link.md explains them. */
#pragma once

#include <stdatomic.h>

#define COUNTERS(X)  \
    X(records)       \
    X(probes_missed) \
    X(probe_rate_hz) \
    X(stale)         \
    X(malformed)     \
    X(split_buffer)  \
    X(phy_error)     \
    X(bad_checksum)  \
    X(other_traffic) \
    X(no_csi)        \
    X(repeated)

/* Written by the device's thread and read by the server's. 32 bits is all that this processor does atomically. */
struct counters {
#define FIELD(name) atomic_uint name;
    COUNTERS(FIELD)
#undef FIELD
};

extern struct counters counters;
