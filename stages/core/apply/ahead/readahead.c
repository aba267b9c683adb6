#include "readahead.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/mem.h"
#include "core/apply/rows/ordered.h"
#include "core/apply/rows/setwise.h"
#include "gauge.h"
#include "lookup.h"
#include "scout.h"

enum {
    LEASE_MS = 5000,
    SLICES_AHEAD = 2,
    SLICES_AVERAGED = 8,
    PATIENCE_FACTOR = 2,   /* times the usual slice's duration */
    BUFFERS_A_CHANGE = 32, /* of a slice; with fewer, pages would be evicted before their turn */

    SHORTEST_BATCH = 64, /* changes; a shorter one is never on trial */
    SHORTEST_TRIAL = 8,
    LONGEST_TRIAL = 128, /* times the shortest */
    TRUST_FACTOR = 50,   /* a quick batch answers for this many times its own duration */
    LONGEST_TRUST_MS = 10000,

    /* Well above what a change in memory takes, and a read from the kernel's cache. */
    SLOW_CHANGE_US = 100,
    SLOW_READ_US = 100,
    LEAST_EVIDENCE_US = 25000,  /* and above a wait for the processor */
    CHANGES_A_READ = 8,         /* with fewer reads, something else has been slow */
    FEWEST_CHANGES_JUDGED = 32, /* a shorter slice needs the reads of this many */
    TABLE_US = 100,             /* what a slice may take for each of its tables, */
    PREPARE_US = 2000,          /* and for each statement that is new to the session */
};

typedef struct {
    ReadAhead *ahead;
    Pipeline *pipeline;
    const Range *range;
    Operation *operations; /* NULL if the items go in order */
    size_t count;
    size_t sent;
    size_t posted;
    size_t at;          /* the start of the slice that the writer is working on */
    int64_t late_at_us; /* for that slice */
} Walk;

/* A change to a row, on its way into a lookup. */
typedef struct {
    const Table *table;
    FrameKind kind;
    size_t index;
} Stop;

ReadAhead readahead_new(const Settings *settings)
{
    return (ReadAhead){
        .most_readers = (size_t) MIN(setting_number(settings, SET_READERS), MOST_READERS),
        .always = strcmp(setting_text(settings, SET_READ_AHEAD), "always") == 0,
    };
}

void readahead_free(ReadAhead *ahead)
{
    crew_free(ahead->crew);
    *ahead = (ReadAhead){0};
}

/* NULL unless it changes a row. */
static const Table *table_at(const Walk *walk, size_t index)
{
    return walk->range->items[walk->operations ? walk->operations[index].first : index].table;
}

static Row row_at(const Walk *walk, size_t index)
{
    const Operation alone = {.first = (uint32_t) index, .last = (uint32_t) index};

    return operation_row(walk->operations ? &walk->operations[index] : &alone, walk->range->items);
}

/* Sends at least so many changes, or all that are left. */
static void send_slice(Walk *walk, size_t length)
{
    const Item *items = walk->range->items;
    const size_t rest = walk->count - walk->sent;

    length = MIN(length, rest);
    if (walk->operations)
        length = setwise_send(walk->pipeline, items, walk->operations + walk->sent, rest, length);
    else
        ordered_send(walk->pipeline, items + walk->sent, length);
    walk->sent += length;
}

static int compare_stops(const void *left, const void *right)
{
    const Stop *a = left;
    const Stop *b = right;

    if (a->table != b->table)
        return (uintptr_t) a->table < (uintptr_t) b->table ? -1 : 1;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    return a->index < b->index ? -1 : a->index > b->index;
}

/*
 * The next changes to rows, by table and kind; newly allocated. Readers keep away from a table that
 * the writer is to truncate, and from one where they would run a cast that it does not.
 */
static Stop *list_stops(const Walk *walk, size_t from, size_t to, size_t *count)
{
    Stop *stops = xcalloc(to - from, sizeof *stops);

    *count = 0;
    for (size_t i = from; i < to; i++) {
        const Table *table = table_at(walk, i);

        if (table && !table->truncated && table->target->casts_from_text)
            stops[(*count)++] = (Stop){table, row_at(walk, i).kind, i};
    }
    qsort(stops, *count, sizeof *stops, compare_stops);
    return stops;
}

