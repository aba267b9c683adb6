#include "format/segments.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/mem.h"

enum {
    NUMBER_DIGITS = 10,
    START_DIGITS = 16,
};

#define SEALED_SUFFIX ".pgs"
#define PARTIAL_SUFFIX ".pgs.partial"

char *segment_path(const char *directory, uint64_t number, Lsn start, bool partial)
{
    return xsprintf("%s/%0*" PRIu64 "-%0*" PRIX64 "%s", directory, NUMBER_DIGITS, number,
                    START_DIGITS, start, partial ? PARTIAL_SUFFIX : SEALED_SUFFIX);
}

static bool parse_name(const char *name, Segment *segment)
{
    static const char *const suffixes[] = {SEALED_SUFFIX, SEALED_SUFFIX ".zst", SEALED_SUFFIX ".gz",
                                           PARTIAL_SUFFIX};

    if (strspn(name, "0123456789") != NUMBER_DIGITS || name[NUMBER_DIGITS] != '-')
        return false;

    const char *start = name + NUMBER_DIGITS + 1;
    if (strspn(start, "0123456789ABCDEF") != START_DIGITS)
        return false;

    *segment = (Segment){.number = strtoull(name, NULL, 10),
                         .start = strtoull(start, NULL, 16),
                         .partial = strcmp(start + START_DIGITS, PARTIAL_SUFFIX) == 0};
    for (size_t i = 0; i < LENGTH(suffixes); i++) {
        if (strcmp(start + START_DIGITS, suffixes[i]) == 0)
            return true;
    }
    return false;
}

/*
 * Of one segment's forms the best comes first. A compressed one may be half written while the plain
 * one is there, and a partial one beside a sealed one is what copying a live archive leaves.
 */
static int compare(const void *left, const void *right)
{
    const Segment *a = left;
    const Segment *b = right;

    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    return a->partial != b->partial ? a->partial - b->partial : strcmp(a->path, b->path);
}

static void keep_best_forms(Segments *list)
{
    size_t kept = 1;

    qsort(list->items, list->count, sizeof *list->items, compare);
    for (size_t i = 1; i < list->count; i++) {
        const Segment *best = &list->items[kept - 1];
        const Segment segment = list->items[i];

        if (segment.number != best->number)
            list->items[kept++] = segment;
        else if (segment.start == best->start || segment.partial)
            free(segment.path);
        else
            die_hint(PGS_EXIT_CONTINUITY, "Keep each archive in a directory of its own.",
                     "\"%s\" and \"%s\" belong to different archives", best->path, segment.path);
    }
    list->count = kept;
}

Segments segments_list(const char *directory)
{
    DIR *listing = opendir(directory);
    Segments list = {0};

    if (!listing)
        die(PGS_EXIT_USAGE, "could not open \"%s\": %s", directory, strerror(errno));
    for (const struct dirent *entry = NULL; (entry = readdir(listing));) {
        Segment segment;

        if (parse_name(entry->d_name, &segment)) {
            segment.path = xsprintf("%s/%s", directory, entry->d_name);
            *APPEND(list.items, list.count) = segment;
        }
    }
    closedir(listing);
    if (list.count > 0)
        keep_best_forms(&list);
    return list;
}

void segments_free(Segments *segments)
{
    for (size_t i = 0; i < segments->count; i++)
        free(segments->items[i].path);
    free(segments->items);
    *segments = (Segments){0};
}
