/* pgs-ack: receipts from one or several sinks in, the position that all have reached out. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "base/lines.h"
#include "base/mem.h"
#include "base/write.h"
#include "cli/stage.h"
#include "format/receipt.h"

static const Program program = {
    .name = "pgs-ack",
    .summary = "turn the receipts of sinks into the position to confirm",
    .operands = "[RECEIPTS]...",
    .example = "pgs-stream --feedback f | pgs-decode | pgs-apply | pgs-ack --feedback f",
    .settings = SETTINGS(SET_FEEDBACK),
    .drains = true,
};

typedef struct {
    Lines lines; /* its descriptor is -1 after the input's end */
    Lsn durable;
    bool finished;
} Sink;

static void open_sink(Sink *sink, const char *path)
{
    if (strcmp(path, "-") == 0) {
        sink->lines = (Lines){.fd = STDIN_FILENO, .name = "the input"};
        return;
    }
    /* Without waiting for a writer, so that sinks may open their FIFOs in any order. */
    sink->lines = (Lines){.fd = open(path, O_RDONLY | O_NONBLOCK), .name = path};
    if (sink->lines.fd < 0)
        die(PGS_EXIT_USAGE, "could not open \"%s\": %s", path, strerror(errno));
}

/* By the time a receipt arrives, pgs-stream has the FIFO open; if it does not, it is gone. */
static int open_feedback(const Settings *settings)
{
    const char *path = setting_text(settings, SET_FEEDBACK);
    const int fd = path ? open(path, O_WRONLY | O_APPEND | O_NONBLOCK) : STDOUT_FILENO;

    if (fd < 0 && errno == ENXIO)
        die_secondary(PGS_EXIT_FAILURE, "nothing is reading the feedback FIFO");
    if (fd < 0)
        die_hint(PGS_EXIT_USAGE, "Create it with mkfifo.", "could not open \"%s\": %s", path,
                 strerror(errno));
    return fd;
}

static const char *fifo_to_hang_up;

/* pgs-stream waits for the FIFO to be closed, which it cannot be unless it has been opened. */
static void hang_up(void)
{
    const int fd = open(fifo_to_hang_up, O_WRONLY | O_NONBLOCK);

    if (fd >= 0)
        close(fd);
}

static void feed_back(const Settings *settings, const char *text)
{
    static int fd = -1;
    char *line = xsprintf("%s\n", text);

    if (fd < 0)
        fd = open_feedback(settings);
    if (!write_all(fd, line, strlen(line)))
        die_errno("could not write the feedback");
    free(line);
}

static void read_receipts(const Settings *settings, Sink *sink)
{
    if (!lines_fill(&sink->lines)) {
        if (!sink->finished)
            die_secondary(PGS_EXIT_DAMAGED, "a sink has gone without finishing its receipts");
        sink->lines.fd = -1;
        lines_free(&sink->lines);
    }

    for (const char *line = NULL; (line = lines_next(&sink->lines));) {
        Lsn position = LSN_NONE;
        const ReceiptKind kind = receipt_parse(line, &position);

        if (kind == RECEIPT_INVALID)
            die_hint(PGS_EXIT_DAMAGED, "Put a sink, such as pgs-apply, before pgs-ack.",
                     "%s holds something other than receipts", sink->lines.name);
        if (kind == RECEIPT_AGAIN)
            feed_back(settings, line);
        else
            sink->durable = MAX(sink->durable, position);
        sink->finished = kind == RECEIPT_END;
    }
}

int main(int argc, char **argv)
{
    static Settings settings;
    const Operands paths = stage_init(&settings, &program, argc, argv);
    const size_t count = MAX(paths.count, 1);
    Sink *sinks = xcalloc(count, sizeof *sinks);
    struct pollfd *fds = xcalloc(count, sizeof *fds);
    Lsn confirmed = LSN_NONE;

    fifo_to_hang_up = setting_text(&settings, SET_FEEDBACK);
    if (fifo_to_hang_up)
        (void) atexit(hang_up);
    for (size_t i = 0; i < count; i++)
        open_sink(&sinks[i], paths.count > 0 ? paths.items[i] : "-");

    for (size_t still_open = count; still_open > 0;) {
        for (size_t i = 0; i < count; i++)
            fds[i] = (struct pollfd){.fd = sinks[i].lines.fd, .events = POLLIN};
        io_poll(fds, count, -1);

        Lsn slowest = LSN_NEVER;
        still_open = 0;
        for (size_t i = 0; i < count; i++) {
            if (fds[i].revents)
                read_receipts(&settings, &sinks[i]);
            slowest = MIN(slowest, sinks[i].durable);
            still_open += sinks[i].lines.fd >= 0;
        }
        if (slowest > confirmed) {
            confirmed = slowest;
            feed_back(&settings, lsn_text(confirmed).text);
        }
    }
    free(fds);
    free(sinks);
    return PGS_EXIT_OK;
}
