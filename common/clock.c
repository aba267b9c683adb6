#include "clock.h"

#include <stdio.h>
#include <time.h>

int64_t clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t) now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void clock_sleep_ms(int64_t ms)
{
    nanosleep(&(struct timespec){.tv_sec = ms / 1000, .tv_nsec = ms % 1000 * 1000000}, NULL);
}

Timestamp clock_timestamp(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return ((int64_t) now.tv_sec - UNIX_TIME_OF_2000) * MICROS_PER_SECOND + now.tv_nsec / 1000;
}

TimestampText timestamp_text(Timestamp when)
{
    const int64_t micros = (when % MICROS_PER_SECOND + MICROS_PER_SECOND) % MICROS_PER_SECOND;
    const time_t seconds =
        when / MICROS_PER_SECOND - (when % MICROS_PER_SECOND < 0) + UNIX_TIME_OF_2000;
    struct tm fields = {0};
    TimestampText out;

    gmtime_r(&seconds, &fields);
    const size_t len = strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%S", &fields);
    (void) snprintf(out.text + len, sizeof out.text - len, ".%06dZ", (int) micros);
    return out;
}
