/* Sends numbered probes at an even pace. */
#pragma once

#include <stdint.h>

#include "probe.h"

_Noreturn void transmit(const char *interface, const uint8_t receiver[MAC_SIZE], unsigned rate_hz, uint32_t boot_id);
