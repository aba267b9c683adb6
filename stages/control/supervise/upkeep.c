#include "upkeep.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "job/counters.h"
#include "pg/connect.h"
#include "pg/query.h"
#include "source/keyless.h"
#include "source/publication.h"

enum {
    TICK_MS = 250,
    SEQUENCES_MS = 750,
    RETRY_MS = 1000,
    IDLE_FACTOR = 300, /* a chore takes no more than this part of the source's time */
    LONGEST_REST_MS = 2000,
};

/* A chore is done again only once the source has committed something. */
typedef struct {
    char *snapshot; /* from before it was last done; NULL if it is unfinished */
    int64_t due_ms;
    int64_t cost_us;
} Chore;

static bool is_due(const Chore *chore, const char *snapshot)
{
    return clock_ms() >= chore->due_ms &&
           (!chore->snapshot || strcmp(chore->snapshot, snapshot) != 0);
}

/* One slow turn may have been a wait, so the estimate only doubles. */
static void rest(Chore *chore, const char *snapshot, int64_t start_us)
{
    const int64_t cost_us = MAX(clock_us() - start_us, 0);

    free(chore->snapshot);
    chore->snapshot = snapshot ? xstrdup(snapshot) : NULL;
    chore->cost_us = MIN(cost_us, chore->cost_us * 2 + 500);
    chore->due_ms =
        clock_ms() +
        (snapshot ? MIN(chore->cost_us * IDLE_FACTOR / 1000, LONGEST_REST_MS) : RETRY_MS);
}

static char *read_snapshot(Conn *conn)
{
    return query_text(conn, "SELECT pg_current_snapshot()", NO_PARAMS);
}

/* Either side's commits count, since a sequence may reach the target after its last value. */
static void tend_sequences(Chore *chore, SequenceWatch *watch, Conn *source, Conn *target,
                           const char *snapshot)
{
    char *theirs = read_snapshot(target);
    char *both = xsprintf("%s %s", snapshot, theirs);
    const int64_t start_us = clock_us();

    if (is_due(chore, both)) {
        rest(chore, sequences_keep_up(watch, source, target) ? both : NULL, start_us);
        chore->due_ms = MAX(chore->due_ms, clock_ms() + SEQUENCES_MS);
    }
    free(both);
    free(theirs);
}

/* The keys come first, and so are seen to at each start even while the target is away. */
void upkeep_run(const Settings *settings, SinkKind sink)
{
    Conn *source = conn_open(settings, CONN_SOURCE);
    const bool own = publication_made_for_job(source);
    Conn *target = NULL;
    SequenceWatch watch = {0};
    Chore keys = {0};
    Chore sequences = {0};

    if (!own && sink != SINK_TARGET) {
        conn_close(source);
        return;
    }
    query_run(source, "SET plan_cache_mode = force_generic_plan", NO_PARAMS);
    for (;; clock_sleep_ms(TICK_MS)) {
        char *snapshot = read_snapshot(source);
        const int64_t start_us = clock_us();

        /* A table that has lost its key refuses updates meanwhile, so distance earns no rest. */
        if (own && is_due(&keys, snapshot))
            rest(&keys, keyless_tend(source, 0) == KEYLESS_DONE ? snapshot : NULL,
                 start_us + source->round_trip_us);
        if (sink == SINK_TARGET && !target) {
            target = conn_open(settings, CONN_TARGET);
            conn_pair(source, target);
        }
        if (target && clock_ms() >= sequences.due_ms)
            tend_sequences(&sequences, &watch, source, target, snapshot);
        free(snapshot);
    }
}
