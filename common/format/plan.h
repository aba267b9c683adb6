/*
 * The PLAN frame: how the batch of frames after it can be applied in sets.
 *
 * Each INSERT, UPDATE, DELETE and TRUNCATE of the batch, in source order, has a round. Changes of
 * one round touch different rows, so rounds may be applied in turn, each in any order. A change may
 * also name a successor: the next change to its row, which leaves nothing of it standing. A chain
 * of successors can be applied as one change, in the round of its first, to the row that its first
 * names, with the values of its last.
 *
 * A plan is a hint. It carries a digest of its frames, so a stage that alters them voids it.
 */
#ifndef PGS_FORMAT_PLAN_H
#define PGS_FORMAT_PLAN_H

#include "format/frame.h"

enum {
    NO_SUCCESSOR = 0, /* the first change cannot be anyone's successor */
};

typedef struct {
    uint32_t round;
    uint32_t successor; /* an index into the plan's entries */
} PlanEntry;

typedef struct {
    uint64_t batch_size; /* in bytes */
    uint64_t digest;
    PlanEntry *entries;
    size_t count;
} Plan;

static inline bool plan_covers(FrameKind kind)
{
    return frame_is_row_change(kind) || kind == FRAME_TRUNCATE;
}

/* The digest of a batch, from that of its frames before this one. It starts at 0. */
static inline uint64_t plan_digest(uint64_t so_far, const Frame *frame)
{
    return so_far * UINT64_C(0x100000001b3) + frame_checksum(frame);
}

void plan_put(Buf *out, const Plan *plan);

/* Replaces the contents of `plan`, which starts out zeroed. */
void plan_parse(const Frame *frame, Plan *plan);

#endif
