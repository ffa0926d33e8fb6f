#include "ring.h"

#include <pthread.h>
#include <string.h>

#include "basics.h"

/* At 1000 a second this is 21 s of one-stream probes, or 10 s of two-stream records with long frames. */
#define STORE_SIZE (19u << 20)
#define MAX_RECORDS 32768u

enum { LENGTH_SIZE = 2, STAMP_SIZE = 8, BATCH_HEADER_SIZE = 17 };

static uint8_t store[STORE_SIZE]; /* log entries, none of them split by the end */
static struct slot {
    int64_t time_ns;
    uint32_t start, size;
} slots[MAX_RECORDS];
static uint64_t oldest, next;
static uint32_t end;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* held for one copy, and never across a system call */

static struct slot *slot(uint64_t sequence)
{
    return &slots[sequence % MAX_RECORDS];
}

static void forget_between(uint32_t from, uint32_t to)
{
    while (oldest < next && slot(oldest)->start >= from && slot(oldest)->start < to)
        oldest++;
}

void ring_add(int64_t time_ns, const uint8_t *record, size_t size)
{
    uint32_t entry_size = (uint32_t)size + LENGTH_SIZE;
    pthread_mutex_lock(&lock);
    if (end + entry_size > STORE_SIZE) {
        forget_between(end, STORE_SIZE);
        end = 0;
    }
    forget_between(end, end + entry_size);
    if (next - oldest == MAX_RECORDS)
        oldest++;
    memcpy(put_big(store + end, LENGTH_SIZE, size), record, size);
    *slot(next++) = (struct slot){time_ns, end, entry_size};
    end += entry_size;
    pthread_mutex_unlock(&lock);
}

uint64_t ring_next_sequence(void)
{
    pthread_mutex_lock(&lock);
    uint64_t sequence = next;
    pthread_mutex_unlock(&lock);
    return sequence;
}

size_t ring_batch(uint32_t boot_id, uint64_t *cursor, uint8_t message[BATCH_MAX_SIZE])
{
    pthread_mutex_lock(&lock);
    uint64_t first = *cursor > oldest ? *cursor : oldest;
    size_t count = 0, size = BATCH_HEADER_SIZE;
    for (; first + count < next && size + STAMP_SIZE + slot(first + count)->size <= BATCH_MAX_SIZE; count++)
        size += STAMP_SIZE + slot(first + count)->size;

    message[0] = 'R';
    uint8_t *stamp = put_big(put_big(put_big(message + 1, 4, boot_id), 8, first), 4, count);
    uint8_t *entry = stamp + count * STAMP_SIZE;
    for (*cursor = first; *cursor < first + count; ++*cursor) {
        const struct slot *record = slot(*cursor);
        stamp = put_big(stamp, STAMP_SIZE, (uint64_t)record->time_ns);
        entry = mempcpy(entry, store + record->start, record->size);
    }
    pthread_mutex_unlock(&lock);
    return count ? size : 0;
}
