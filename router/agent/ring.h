/* The last seconds of numbered records. One thread adds; another reads, each client from its own place. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define BATCH_MAX_SIZE 32768

void ring_add(int64_t time_ns, const uint8_t *record, size_t size);

uint64_t ring_next_sequence(void);

/* Writes the link's R message of the records from *cursor on, or from the oldest, and moves the cursor past them.
 * Returns its size: 0 if there is nothing new. */
size_t ring_batch(uint32_t boot_id, uint64_t *cursor, uint8_t message[BATCH_MAX_SIZE]);
