#include "server.h"

#include <net/if.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "basics.h"
#include "counters.h"
#include "ring.h"
#include "zmtp.h"

#define VERSION 1
#define MAX_SUBSCRIBERS 4
#define MAX_CONNECTIONS 12 /* the rest are logging in, or waiting for a place */
#define FORGET_AFTER_NS (5 * SECOND_NS)
#define BUSY_TICK_MS 4 /* records wait this long at most, and leave together */
#define IDLE_TICK_MS 500
#define REBIND_EVERY_NS (500 * MILLISECOND_NS)
#define SEND_BUFFER_SIZE (128 << 10)

enum { POLL_VERSION = 1, POLL_BOOT_ID = 2, POLL_SEQUENCE = 6, POLL_HOST_TIME = 14, POLL_SIZE = 22, CLOCK_SIZE = 21 };

static struct client {
    struct zmtp peer;
    bool has_cursor;
    uint64_t cursor;
    int64_t heard_ns, status_due_ns;
} clients[MAX_CONNECTIONS];
static const char *pair_name;

#define EACH_CLIENT(client) (struct client *client = clients; client < clients + MAX_CONNECTIONS; client++)

static bool is_subscribed(const struct client *client)
{
    return client->has_cursor && client->peer.stage == ZMTP_OPEN;
}

static unsigned subscribers(void)
{
    unsigned count = 0;
    for EACH_CLIENT(client)
        count += is_subscribed(client);
    return count;
}

static bool send_status(struct client *client, bool is_full)
{
#define FORMAT(name) ",\"" #name "\":%u"
#define VALUE(name) , (unsigned)counters.name
    char text[512];
    int size = snprintf(text, sizeof text,
                        "S{\"version\":%d,\"source\":\"live\",\"routers\":\"%s\",\"is_full\":%s,"
                        "\"counters\":{\"clients\":%u" COUNTERS(FORMAT) "}}",
                        VERSION, pair_name, is_full ? "true" : "false", subscribers() COUNTERS(VALUE));
    return zmtp_send(&client->peer, text, (size_t)size);
}

static uint64_t starting_point(const uint8_t *poll, uint32_t boot_id)
{
    uint64_t their_boot_id = get_big(poll + POLL_BOOT_ID, 4), wanted = get_big(poll + POLL_SEQUENCE, 8);
    uint64_t next = ring_next_sequence();
    if (their_boot_id == boot_id)
        return wanted < next ? wanted : next;
    return their_boot_id ? 0 : next;
}

static void answer(struct client *client, const uint8_t *poll, size_t size, uint32_t boot_id)
{
    if (size != POLL_SIZE || poll[0] != 'P')
        return;
    client->heard_ns = now_ns();
    bool is_full = !client->has_cursor && subscribers() == MAX_SUBSCRIBERS;
    if (is_full || poll[POLL_VERSION] != VERSION) {
        send_status(client, is_full);
        return;
    }
    if (!client->has_cursor)
        client->cursor = starting_point(poll, boot_id);
    client->has_cursor = true;

    uint8_t reply[CLOCK_SIZE] = {'C'};
    put_big(mempcpy(put_big(reply + 1, 4, boot_id), poll + POLL_HOST_TIME, 8), 8, (uint64_t)client->heard_ns);
    zmtp_send(&client->peer, reply, sizeof reply);
}

/* One batch at a time, and only into an empty queue: a slow client's backlog stays in the ring. Returns whether more
 * records are waiting. */
static bool deliver(struct client *client, uint32_t boot_id)
{
    static uint8_t batch[BATCH_MAX_SIZE];
    if (now_ns() >= client->status_due_ns && send_status(client, false))
        client->status_due_ns = now_ns() + SECOND_NS;
    zmtp_flush(&client->peer);
    uint64_t next = ring_next_sequence();
    size_t size = client->peer.out_size ? 0 : ring_batch(boot_id, &client->cursor, batch);
    if (size)
        zmtp_send(&client->peer, batch, size);
    return client->cursor < next;
}

/* A free place; or else that of the longest-silent connection that is not being served, so strangers cannot fill up. */
static struct client *place_for_newcomer(void)
{
    struct client *place = NULL;
    for EACH_CLIENT(client) {
        if (client->peer.stage == ZMTP_CLOSED)
            return client;
        if (!is_subscribed(client) && (!place || client->heard_ns < place->heard_ns))
            place = client;
    }
    zmtp_close(&place->peer);
    return place;
}

static void admit(int listener, const char *token)
{
    int connection = accept(listener, NULL, NULL);
    if (connection < 0)
        return;
    setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(connection, SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER_SIZE}, sizeof(int));
    struct client *client = place_for_newcomer();
    *client = (struct client){.heard_ns = now_ns()};
    zmtp_open(&client->peer, connection, token);
}

static int bind_to_interface(int listener, const char *interface)
{
    return setsockopt(listener, SOL_SOCKET, SO_BINDTODEVICE, interface, (socklen_t)strlen(interface) + 1);
}

int listen_on(const char *interface, uint16_t port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    /* An empty name would mean every interface. */
    if (listener < 0 || !if_nametoindex(interface) || bind_to_interface(listener, interface))
        fail(interface);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, MAX_CONNECTIONS))
        fail("listen");
    return listener;
}

_Noreturn void serve(int listener, const char *interface, const char *token, const char *pair, uint32_t boot_id)
{
    pair_name = pair;
    for (int64_t rebind_due_ns = 0;;) {
        /* A socket is bound to an interface's index, and a restart of the network gives the name a new index. While
         * the interface is missing this fails, and the socket stays closed to all others. */
        if (now_ns() >= rebind_due_ns) {
            bind_to_interface(listener, interface);
            rebind_due_ns = now_ns() + REBIND_EVERY_NS;
        }

        struct pollfd waits[MAX_CONNECTIONS + 1] = {[MAX_CONNECTIONS] = {.fd = listener, .events = POLLIN}};
        for EACH_CLIENT(client) {
            if (now_ns() - client->heard_ns > FORGET_AFTER_NS)
                zmtp_close(&client->peer);
            bool has_backlog = is_subscribed(client) && deliver(client, boot_id);
            zmtp_flush(&client->peer);
            waits[client - clients] = (struct pollfd){
                .fd = client->peer.stage == ZMTP_CLOSED ? -1 : client->peer.socket,
                .events = has_backlog || client->peer.out_size ? POLLIN | POLLOUT : POLLIN,
            };
        }
        poll(waits, MAX_CONNECTIONS + 1, subscribers() ? BUSY_TICK_MS : IDLE_TICK_MS);

        for EACH_CLIENT(client) {
            if (!(waits[client - clients].revents & ~POLLOUT))
                continue;
            zmtp_read(&client->peer);
            size_t size;
            for (const uint8_t *message; (message = zmtp_next(&client->peer, &size));)
                answer(client, message, size, boot_id);
        }
        if (waits[MAX_CONNECTIONS].revents)
            admit(listener, token);
    }
}
