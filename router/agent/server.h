/* The router's side of the link protocol. docs/link.md specifies it. */
#pragma once

#include <stdint.h>

/* Listens on one interface alone, so that the radio side can never connect. */
int listen_on(const char *interface, uint16_t port);

/* Keeps `listener` on `interface`, even if that is made anew.
 * `pair` names the routers in the status, and must need no escaping in JSON. */
_Noreturn void serve(int listener, const char *interface, const char *token, const char *pair, uint32_t boot_id);
