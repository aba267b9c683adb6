/* Sizes and durations, as people type and read them. */
#ifndef PGS_BASE_UNITS_H
#define PGS_BASE_UNITS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    char text[32];
} UnitText;

/* "4096", "64kB", "1.5 GiB", in any case. As in PostgreSQL, a kB is 1024 bytes. */
bool size_parse(const char *text, int64_t *bytes);

/* "30", "500ms", "1.5 min", "1h 30min". A bare number is seconds. */
bool duration_parse(const char *text, int64_t *ms);

/* "1.5 GB" and "90 ms": in the largest unit that fits, and readable by the above. */
UnitText size_text(int64_t bytes);
UnitText duration_text(int64_t ms);

#endif
