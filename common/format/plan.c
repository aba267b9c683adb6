#include "format/plan.h"

#include "base/cursor.h"
#include "base/mem.h"

enum {
    ENTRY_SIZE = 8
};

void plan_put(Buf *out, const Plan *plan)
{
    const size_t start = frame_start(out, FRAME_PLAN);

    buf_put_u64(out, plan->batch_size);
    buf_put_u64(out, plan->digest);
    buf_put_u32(out, (uint32_t) plan->count);
    for (size_t i = 0; i < plan->count; i++) {
        buf_put_u32(out, plan->entries[i].round);
        buf_put_u32(out, plan->entries[i].successor);
    }
    frame_finish(out, start);
}

void plan_parse(const Frame *frame, Plan *plan)
{
    Cursor c = cursor_over(frame->payload);

    plan->batch_size = cursor_u64(&c, "a batch's size");
    plan->digest = cursor_u64(&c, "a batch's digest");
    plan->count = cursor_u32(&c, "a plan's length");

    const uint8_t *at = cursor_take(&c, plan->count * ENTRY_SIZE, "a plan's entries");
    plan->entries = xrealloc(plan->entries, plan->count * sizeof(PlanEntry));
    for (size_t i = 0; i < plan->count; i++, at += ENTRY_SIZE) {
        const PlanEntry entry = {load_u32(at), load_u32(at + 4)};

        if (entry.successor != NO_SUCCESSOR &&
            (entry.successor <= i || entry.successor >= plan->count))
            die(PGS_EXIT_DAMAGED, "malformed frame: a plan names a change that does not follow");
        plan->entries[i] = entry;
    }
}
