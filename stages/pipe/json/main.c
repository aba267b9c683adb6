/* pgs-json: change frames in, JSON out; or, given a file or a command to deliver to, receipts. */
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/io.h"
#include "base/mem.h"
#include "cli/stage.h"
#include "cli/wal2json.h"
#include "format/reader.h"
#include "renderer.h"

static const Program program = {
    .name = "pgs-json",
    .summary = "write a stream as JSON",
    .example = "pgs-json <changes.pgs | jq .new",
    .settings = SETTINGS(SET_FORMAT, SET_OPTION, SET_KEYED, SET_TOPIC_PREFIX, SET_OUTPUT, SET_EXEC,
                         SET_RECEIPTS, SET_DEAD_LETTER, SET_BATCH_SIZE, SET_START, SET_READING,
                         SET_TIME_ZONE, SET_TIMEOUT),
    .drains = true,
};

static Feed describe_feed(const Settings *settings)
{
    Feed feed = {.dialect = dialect_of(settings),
                 .wal2json = wal2json_of(settings),
                 .keyed = dialect_is_keyed(settings),
                 .prefix = dialect_topic_prefix(settings)};

    if (feed.dialect.format == FORMAT_WAL2JSON)
        feed.style = feed.wal2json->version == 1 ? &version1_style : &version2_style;
    else
        feed.style = feed.dialect.format == FORMAT_FLAT ? &flat_style : &debezium_style;
    return feed;
}

static void choose_time_zone(const Settings *settings)
{
    const char *zone = setting_text(settings, SET_TIME_ZONE);

    if (wal2json_of(settings)->timestamp) {
        setenv("TZ", zone ? zone : "UTC0", 1);
        tzset();
    }
}

static void wait_for_input(int input_fd)
{
    struct pollfd fds[] = {{.fd = input_fd, .events = POLLIN}, {.fd = STDOUT_FILENO}};

    io_poll(fds, LENGTH(fds), -1);
    if (fds[1].revents)
        writer_die_of_closed_output();
}

int main(int argc, char **argv)
{
    static Settings settings;

    stage_init(&settings, &program, argc, argv);

    const Feed feed = describe_feed(&settings);
    const int input_fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    Reader *in = reader_open(input_fd, "the input");
    Output *output = output_open(&settings);
    Renderer *renderer = renderer_new(&settings, feed, output);

    choose_time_zone(&settings);
    for (ReadStatus status = READ_FRAME; status != READ_DONE;) {
        Frame frame;

        status = reader_poll(in, &frame);

        /* What came before a gap, or before any damage, is delivered. */
        if (status != READ_FRAME || frame.kind == FRAME_HEADER || output_is_full(output))
            output_deliver(output, renderer_reached(renderer));

        if (status == READ_FRAME)
            renderer_take(&settings, renderer, &frame);
        else if (status == READ_QUIET)
            wait_for_input(input_fd);
        else if (status != READ_DONE)
            reader_die(in);
    }

    if (!stop_is_requested())
        renderer_require_whole_snapshot(renderer);
    renderer_free(renderer);
    output_close(output);
    reader_close(in);
    return PGS_EXIT_OK;
}
