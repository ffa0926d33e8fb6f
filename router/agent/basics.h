/* Big-endian fields, the clock, and giving up. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define MILLISECOND_NS INT64_C(1000000)
#define SECOND_NS INT64_C(1000000000)

static inline uint64_t get_big(const uint8_t *field, size_t size)
{
    uint64_t value = 0;
    while (size--)
        value = value << 8 | *field++;
    return value;
}

/* Returns the end of the field. */
static inline uint8_t *put_big(uint8_t *field, size_t size, uint64_t value)
{
    for (size_t index = size; index--; value >>= 8)
        field[index] = (uint8_t)value;
    return field + size;
}

static inline int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

static inline void sleep_until(int64_t time_ns)
{
    struct timespec until = {.tv_sec = time_ns / SECOND_NS, .tv_nsec = (long)(time_ns % SECOND_NS)};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

/* procd logs the message and starts the agent again. */
static inline _Noreturn void fail(const char *what)
{
    perror(what);
    exit(1);
}
