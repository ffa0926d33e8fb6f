/* Reads the CSI driver, puts our probes into the ring, and counts everything else by cause. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "probe.h"

struct device {
    const char *path;
    uint8_t transmitter[MAC_SIZE];
    bool keep_all; /* any record with CSI, for senders other than ours */
};

/* A thread's body; takes a struct device. It never touches the network. */
void *device_read_forever(void *device);
