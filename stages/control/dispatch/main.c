/*
 * pgs-dispatch: has a job, or a part of a copy, done by one of several hosts, and by the next if
 * that one is lost. Doing either twice is harmless, since the target records what it has.
 */
#include "base/clock.h"
#include "base/mem.h"
#include "cli/stage.h"
#include "job/protocol.h"
#include "visit.h"

static const Program program = {
    .name = "pgs-dispatch",
    .summary = "run a job, or a part of a copy, on one of several hosts, and move it if that dies",
    .example = "pgs-dispatch --hosts hosts --config shop.json",
    .settings = SETTINGS(SET_HOSTS, SET_TURN, SET_PART, SET_TIMEOUT),
    .drains = true,
};

enum {
    SHORTEST_PAUSE_MS = 250,
    LONGEST_PAUSE_MS = 10000,
};

/* Asks each host once, from `first` on, unless one sees the work through. */
static Outcome go_round(const Settings *settings, const Hosts *hosts, size_t first, Bytes order)
{
    Outcome round = {0};

    for (size_t i = 0; i < hosts->count && !stop_is_requested(); i++) {
        const Host *host = &hosts->items[(first + i) % hosts->count];
        const Outcome outcome = visit(settings, host, order);

        if (outcome.finished)
            return outcome;
        if (!stop_is_requested())
            log_warning("%s host \"%s\": %s", outcome.started ? "lost" : "could not use",
                        host->label, outcome.trouble);
        round.started |= outcome.started;
    }
    return round;
}

int main(int argc, char **argv)
{
    static Settings settings;

    stage_init(&settings, &program, argc, argv);
    setting_required(&settings, SET_HOSTS);

    const Hosts *hosts = hosts_of(&settings);
    const size_t first =
        hosts_index_of_turn(hosts_of(&settings), (uint64_t) setting_number(&settings, SET_TURN));
    const int64_t deadline_ms = clock_ms() + setting_number(&settings, SET_TIMEOUT);
    bool ever_started = false;
    Outcome outcome = {0};
    Buf order = {0};

    /* The session of a host that has died holds the job's claim for a while. */
    setting_put(&settings, SET_TAKE_OVER, "true");
    order_put(&settings, &order);

    for (int64_t pause_ms = SHORTEST_PAUSE_MS;; pause_ms = MIN(pause_ms * 2, LONGEST_PAUSE_MS)) {
        outcome = go_round(&settings, hosts, first, buf_bytes(&order));
        if (outcome.finished || stop_is_requested())
            break;

        /* Until a host has once taken the work, the file or the keys may be wrong. */
        ever_started |= outcome.started;
        if (!ever_started && clock_ms() + pause_ms >= deadline_ms)
            die_hint(PGS_EXIT_FAILURE,
                     "Check that \"ssh HOST pgs --version\" works, and asks nothing.",
                     "could not use any host of \"%s\"", setting_text(&settings, SET_HOSTS));
        clock_sleep_ms(pause_ms);
    }
    buf_free(&order);
    return outcome.code;
}
