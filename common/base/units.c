#include "base/units.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/mem.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NO_BREAK_SPACE "\xc2\xa0"

typedef struct {
    const char *spellings[8];
    int64_t factor;
} Unit;

static const Unit sizes[] = {
    {{"B", "byte", "bytes"}, 1},
    {{"kB", "k", "Ki", "KiB", "kilobyte", "kilobytes"}, INT64_C(1) << 10},
    {{"MB", "M", "Mi", "MiB", "megabyte", "megabytes"}, INT64_C(1) << 20},
    {{"GB", "G", "Gi", "GiB", "gigabyte", "gigabytes"}, INT64_C(1) << 30},
    {{"TB", "T", "Ti", "TiB", "terabyte", "terabytes"}, INT64_C(1) << 40},
};

static const Unit durations[] = {
    {{"ms", "msec", "millisecond", "milliseconds"}, 1},
    {{"s", "sec", "secs", "second", "seconds"}, 1000},
    {{"min", "m", "mins", "minute", "minutes"}, 60000},
    {{"h", "hr", "hrs", "hour", "hours"}, 3600000},
    {{"d", "day", "days"}, 86400000},
};

static const char *past_blanks(const char *text)
{
    while (*text == ' ' || strncmp(text, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)) == 0)
        text += *text == ' ' ? 1 : strlen(NO_BREAK_SPACE);
    return text;
}

static const Unit *find_unit(const char *word, size_t len, const Unit *units, size_t count)
{
    for (const Unit *unit = units; unit < units + count; unit++) {
        for (size_t i = 0; i < LENGTH(unit->spellings) && unit->spellings[i]; i++) {
            if (strlen(unit->spellings[i]) == len &&
                strncasecmp(word, unit->spellings[i], len) == 0)
                return unit;
        }
    }
    return NULL;
}

/* Adds up terms of ever smaller units, as in "1h 30min". A number on its own is of unit `bare`. */
static bool parse(const char *text, const Unit *units, size_t count, const Unit *bare,
                  int64_t *result)
{
    double sum = 0;

    do {
        const size_t digits = strspn(text, "0123456789.");
        char *end = NULL;
        const double number = strtod(text, &end);
        const char *word = past_blanks(end);
        const size_t len = strspn(word, LETTERS);
        const Unit *unit = *word ? find_unit(word, len, units, count) : bare;

        if (digits == 0 || end != text + digits || !unit)
            return false;
        sum += number * (double) unit->factor;
        count = (size_t) (unit - units);
        bare = NULL;
        text = past_blanks(word + len);
    } while (*text);

    *result = sum < 0x1p62 ? (int64_t) (sum + 0.5) : 0;
    return sum < 0x1p62;
}

static UnitText show(int64_t amount, const Unit *units, size_t count)
{
    const Unit *unit = units;
    UnitText out;

    while (unit + 1 < units + count && amount >= unit[1].factor)
        unit++;

    const bool whole = amount % unit->factor == 0 || amount >= 100 * unit->factor;
    (void) snprintf(out.text, sizeof out.text, "%.*f %s", whole ? 0 : 1,
                    (double) amount / (double) unit->factor, unit->spellings[0]);
    return out;
}

bool size_parse(const char *text, int64_t *bytes)
{
    return parse(text, sizes, LENGTH(sizes), &sizes[0], bytes);
}

bool duration_parse(const char *text, int64_t *ms)
{
    return parse(text, durations, LENGTH(durations), &durations[1], ms);
}

UnitText size_text(int64_t bytes)
{
    return show(bytes, sizes, LENGTH(sizes));
}

UnitText duration_text(int64_t ms)
{
    return show(ms, durations, LENGTH(durations));
}
