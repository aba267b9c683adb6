#include "gather.h"

#include <stdlib.h>

Gatherer gatherer_new(Applier *applier)
{
    const Batcher batcher = batcher_new(setting_number(applier->settings, SET_BATCH_SIZE));

    return (Gatherer){
        .transactor = transactor_new(applier), .batcher = batcher, .usual_limit = batcher.limit};
}

void gatherer_free(Gatherer *gatherer)
{
    if (gatherer->transactor)
        transactor_free(gatherer->transactor);
    buf_free(&gatherer->batcher.frames);
    free(gatherer->plan.entries);
    *gatherer = (Gatherer){0};
}

static void apply(Gatherer *gatherer)
{
    const Bytes frames = batcher_peek(&gatherer->batcher);
    const Plan *plan = &gatherer->plan;
    const bool as_planned =
        gatherer->planned && frames.len == plan->batch_size && plan_digest(frames) == plan->digest;

    if (frames.len > 0)
        transactor_apply(gatherer->transactor, frames, as_planned ? plan : NULL);
    batcher_drop(&gatherer->batcher);

    gatherer->planned = false;
    gatherer->batcher.limit = gatherer->usual_limit;
}

void gatherer_apply_full(Gatherer *gatherer)
{
    while (batcher_is_full(&gatherer->batcher))
        apply(gatherer);
}

void gatherer_settle(Gatherer *gatherer)
{
    apply(gatherer);
    transactor_settle(gatherer->transactor);
}

int64_t gatherer_rest(Gatherer *gatherer)
{
    apply(gatherer);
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
        apply(gatherer);
        plan_parse(frame, &gatherer->plan);
        gatherer->planned = gatherer->plan.batch_size > 0;
        if (gatherer->planned)
            gatherer->batcher.limit = gatherer->plan.batch_size;
    } else if (frame->kind == FRAME_ABORT) {
        apply(gatherer);
        batcher_abort(&gatherer->batcher);
        transactor_abort(gatherer->transactor);
    } else {
        gatherer->swollen |= frame->whole.len >= SWOLLEN_SIZE;
        batcher_add(&gatherer->batcher, frame);
    }
}
