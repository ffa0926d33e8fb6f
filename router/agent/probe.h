/* The frame that the transmitter sends: an Ethernet payload of 14 bytes, to keep it short on the air. */
#pragma once

#define MAC_SIZE 6

#define PROBE_ETHERTYPE 0x88B5 /* set aside by the IEEE for local experiments */
#define PROBE_MAGIC "ADP1"

enum {
    PROBE_MAGIC_SIZE = 4,
    PROBE_BOOT_ID = 4,  /* u32: changes when the numbering starts again */
    PROBE_SEQUENCE = 8, /* u32 */
    PROBE_RATE_HZ = 12, /* u16: lets the receiver judge a transmitter that has no cable */
    PROBE_SIZE = 14,
};
