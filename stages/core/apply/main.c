/* pgs-apply: a snapshot or changes in, a receipt out for each position durable on the target. */
#include <inttypes.h>
#include <unistd.h>

#include "base/io.h"
#include "base/mem.h"
#include "cli/stage.h"
#include "core/apply/commit/gather.h"
#include "core/apply/commit/handover.h"
#include "core/apply/loading/load.h"
#include "core/apply/schema/undone.h"
#include "format/reader.h"
#include "format/receipt.h"
#include "start.h"

static const Program program = {
    .name = "pgs-apply",
    .summary = "write a snapshot or changes to the target, and emit receipts",
    .remark = "Without --job, the job's name is the one in the stream.",
    .example = "pgs-snapshot --source dbname=shop | pgs-apply --target dbname=copy",
    .settings =
        SETTINGS(SET_TARGET, SET_JOB, SET_REPLACE, SET_ON_CONFLICT, SET_SHARD, SET_BATCH_SIZE,
                 SET_READERS, SET_READ_AHEAD, SET_READING, SET_BESIDE, SET_TIMEOUT),
    .drains = true,
};

typedef struct {
    Reader *in;
    Applier applier;
    Loader loader;
    Gatherer gatherer; /* in use while the stream holds changes */
    bool saw_changes;
} Stage;

static void take(Stage *stage, const Frame *frame, FrameKind unit)
{
    if (frame->kind == FRAME_HEADER) {
        start_stream(&stage->applier, frame);
        if (stage->applier.header.content == CONTENT_CHANGES) {
            stage->gatherer = gatherer_new(&stage->applier, stage->in);
            stage->saw_changes = true;
        }
    } else if (stage->applier.header.content == CONTENT_SNAPSHOT) {
        if (frame->kind == FRAME_END)
            loader_finish(&stage->loader);
        else
            loader_take(&stage->loader, frame, unit);
    } else if (frame->kind == FRAME_END) {
        gatherer_settle(&stage->gatherer);
        gatherer_free(&stage->gatherer);
    } else {
        gatherer_take(&stage->gatherer, frame);
        reader_release(stage->in);
        gatherer_apply_full(&stage->gatherer);
    }
}

static void wait_for_input(Stage *stage)
{
    /* In the middle of a planned batch, the rest of it is on its way. */
    const bool listening = stage->gatherer.transactor && !stage->gatherer.planned;
    const int64_t due_ms = listening ? gatherer_rest(&stage->gatherer) : INT64_MAX;
    struct pollfd fds[] = {
        {.fd = STDIN_FILENO, .events = POLLIN},
        {.fd = STDOUT_FILENO},
        {.fd = listening ? PQsocket(stage->applier.target->pg) : -1, .events = POLLIN},
    };

    io_poll(fds, LENGTH(fds), stage->applier.undone.any ? MIN(due_ms, UNDONE_INTERVAL_MS) : due_ms);
    if (fds[1].revents)
        writer_die_of_closed_output();
}

int main(int argc, char **argv)
{
    static Settings settings;

    stage_init(&settings, &program, argc, argv);
    setting_required(&settings, SET_TARGET);

    static Stage stage;
    const bool from_file = io_is_file(STDIN_FILENO); /* so no earlier stage will end the stream */
    ReadStatus status = READ_FRAME;

    stage.applier.settings = &settings;
    stage.in = reader_open_stdin();
    reader_take_early(stage.in);
    stage.loader.applier = &stage.applier;
    for (Frame frame; status == READ_FRAME || status == READ_QUIET;) {
        const FrameKind unit = reader_unit(stage.in);

        status = from_file && stop_is_requested() ? READ_DONE : reader_poll(stage.in, &frame);
        if (status == READ_FRAME)
            take(&stage, &frame, unit);
        else if (status == READ_QUIET)
            wait_for_input(&stage);
    }

    if (stage.gatherer.transactor)
        gatherer_settle(&stage.gatherer); /* the transactions before any damage */
    if (status != READ_DONE)
        reader_die(stage.in);

    if (stage.saw_changes)
        log_info("applied %" PRIu64 " transactions: %" PRIu64 " changes set-wise, %" PRIu64
                 " in order",
                 stage.applier.applied.transactions, stage.applier.applied.set_wise,
                 stage.applier.applied.in_order);
    if (stage.saw_changes)
        handover_require_copies(&stage.applier);
    receipt_write_end();
    gatherer_free(&stage.gatherer);
    applier_close(&stage.applier);
    reader_close(stage.in);
    return PGS_EXIT_OK;
}
