#include "device.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "basics.h"
#include "counters.h"
#include "ring.h"

/* The driver ignores the size that read() is given, so the buffer must be as large as its own. */
#define READ_SIZE 20480
/* Opening does not empty the driver's ring. What comes at once is from an earlier run. */
#define STALE_NS (50 * MILLISECOND_NS)
/* Three streams at 40 MHz span two receive buffers, and the driver takes the first for the frame. */
#define SPLIT_BUFFER_SIZE 1924

enum { CSI_SIZE = 8, PHY_ERROR = 12, STREAMS = 18, FRAME_SIZE = 23, HEADER_SIZE = 25, TRAILER_SIZE = 2 };
enum { FRAME_SENDER = 10, FRAME_HEADER_SIZE = 24, QOS_SIZE = 2, PADDING_SIZE = 2, LLC_SIZE = 8, CHECKSUM_SIZE = 4 };

struct counters counters;

static uint32_t crc32_update(uint32_t crc, const uint8_t *bytes, size_t size)
{
    while (size--) {
        crc ^= *bytes++;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
    }
    return crc;
}

/* The chip pads a QoS header to a multiple of four bytes, and the checksum leaves the padding out. */
static bool checksum_holds(const uint8_t *frame, size_t size)
{
    bool is_qos = frame[0] & 0x80;
    size_t header_size = FRAME_HEADER_SIZE + (is_qos ? QOS_SIZE : 0), body = header_size + (is_qos ? PADDING_SIZE : 0);
    const uint8_t *stored = frame + size - CHECKSUM_SIZE;
    uint32_t crc = crc32_update(crc32_update(UINT32_MAX, frame, header_size), frame + body, size - CHECKSUM_SIZE - body);
    return ~crc == __builtin_bswap32((uint32_t)get_big(stored, CHECKSUM_SIZE));
}

static const uint8_t *find_probe(const struct device *device, const uint8_t *frame, size_t size)
{
    const size_t earliest = FRAME_HEADER_SIZE + LLC_SIZE, after_magic = PROBE_SIZE - PROBE_MAGIC_SIZE + CHECKSUM_SIZE;
    if (size < earliest + PROBE_SIZE + CHECKSUM_SIZE || memcmp(frame + FRAME_SENDER, device->transmitter, MAC_SIZE))
        return NULL;
    return memmem(frame + earliest, size - earliest - after_magic, PROBE_MAGIC, PROBE_MAGIC_SIZE);
}

/* The driver has no count of what it drops, so a gap in the probes' numbers is the only sign of loss before here. */
static bool is_new(const uint8_t *probe)
{
    static uint32_t last_boot_id, last_sequence;
    uint32_t boot_id = (uint32_t)get_big(probe + PROBE_BOOT_ID, 4);
    uint32_t sequence = (uint32_t)get_big(probe + PROBE_SEQUENCE, 4), ahead = sequence - last_sequence;
    if (boot_id == last_boot_id) {
        if (ahead == 0 || ahead > INT32_MAX)
            return false;
        counters.probes_missed += ahead - 1;
    }
    last_boot_id = boot_id;
    last_sequence = sequence;
    counters.probe_rate_hz = (unsigned)get_big(probe + PROBE_RATE_HZ, 2);
    return true;
}

/* A record can be torn while the driver's ring is full. Takes the trailer, where there is one, off the size. */
static bool is_whole(const uint8_t *record, size_t *size)
{
    if (*size < HEADER_SIZE)
        return false;
    size_t stated_size = HEADER_SIZE + (size_t)get_big(record + CSI_SIZE, 2) + (size_t)get_big(record + FRAME_SIZE, 2);
    if (*size == stated_size + TRAILER_SIZE && get_big(record + stated_size, TRAILER_SIZE) == stated_size)
        *size = stated_size;
    return *size == stated_size;
}

/* The counter that a whole record belongs under. */
static atomic_uint *classify(const struct device *device, const uint8_t *record)
{
    size_t csi_size = (size_t)get_big(record + CSI_SIZE, 2), frame_size = (size_t)get_big(record + FRAME_SIZE, 2);
    const uint8_t *csi = record + HEADER_SIZE, *frame = csi + csi_size;
    if (frame_size == SPLIT_BUFFER_SIZE && !record[STREAMS])
        return &counters.split_buffer;
    /* For a frame that failed its checksum, the driver stores one buffer as both CSI and frame. */
    if (csi_size && csi_size == frame_size && !memcmp(csi, frame, csi_size))
        return &counters.bad_checksum;

    if (!device->keep_all) {
        const uint8_t *probe = find_probe(device, frame, frame_size);
        /* An error code alone condemns nothing: real logs have it on records with a whole frame and CSI. */
        if (!probe)
            return record[PHY_ERROR] ? &counters.phy_error : &counters.other_traffic;
        if (!checksum_holds(frame, frame_size))
            return &counters.bad_checksum;
        if (!is_new(probe))
            return &counters.repeated;
    }
    return csi_size && record[STREAMS] ? &counters.records : &counters.no_csi;
}

void *device_read_forever(void *argument)
{
    static uint8_t record[READ_SIZE];
    const struct device *device = argument;
    /* Opened once and never closed: any close stops the recording for every reader. */
    int descriptor = open(device->path, O_RDONLY);
    if (descriptor < 0)
        fail(device->path);

    for (const int64_t fresh_from_ns = now_ns() + STALE_NS;;) {
        ssize_t result = read(descriptor, record, sizeof record);
        int64_t time_ns = now_ns();
        if (result < 0)
            fail(device->path);
        if (result == 0) { /* five seconds without a packet, not the end */
            sleep_until(time_ns + MILLISECOND_NS);
            continue;
        }
        size_t size = (size_t)result;
        atomic_uint *counter = time_ns < fresh_from_ns   ? &counters.stale
                               : is_whole(record, &size) ? classify(device, record)
                                                         : &counters.malformed;
        if (counter == &counters.records)
            ring_add(time_ns, record, size);
        ++*counter;
    }
}
