/* Time: a steady clock for deadlines, and PostgreSQL's timestamps. */
#ifndef PGS_BASE_CLOCK_H
#define PGS_BASE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

enum {
    MICROS_PER_SECOND = 1000000,
    UNIX_TIME_OF_2000 = 946684800,
};

/* Microseconds since 2000-01-01 00:00 UTC. */
typedef int64_t Timestamp;

typedef struct {
    char text[48];
} TimestampText;

/* The time since an arbitrary moment; it never steps back. */
int64_t clock_us(void);
int64_t clock_ms(void);

/* Returns early if a signal arrives. */
void clock_sleep_ms(int64_t ms);

Timestamp clock_timestamp(void);

/* As "2026-03-04T05:06:07.000008Z". */
TimestampText timestamp_text(Timestamp when);

/* Reads that form, or psql's "2026-03-04 05:06:07+01". It needs the zone, but not the seconds. */
bool timestamp_parse(const char *text, Timestamp *when);

#endif
