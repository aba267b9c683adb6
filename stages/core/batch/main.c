/*
 * pgs-batch: change frames in; the same frames out, in batches that each follow their plan.
 *
 * A batch closes when it is full, or when the input is quiet and the next stage has taken all
 * that came before. So a lone commit leaves at once, and batches grow while the next stage is busy.
 */
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/mem.h"
#include "cli/stage.h"
#include "fold.h"
#include "format/batcher.h"
#include "format/header.h"
#include "format/reader.h"

static const Program program = {
    .name = "pgs-batch",
    .summary = "group whole transactions and work out their net effect",
    .example = "pgs-batch <changes.pgs | pgs-apply --target dbname=copy",
    .settings = SETTINGS(SET_BATCH_SIZE),
    .drains = true,
};

enum {
    LONGEST_RECHECK_MS = 16,
    LONGEST_REFILL_MS = 200,
    REFILL_GAP_MS = 10,
};

typedef struct {
    Reader *in;
    Writer *out;
    Batcher batcher;
    Fold *fold;
    bool batching;      /* the current stream holds changes, not a snapshot */
    int64_t full_at_ms; /* when a full batch last left */
    int64_t recheck_ms; /* no event tells when a pipe has emptied */
} Stage;

static void send_batch(Stage *stage)
{
    const Bytes frames = batcher_peek(&stage->batcher);

    if (frames.len > 0) {
        plan_put(writer_buf(stage->out), fold_batch(stage->fold, frames));
        writer_move_in(stage->out, frames);
        batcher_drop(&stage->batcher);
    }
    stage->recheck_ms = 1;
}

static void start_stream(Stage *stage, const Frame *frame)
{
    Header header = header_parse(frame);

    header_require_decoded(&header);
    stage->batching = header.content == CONTENT_CHANGES;
    fold_reset(stage->fold);
    header_free(&header);
}

static void take(Stage *stage, const Frame *frame)
{
    if (frame->kind == FRAME_HEADER) {
        start_stream(stage, frame);
        writer_forward(stage->out, frame);
    } else if (!stage->batching) {
        writer_forward(stage->out, frame);
    } else if (frame->kind == FRAME_END) {
        send_batch(stage);
        writer_forward(stage->out, frame);
    } else if (frame->kind == FRAME_ABORT) {
        send_batch(stage);
        if (stage->batcher.piece_taken)
            writer_forward(stage->out, frame);
        batcher_abort(&stage->batcher);
    } else if (frame->kind != FRAME_PLAN) {
        batcher_add(&stage->batcher, frame);
        reader_release(stage->in);
        while (batcher_is_full(&stage->batcher)) {
            send_batch(stage);
            stage->full_at_ms = clock_ms();
        }
    }
}

static bool output_is_idle(void)
{
    int unread = 0;
    return !io_is_pipe(STDOUT_FILENO) || ioctl(STDOUT_FILENO, FIONREAD, &unread) != 0 || !unread;
}

/*
 * The pipe is empty as soon as the next stage has read a full batch, long before it is done with
 * it. So for a while, a short gap in the input is only the earlier stages getting going again.
 */
static bool is_refilling(Stage *stage)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};

    if (clock_ms() - stage->full_at_ms >= LONGEST_REFILL_MS)
        return false;
    writer_flush(stage->out);
    return io_poll(&input, 1, REFILL_GAP_MS);
}

static void wait_for_input(Stage *stage)
{
    struct pollfd fds[] = {{.fd = STDIN_FILENO, .events = POLLIN}, {.fd = STDOUT_FILENO}};

    if (is_refilling(stage))
        return;
    if (stage->batcher.whole > 0 && output_is_idle())
        send_batch(stage);
    writer_flush(stage->out);

    if (!io_poll(fds, LENGTH(fds), stage->batcher.whole > 0 ? stage->recheck_ms : -1))
        stage->recheck_ms = MIN(stage->recheck_ms * 2, LONGEST_RECHECK_MS);
    if (fds[1].revents)
        writer_die_of_closed_output();
}

int main(int argc, char **argv)
{
    static Settings settings;

    stage_init(&settings, &program, argc, argv);

    Stage stage = {.batcher = batcher_new(setting_number(&settings, SET_BATCH_SIZE)),
                   .fold = fold_new(),
                   .recheck_ms = 1};
    ReadStatus status = READ_FRAME;

    stage.out = writer_open(STDOUT_FILENO);
    stage.in = reader_open_stdin();
    reader_take_early(stage.in);
    for (Frame frame; status == READ_FRAME || status == READ_QUIET;) {
        status = reader_poll(stage.in, &frame);
        if (status == READ_FRAME)
            take(&stage, &frame);
        else if (status == READ_QUIET)
            wait_for_input(&stage);
    }

    send_batch(&stage); /* the whole transactions before any damage */
    writer_close(stage.out);
    if (status != READ_DONE)
        reader_die(stage.in);

    reader_close(stage.in);
    fold_free(stage.fold);
    buf_free(&stage.batcher.frames);
    return PGS_EXIT_OK;
}
