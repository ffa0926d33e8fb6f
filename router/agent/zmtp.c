#include "zmtp.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "basics.h"

#define IN_CAPACITY 1024 /* the longest frame that a client needs is a HELLO, at about half of this */
#define OUT_CAPACITY 40960

enum { FLAG_LONG = 2, FLAG_COMMAND = 4, SHORT_HEADER_SIZE = 2, LONG_HEADER_SIZE = 9 };
enum { GREETING_SIZE = 64, SIGNATURE_END = 9, MAJOR_VERSION = 10, MECHANISM = 12, MECHANISM_SIZE = 20, AS_SERVER = 32 };

static const uint8_t GREETING[GREETING_SIZE] = {
    0xFF, [SIGNATURE_END] = 0x7F, [MAJOR_VERSION] = 3, [MECHANISM] = 'P', 'L', 'A', 'I', 'N', [AS_SERVER] = 1,
};

/* A command starts with the length of its name, written here in octal. */
#define HELLO "\005HELLO"
#define WELCOME "\007WELCOME"
#define INITIATE "\010INITIATE"
#define READY "\005READY\013Socket-Type\000\000\000\006DEALER"
#define REFUSED "\005ERROR\003400"
#define WITH_SIZE(literal) literal, sizeof literal - 1

void zmtp_open(struct zmtp *peer, int socket, const char *password)
{
    *peer = (struct zmtp){ZMTP_GREETING, socket, password, malloc(IN_CAPACITY), malloc(OUT_CAPACITY), 0, 0, 0};
    if (!peer->in || !peer->out)
        fail("malloc");
    memcpy(peer->out, GREETING, peer->out_size = GREETING_SIZE);
}

void zmtp_close(struct zmtp *peer)
{
    if (peer->stage == ZMTP_CLOSED)
        return;
    close(peer->socket);
    free(peer->in);
    free(peer->out);
    *peer = (struct zmtp){.stage = ZMTP_CLOSED};
}

static bool send_frame(struct zmtp *peer, uint8_t flags, const void *body, size_t size)
{
    if (peer->stage == ZMTP_CLOSED || peer->out_size + LONG_HEADER_SIZE + size > OUT_CAPACITY)
        return false;
    bool is_long = size > UINT8_MAX;
    uint8_t *frame = peer->out + peer->out_size;
    frame[0] = is_long ? flags | FLAG_LONG : flags;
    uint8_t *frame_end = mempcpy(put_big(frame + 1, is_long ? 8 : 1, size), body, size);
    peer->out_size = (size_t)(frame_end - peer->out);
    return true;
}

bool zmtp_send(struct zmtp *peer, const void *message, size_t size)
{
    return send_frame(peer, 0, message, size);
}

void zmtp_flush(struct zmtp *peer)
{
    if (!peer->out_size)
        return;
    ssize_t sent = send(peer->socket, peer->out, peer->out_size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent > 0)
        memmove(peer->out, peer->out + sent, peer->out_size -= (size_t)sent);
    else if (errno != EAGAIN)
        zmtp_close(peer);
}

void zmtp_read(struct zmtp *peer)
{
    memmove(peer->in, peer->in + peer->in_used, peer->in_size -= peer->in_used);
    peer->in_used = 0;
    ssize_t received = recv(peer->socket, peer->in + peer->in_size, IN_CAPACITY - peer->in_size, MSG_DONTWAIT);
    if (received > 0)
        peer->in_size += (size_t)received;
    else if (received == 0 || errno != EAGAIN)
        zmtp_close(peer);
}

static bool starts_with(const uint8_t *body, size_t size, const char *prefix, size_t prefix_size)
{
    return size >= prefix_size && !memcmp(body, prefix, prefix_size);
}

/* After its name, HELLO has a user and a password, each behind a byte of length. */
static bool has_password(const uint8_t *hello, size_t size, const char *password)
{
    size_t user = sizeof HELLO - 1, password_size = strlen(password);
    if (size <= user)
        return false;
    size_t offered = user + 1 + hello[user];
    if (size != offered + 1 + password_size || hello[offered] != password_size)
        return false;
    uint8_t difference = 0; /* every byte is compared, so the time taken gives nothing away */
    for (size_t index = 0; index < password_size; index++)
        difference |= hello[offered + 1 + index] ^ (uint8_t)password[index];
    return !difference;
}

static void shake_hands(struct zmtp *peer, const uint8_t *command, size_t size)
{
    if (peer->stage == ZMTP_HELLO && starts_with(command, size, WITH_SIZE(HELLO)) &&
        has_password(command, size, peer->password)) {
        send_frame(peer, FLAG_COMMAND, WITH_SIZE(WELCOME));
        peer->stage = ZMTP_INITIATE;
    } else if (peer->stage == ZMTP_INITIATE && starts_with(command, size, WITH_SIZE(INITIATE))) {
        send_frame(peer, FLAG_COMMAND, WITH_SIZE(READY));
        peer->stage = ZMTP_OPEN;
    } else {
        send_frame(peer, FLAG_COMMAND, WITH_SIZE(REFUSED));
        zmtp_flush(peer);
        zmtp_close(peer);
    }
}

static void check_greeting(struct zmtp *peer)
{
    if (peer->in_size < GREETING_SIZE)
        return;
    const uint8_t *theirs = peer->in;
    peer->in_used = GREETING_SIZE;
    peer->stage = ZMTP_HELLO;
    if (theirs[0] != GREETING[0] || theirs[SIGNATURE_END] != GREETING[SIGNATURE_END] || theirs[MAJOR_VERSION] < 3 ||
        memcmp(theirs + MECHANISM, GREETING + MECHANISM, MECHANISM_SIZE))
        zmtp_close(peer);
}

const uint8_t *zmtp_next(struct zmtp *peer, size_t *size)
{
    if (peer->stage == ZMTP_GREETING)
        check_greeting(peer);
    while (peer->stage > ZMTP_GREETING && peer->in_used < peer->in_size) {
        const uint8_t *frame = peer->in + peer->in_used;
        size_t available = peer->in_size - peer->in_used;
        size_t header_size = frame[0] & FLAG_LONG ? LONG_HEADER_SIZE : SHORT_HEADER_SIZE;
        if (available < header_size)
            break;
        uint64_t body_size = get_big(frame + 1, header_size - 1);
        if (body_size > IN_CAPACITY - header_size) {
            zmtp_close(peer);
            break;
        }
        *size = (size_t)body_size;
        if (available < header_size + *size)
            break;
        peer->in_used += header_size + *size;
        if (peer->stage != ZMTP_OPEN)
            shake_hands(peer, frame + header_size, *size);
        else if (!(frame[0] & FLAG_COMMAND))
            return frame + header_size;
    }
    return NULL;
}
