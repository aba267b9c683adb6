#include "pace.h"

#include "base/mem.h"

enum {
    SMALL_READ_BYTES = 8 * 1024,
    BURST_BYTES = 64 * 1024,
    END_OF_BURST_MS = 2,
    LONGEST_PAUSE_MS = 8,
    TOO_FEW_BYTES = 2 * 1024, /* for the longest pause to be worth its delay */
    ENOUGH_BYTES = 16 * 1024, /* a pause that gathers much more may be holding the server up */
};

int64_t pace_after_read(Pace *pace, size_t bytes)
{
    pace->gathered += bytes;
    if (pace->gathered == 0 || bytes >= SMALL_READ_BYTES ||
        (pace->pause_ms == 0 && pace->gathered < BURST_BYTES))
        return 0;

    if (pace->gathered >= ENOUGH_BYTES)
        pace->pause_ms = MAX(pace->pause_ms / 2, 1);
    else if (pace->pause_ms < LONGEST_PAUSE_MS)
        pace->pause_ms++;
    else if (pace->gathered < TOO_FEW_BYTES)
        pace->pause_ms = 0;
    pace->gathered = 0;
    return pace->pause_ms;
}

void pace_after_wait(Pace *pace, int64_t waited_ms)
{
    if (waited_ms > END_OF_BURST_MS)
        *pace = (Pace){0};
}
