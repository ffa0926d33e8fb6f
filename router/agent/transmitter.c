#include "transmitter.h"

#include <arpa/inet.h>
#include <errno.h>
#include <net/if.h>
#include <netpacket/packet.h>
#include <string.h>
#include <sys/socket.h>

#include "basics.h"

#define INTERFACE_RETRY_NS (200 * MILLISECOND_NS)
/* The WiFi stack aggregates waiting frames into one transmission, which has one channel estimate, in every queue but
 * the voice queue. A socket priority of 256 + N asks for 802.1d priority N, and 6 is voice. */
#define VOICE_PRIORITY (256 + 6)

_Noreturn void transmit(const char *interface, const uint8_t receiver[MAC_SIZE], unsigned rate_hz, uint32_t boot_id)
{
    /* Protocol 0 receives nothing. */
    int link = socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    if (link < 0 || setsockopt(link, SOL_SOCKET, SO_PRIORITY, &(int){VOICE_PRIORITY}, sizeof(int)))
        fail("packet socket");
    struct sockaddr_ll to = {.sll_family = AF_PACKET, .sll_protocol = htons(PROBE_ETHERTYPE), .sll_halen = MAC_SIZE};
    memcpy(to.sll_addr, receiver, MAC_SIZE);

    uint8_t probe[PROBE_SIZE];
    memcpy(probe, PROBE_MAGIC, PROBE_MAGIC_SIZE);
    put_big(probe + PROBE_BOOT_ID, 4, boot_id);
    put_big(probe + PROBE_RATE_HZ, 2, rate_hz);

    const int64_t interval_ns = SECOND_NS / rate_hz;
    int64_t due_ns = now_ns();
    for (uint32_t sequence = 0;;) {
        put_big(probe + PROBE_SEQUENCE, 4, sequence);
        if (sendto(link, probe, sizeof probe, 0, (struct sockaddr *)&to, sizeof to) >= 0) {
            sequence++; /* only what was sent, so that a gap at the receiver is loss */
        } else if (errno != EAGAIN && errno != ENOBUFS) {
            /* The interface is not up yet, or WiFi has restarted and given it another index. */
            sleep_until(now_ns() + INTERFACE_RETRY_NS);
            to.sll_ifindex = (int)if_nametoindex(interface);
        }

        /* Deadlines are absolute, so lateness never adds up. Missed ones are skipped: a burst measures nothing new. */
        due_ns += interval_ns;
        int64_t late_ns = now_ns() - due_ns;
        if (late_ns > 0)
            due_ns += (late_ns + interval_ns / 2) / interval_ns * interval_ns;
        sleep_until(due_ns);
    }
}
