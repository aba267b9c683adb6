#include "base/clock.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <time.h>

int64_t clock_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t) now.tv_sec * MICROS_PER_SECOND + now.tv_nsec / 1000;
}

int64_t clock_ms(void)
{
    return clock_us() / 1000;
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

static bool parse_zone(const char *text, int64_t *seconds_east)
{
    const char *name = text + strspn(text, " ");
    const bool is_utc =
        strcasecmp(name, "UTC") == 0 || strcasecmp(name, "GMT") == 0 || strcasecmp(name, "Z") == 0;
    struct tm zone = {0};
    const char *rest = is_utc ? "" : strptime(name, "%z", &zone);

    *seconds_east = zone.tm_gmtoff;
    return rest && !*rest;
}

bool timestamp_parse(const char *text, Timestamp *when)
{
    struct tm fields = {0};
    int64_t micros = 0;
    int64_t seconds_east = 0;

    /* %Y would take "26" for a year of the first century. */
    text = strspn(text, "0123456789") == 4 ? strptime(text, "%Y-%m-%d", &fields) : NULL;
    text = text && (*text == ' ' || toupper((unsigned char) *text) == 'T')
               ? strptime(text + 1, "%H:%M", &fields)
               : NULL;
    if (text && *text == ':')
        text = strptime(text, ":%S", &fields);
    if (text && *text == '.') {
        for (int64_t unit = MICROS_PER_SECOND / 10; isdigit((unsigned char) *++text); unit /= 10)
            micros += (*text - '0') * unit;
    }
    if (!text || !parse_zone(text, &seconds_east))
        return false;

    const int day = fields.tm_mday;
    *when = (timegm(&fields) - seconds_east - UNIX_TIME_OF_2000) * MICROS_PER_SECOND + micros;
    return fields.tm_mday == day; /* timegm() moves February 30 into March */
}