/* The slice that the writer is at is shared among all the readers. Fuller lookups cost less. */
static void post_slice(Walk *walk)
{
    const size_t length = walk->ahead->slice;
    const size_t most = walk->posted == walk->at ? LOOKUP_ROWS / 4 : LOOKUP_ROWS;
    /* A reader that must learn a table for each lookup would only add to the load. */
    const size_t fewest = walk->range->table_count > MOST_PROBES / 2 ? LOOKUP_ROWS / 4 : 1;
    const size_t to = MIN(walk->posted + length, walk->count);
    size_t count = 0;
    Stop *stops = list_stops(walk, walk->posted, to, &count);
    Buf lookup = {0};

    for (size_t first = 0, end = 0; first < count; first = end) {
        const Stop *stop = &stops[first];

        while (end < MIN(count, first + most) && stops[end].table == stop->table &&
               stops[end].kind == stop->kind)
            end++;
        if (end - first < fewest)
            continue;
        lookup_start(&lookup, stop->table, stop->kind, walk->ahead->place + stops[end - 1].index);
        for (size_t i = first; i < end; i++) {
            const Row row = row_at(walk, stops[i].index);
            lookup_add(&lookup, stop->table, &row);
        }
        crew_post(walk->ahead->crew, buf_bytes(&lookup));
    }
    walk->posted = to;
    buf_free(&lookup);
    free(stops);
}

static bool is_leased(const ReadAhead *ahead)
{
    return ahead->readers > 0 && clock_ms() < ahead->lease_until_ms;
}

/* Readers take at most half of the connections that would be free without them. */
static void grant_lease(ReadAhead *ahead, Conn *writer)
{
    if (!ahead->crew)
        ahead->crew = crew_new();
    if (!ahead->crew)
        return;

    const size_t present = crew_size(ahead->crew);
    const int64_t room = (gauge_free_connections(writer) + (int64_t) present) / 2;

    ahead->readers = MIN(ahead->most_readers, (size_t) MAX(room, 0));
    ahead->slice =
        MIN(ahead->readers * LOOKUP_ROWS / 2, (size_t) gauge_buffers(writer) / BUFFERS_A_CHANGE);
    ahead->slice = MAX(ahead->slice, LOOKUP_ROWS);
    ahead->lease_until_ms = clock_ms() + LEASE_MS;
    if (ahead->readers == 0)
        ahead->whole_until_ms = ahead->lease_until_ms;
    if (ahead->readers != present)
        log_debug("reading ahead with %zu readers", ahead->readers);
    crew_resize(ahead->crew, writer, ahead->readers);
}

static void post_window(Walk *walk)
{
    const size_t end = MIN(walk->at + (1 + SLICES_AHEAD) * walk->ahead->slice, walk->count);

    while (is_leased(walk->ahead) && walk->posted < end)
        post_slice(walk);
}

/*
 * Pages that have only been read ahead are the least used of all, so now and then the server's
 * clock sweep evicts just those. A slice that is late is the sign, and they are then read again.
 */
static bool post_again_if_late(void *context, int socket)
{
    Walk *walk = context;
    struct pollfd answer = {.fd = socket, .events = POLLIN};
    const int64_t left_us = walk->late_at_us - clock_us();

    if (left_us > 0 && io_poll(&answer, 1, left_us / 1000 + 1))
        return true;
    walk->posted = walk->at;
    post_window(walk);
    return false;
}

static void write_behind_readers(Walk *walk)
{
    ReadAhead *ahead = walk->ahead;
    Pipeline *pipeline = walk->pipeline;
    const Meanwhile usual = pipeline->meanwhile;
    const int64_t start_us = clock_us();
    const bool was_ahead = walk->posted > walk->sent;

    walk->at = walk->sent;
    walk->posted = MAX(walk->posted, walk->sent);
    post_window(walk);
    send_slice(walk, ahead->slice);

    walk->late_at_us = start_us + PATIENCE_FACTOR * ahead->slice_us;
    if (was_ahead && ahead->slice_us > 0)
        pipeline->meanwhile = (Meanwhile){post_again_if_late, walk};
    pipeline_finish(pipeline);
    pipeline->meanwhile = usual;

    crew_pass(ahead->crew, ahead->place + walk->sent);
    if (was_ahead)
        ahead->slice_us +=
            (clock_us() - start_us - ahead->slice_us) / (ahead->slice_us ? SLICES_AVERAGED : 1);
}

