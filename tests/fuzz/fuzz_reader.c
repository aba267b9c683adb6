/* The frame reader, and behind it the parser of every kind of frame and pgs-batch's fold. */
#include "core/batch/fold.h"
#include "format/batcher.h"
#include "format/relation.h"
#include "fuzz.h"

typedef struct {
    Batcher batcher;
    Fold *fold;
} Sink;

static void fold_next_batch(Sink *sink)
{
    fold_batch(sink->fold, batcher_peek(&sink->batcher));
    batcher_drop(&sink->batcher);
}

static void take(void *context, const Frame *frame)
{
    Sink *sink = context;

    if (frame->kind == FRAME_END || frame->kind == FRAME_ABORT) {
        fold_next_batch(sink);
        batcher_abort(&sink->batcher);
    } else if (frame->kind != FRAME_HEADER && frame->kind != FRAME_PLAN) {
        batcher_add(&sink->batcher, frame);
        while (batcher_is_full(&sink->batcher))
            fold_next_batch(sink);
    }
}

void fuzz_one(int fd)
{
    Sink sink = {.batcher = {.limit = 1024}, .fold = fold_new()};
    OidMap relations = {0};

    fuzz_each_frame(fd, take, &sink);
    fold_free(sink.fold);
    buf_free(&sink.batcher.frames);

    fuzz_each_frame(fd, fuzz_parse, &relations);
    oidmap_clear(&relations, relation_free);
}
