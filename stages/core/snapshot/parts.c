#include "parts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/mem.h"

enum {
    GROUPS_A_JOB = 4,
    MOST_PIECES = 10000,
};

uint32_t work_pieces(const Settings *settings, const Work *work)
{
    const uint64_t split_size = (uint64_t) setting_number(settings, SET_SPLIT_SIZE);
    const uint64_t pieces = (work->size + split_size - 1) / split_size;

    if (!(work->flags & WORK_SPLIT))
        return 1;
    return (uint32_t) MAX(MIN(MIN(pieces, work->pages), MOST_PIECES), 1);
}

void parts_print(const Settings *settings, const WorkList *list)
{
    const uint64_t total = worklist_cost(list);
    const uint64_t groups = (uint64_t) MAX(setting_number(settings, SET_JOBS), 1) * GROUPS_A_JOB;
    const uint64_t group_size = MIN(MAX(total / groups, SMALLEST_PART),
                                    (uint64_t) setting_number(settings, SET_SPLIT_SIZE));

    for (size_t first = 0, end = 0; first < list->count; first = end) {
        const uint32_t pieces = work_pieces(settings, &list->items[first]);
        uint64_t size = list->items[end++].size + TABLE_OVERHEAD;

        while (pieces == 1 && end < list->count && work_pieces(settings, &list->items[end]) == 1 &&
               (size += list->items[end].size + TABLE_OVERHEAD) <= group_size)
            end++;
        for (uint32_t piece = 0; piece < pieces; piece++)
            printf("%zu.%zu.%" PRIu32 "\n", first, end - first, piece);
    }
}

Part part_parse(const Settings *settings, const WorkList *list, const char *text)
{
    char *at = NULL;
    Part part = {.first = strtoul(text, &at, 10)};

    part.count = *at == '.' ? strtoul(at + 1, &at, 10) : 0;
    part.piece = *at == '.' ? strtol(at + 1, &at, 10) : -1;
    if (*at || part.first >= list->count || part.count > list->count - part.first ||
        part.piece < 0 || part.piece >= work_pieces(settings, &list->items[part.first]))
        die_hint(PGS_EXIT_USAGE, "Give \"schema\", \"list\", or a line that \"list\" prints.",
                 "invalid value \"%s\" for \"part\"", text);
    return part;
}