/* Returns how many there are, and lists their OIDs on the target with their partitions'. */
static size_t list_tables(const Walk *walk, size_t length, Buf *oids)
{
    size_t stop_count = 0;
    size_t count = 0;
    Stop *stops = list_stops(walk, walk->sent, MIN(walk->sent + length, walk->count), &stop_count);

    for (size_t i = 0; i < stop_count; i++) {
        const char *family = stops[i].table->target->family;

        if (i == 0 || stops[i].table != stops[i - 1].table)
            buf_printf(oids, "%s%.*s", count++ > 0 ? "," : "", (int) strlen(family) - 2,
                       family + 1);
    }
    free(stops);
    return count;
}

/* Times a slice that no reader has seen, and grants a lease if it waited on reads. */
static void write_on_trial(Walk *walk, size_t length)
{
    ReadAhead *ahead = walk->ahead;
    Pipeline *pipeline = walk->pipeline;
    Conn *writer = pipeline->conn;
    Buf oids = {0};
    const size_t tables = list_tables(walk, length, &oids);
    const bool counts_reads = ahead->was_slow && pipeline_finish(pipeline);
    const int64_t reads_before = counts_reads ? gauge_reads(writer, buf_str(&oids)) : 0;
    const uint64_t prepared_before = pipeline->prepared;
    const size_t from = walk->sent;
    const int64_t start_us = clock_us();

    send_slice(walk, length);
    pipeline_finish(pipeline);

    const int64_t changes = (int64_t) (walk->sent - from);
    const int64_t took_us = clock_us() - start_us - writer->round_trip_us -
                            (int64_t) tables * TABLE_US -
                            (int64_t) (pipeline->prepared - prepared_before) * PREPARE_US;

    ahead->was_slow = took_us >= changes * SLOW_CHANGE_US;
    if (counts_reads && ahead->was_slow && took_us >= LEAST_EVIDENCE_US && !pipeline->failed) {
        const int64_t reads = gauge_reads(writer, buf_str(&oids)) - reads_before;

        if (reads * CHANGES_A_READ >= MAX(changes, FEWEST_CHANGES_JUDGED) &&
            took_us >= reads * SLOW_READ_US)
            grant_lease(ahead, writer);
    }
    buf_free(&oids);
}

static void write_in_slices(Walk *walk)
{
    ReadAhead *ahead = walk->ahead;
    Pipeline *pipeline = walk->pipeline;

    /* A trial must outlast the round trip that it costs. */
    const size_t shortest =
        SHORTEST_TRIAL + (size_t) pipeline->conn->round_trip_us / SLOW_CHANGE_US;
    const int64_t start_ms = clock_ms();
    size_t length = shortest;
    bool led = false;

    while (walk->sent < walk->count && !pipeline->failed) {
        if (ahead->always && clock_ms() >= ahead->lease_until_ms && pipeline_finish(pipeline))
            grant_lease(ahead, pipeline->conn);

        if (is_leased(ahead) || walk->sent < walk->posted) {
            write_behind_readers(walk);
            length = shortest;
            led = true;
        } else if (clock_ms() < ahead->whole_until_ms) {
            send_slice(walk, walk->count);
            return;
        } else {
            write_on_trial(walk, length);
            length = MIN(length * 2, LONGEST_TRIAL * shortest);
        }
    }
    if (!led && !is_leased(ahead))
        ahead->whole_until_ms =
            clock_ms() + MIN((clock_ms() - start_ms) * TRUST_FACTOR, LONGEST_TRUST_MS);
}

void readahead_write(ReadAhead *ahead, Pipeline *pipeline, const Range *range, const Plan *plan)
{
    Walk walk = {ahead, pipeline, range, .count = range->item_count};

    if (plan)
        walk.operations = setwise_list(range->items, plan, &walk.count);

    /* Readers that were left idle have gone, and the lease with them. */
    if (is_leased(ahead) && crew_size(ahead->crew) == 0)
        ahead->readers = 0;
    if (ahead->most_readers > 0 && (ahead->always || walk.count >= SHORTEST_BATCH))
        write_in_slices(&walk);
    else
        send_slice(&walk, walk.count);

    ahead->place += walk.count;
    if (ahead->crew)
        crew_pass(ahead->crew, ahead->place);
    free(walk.operations);
}
