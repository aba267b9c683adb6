#include "gather.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"
#include "base/stop.h"

enum {
    SMALL_BUFFER = 256 * 1024, /* which is kept outside a backlog */
    LONGEST_POLL_MS = 100,     /* since no poll shows an answer that TLS has buffered */
};

Gatherer gatherer_new(Applier *applier, Reader *in)
{
    const Batcher batcher = batcher_new(setting_number(applier->settings, SET_BATCH_SIZE));

    return (Gatherer){.transactor = transactor_new(applier),
                      .in = in,
                      .batcher = batcher,
                      .usual_limit = batcher.limit};
}

void gatherer_free(Gatherer *gatherer)
{
    if (gatherer->transactor)
        transactor_free(gatherer->transactor);
    buf_free(&gatherer->batcher.frames);
    buf_free(&gatherer->applying);
    free(gatherer->plan.entries);
    free(gatherer->applying_plan.entries);
    *gatherer = (Gatherer){0};
}

static void take_plan(Gatherer *gatherer, const Frame *frame)
{
    plan_parse(frame, &gatherer->plan);
    gatherer->planned = gatherer->plan.batch_size > 0 && gatherer->batcher.frames.len == 0;
    gatherer->digest = 0;
    if (gatherer->planned)
        gatherer->batcher.limit = gatherer->plan.batch_size;
}

static void take_member(Gatherer *gatherer, const Frame *frame)
{
    gatherer->swollen |= frame->whole.len >= SWOLLEN_SIZE;
    gatherer->digest = plan_digest(gatherer->digest, frame);
    batcher_add(&gatherer->batcher, frame);
}

/* A smaller batch is a sign that no more are waiting, and a larger has a row not to be held twice.
 */
static bool is_of_usual_size(const Gatherer *gatherer, size_t size)
{
    return size >= gatherer->usual_limit / 2 && size <= gatherer->usual_limit * 2;
}

/*
 * Takes in the next planned batch until the socket has something to read. False if there is no more
 * to be done, and whatever has stopped it is left for the stage's own loop.
 */
static bool read_on(void *context, int socket)
{
    Gatherer *gatherer = context;
    struct pollfd fds[] = {{.fd = socket, .events = POLLIN},
                           {.fd = STDIN_FILENO, .events = POLLIN}};

    while (!stop_is_requested() && !batcher_is_full(&gatherer->batcher) &&
           (!gatherer->planned || is_of_usual_size(gatherer, gatherer->plan.batch_size))) {
        FrameKind kind = FRAME_END;
        Frame frame;
        ReadStatus status = reader_peek(gatherer->in, &kind);

        if (status == READ_FRAME &&
            (kind == FRAME_END || kind == FRAME_ABORT || (kind == FRAME_PLAN) == gatherer->planned))
            return false;
        if (status == READ_FRAME)
            status = reader_poll(gatherer->in, &frame);

        if (status == READ_FRAME && kind == FRAME_PLAN)
            take_plan(gatherer, &frame);
        else if (status == READ_FRAME)
            take_member(gatherer, &frame);
        else if (status != READ_QUIET)
            return false;
        else if (!io_poll(fds, LENGTH(fds), LONGEST_POLL_MS) || fds[0].revents)
            return true;
    }
    return false;
}

static void apply(Gatherer *gatherer, bool may_read_on)
{
    const Plan plan = gatherer->plan;
    Buf *frames = &gatherer->applying;

    batcher_take(&gatherer->batcher, frames);

    const bool as_planned = gatherer->planned && gatherer->batcher.frames.len == 0 &&
                            frames->len == plan.batch_size && gatherer->digest == plan.digest;

    gatherer->plan = gatherer->applying_plan;
    gatherer->applying_plan = plan;
    gatherer->planned = false;
    gatherer->batcher.limit = gatherer->usual_limit;
    may_read_on &= as_planned && is_of_usual_size(gatherer, frames->len);

    if (frames->len > 0)
        transactor_apply(gatherer->transactor, buf_bytes(frames), as_planned ? &plan : NULL,
                         (Meanwhile){may_read_on ? read_on : NULL, gatherer});
    buf_reset(frames, may_read_on ? SIZE_MAX : SMALL_BUFFER);
}

void gatherer_apply_full(Gatherer *gatherer)
{
    while (batcher_is_full(&gatherer->batcher))
        apply(gatherer, true);
}

void gatherer_settle(Gatherer *gatherer)
{
    apply(gatherer, false);
    transactor_settle(gatherer->transactor);
}

int64_t gatherer_rest(Gatherer *gatherer)
{
    apply(gatherer, false);
    if (gatherer->swollen && !gatherer->batcher.in_transaction) {
        transactor_reconnect(gatherer->transactor);
        gatherer->swollen = false;
    }

    const int64_t due_ms = transactor_rest(gatherer->transactor);
    transactor_heed_others(gatherer->transactor);
    return due_ms;
}

void gatherer_take(Gatherer *gatherer, const Frame *frame)
{
    if (frame->kind == FRAME_PLAN) {
        apply(gatherer, false);
        take_plan(gatherer, frame);
    } else if (frame->kind == FRAME_ABORT) {
        apply(gatherer, false);
        batcher_abort(&gatherer->batcher);
        transactor_abort(gatherer->transactor);
    } else {
        take_member(gatherer, frame);
    }
}
