/* As much of ZeroMQ's wire protocol (ZMTP 3.0) as a PLAIN server needs to talk to a DEALER. It never blocks.
 * libzmq would be twenty times the size of the whole agent, and would do its own queueing and dropping. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum zmtp_stage { ZMTP_CLOSED, ZMTP_GREETING, ZMTP_HELLO, ZMTP_INITIATE, ZMTP_OPEN };

struct zmtp {
    enum zmtp_stage stage;
    int socket;
    const char *password;
    uint8_t *in, *out;
    size_t in_size, in_used, out_size;
};

void zmtp_open(struct zmtp *peer, int socket, const char *password);
void zmtp_close(struct zmtp *peer);

/* Takes in what the socket has. Closes the peer if it has gone. */
void zmtp_read(struct zmtp *peer);

/* The next whole message that was read, valid until zmtp_read; or NULL. Closes a peer that breaks the protocol. */
const uint8_t *zmtp_next(struct zmtp *peer, size_t *size);

/* Queues a message; false if there is no room. */
bool zmtp_send(struct zmtp *peer, const void *message, size_t size);

/* Gives the socket as much of the queue as it takes. */
void zmtp_flush(struct zmtp *peer);
