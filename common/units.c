#include "units.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "mem.h"

typedef struct {
    const char *spellings[4];
    int64_t factor;
} Unit;

static const Unit sizes[] = {
    {{"B", "", "bytes"}, 1},
    {{"kB", "k", "KiB"}, INT64_C(1) << 10},
    {{"MB", "M", "MiB"}, INT64_C(1) << 20},
    {{"GB", "G", "GiB"}, INT64_C(1) << 30},
    {{"TB", "T", "TiB"}, INT64_C(1) << 40},
};

static const Unit durations[] = {
    {{"ms"}, 1},
    {{"s", "", "sec", "seconds"}, 1000},
    {{"min", "m", "minutes"}, 60000},
    {{"h", "hours"}, 3600000},
    {{"d", "days"}, 86400000},
};

static bool parse(const char *text, const Unit *units, size_t count, int64_t *result)
{
    const size_t digits = strspn(text, "0123456789.");
    char *end = NULL;
    const double number = strtod(text, &end);

    if (digits == 0 || end != text + digits)
        return false;
    end += strspn(end, " ");

    for (const Unit *unit = units; unit < units + count; unit++) {
        for (size_t i = 0; i < LENGTH(unit->spellings) && unit->spellings[i]; i++) {
            const double scaled = number * (double) unit->factor;
            if (strcasecmp(end, unit->spellings[i]) == 0 && scaled < 0x1p62) {
                *result = (int64_t) (scaled + 0.5);
                return true;
            }
        }
    }
    return false;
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
    return parse(text, sizes, LENGTH(sizes), bytes);
}

bool duration_parse(const char *text, int64_t *ms)
{
    return parse(text, durations, LENGTH(durations), ms);
}

UnitText size_text(int64_t bytes)
{
    return show(bytes, sizes, LENGTH(sizes));
}

UnitText duration_text(int64_t ms)
{
    return show(ms, durations, LENGTH(durations));
}
