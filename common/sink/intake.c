#include "sink/intake.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/io.h"
#include "base/lines.h"
#include "base/log.h"
#include "format/receipt.h"
#include "sink/deadletter.h"

typedef struct {
    const Courier *courier;
    Lines lines;
    bool is_file;
    uint64_t line_number;
    Buf batch;
    size_t batch_size;
    Lsn due; /* the receipt that the batch earns, or LSN_NONE */
    bool ended;
} Intake;

static void deliver(Intake *intake)
{
    courier_deliver(intake->courier, buf_bytes(&intake->batch));
    buf_reset(&intake->batch, 2 * intake->batch_size);
    if (intake->due == LSN_NONE)
        return;
    courier_note_position(intake->due);
    receipt_write(intake->due);
    intake->due = LSN_NONE;
}

/* Only the lines that pgs-json writes are taken on trust; others have been through a file. */
static bool is_event(const Intake *intake, Bytes line)
{
    static const char fresh[] = "{\"topic\":\"";
    Event event;

    if (strncmp((const char *) line.data, fresh, strlen(fresh)) == 0 && !intake->is_file)
        return true;
    if (!event_parse(line, &event))
        return false;

    json_t *value = json_loadb((const char *) event.value.data, event.value.len,
                               JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    const bool valid = value || event.value.len == 0;

    json_decref(value);
    return valid;
}

static void take_line(Intake *intake, const char *text)
{
    if (intake->line_number++ == 0)
        text += utf8_marks_length(text);

    const Bytes line = {(const uint8_t *) text, strlen(text)};
    const ReceiptKind receipt = receipt_parse(text, &intake->due);

    intake->ended = receipt == RECEIPT_END;
    if (receipt != RECEIPT_INVALID || strspn(text, " \t\r") == line.len)
        return;

    const bool valid = is_event(intake, line);
    if (!valid || intake->batch.len + line.len >= intake->batch_size)
        deliver(intake);
    if (!valid)
        die_hint(
            PGS_EXIT_DAMAGED,
            "The lines before it have been delivered. Give one event a line, in UTF-8 and with "
            "\"value\" last, as pgs-json --keyed writes them.",
            "line %" PRIu64 " of %s is not an event", intake->line_number, intake->lines.name);
    buf_put(&intake->batch, line.data, line.len);
    buf_put_u8(&intake->batch, '\n');
}

/* What is refused again would be read again, for ever. */
static void require_apart(int input_fd, const char *dead_letters)
{
    const int fd = deadletter_open(dead_letters);
    struct stat input;
    struct stat letters;

    if (fstat(input_fd, &input) == 0 && fstat(fd, &letters) == 0 &&
        input.st_dev == letters.st_dev && input.st_ino == letters.st_ino)
        die_hint(PGS_EXIT_USAGE, "Move the file away first, and give its new name.",
                 "cannot send \"%s\", which is the file of dead letters too", dead_letters);
    close(fd);
}

void intake_run(const Courier *courier, const char *path)
{
    char *name = path ? xsprintf("\"%s\"", path) : xstrdup("the input");
    const int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;
    Intake intake = {.courier = courier,
                     .lines = {.fd = fd, .name = name, .any_length = true},
                     .is_file = io_is_file(fd),
                     .batch_size = (size_t) setting_number(courier->settings, SET_BATCH_SIZE)};

    if (fd < 0)
        die(PGS_EXIT_USAGE, "could not open %s: %s", name, strerror(errno));
    if (setting_given(courier->settings, SET_DEAD_LETTER))
        require_apart(fd, setting_text(courier->settings, SET_DEAD_LETTER));

    io_widen_pipe(fd);
    for (bool more = true; more;) {
        if (intake.due != LSN_NONE && !io_ready(fd, POLLIN))
            deliver(&intake);
        more = lines_fill(&intake.lines);
        if (!more && intake.lines.text.len > 0 && !intake.is_file)
            die_secondary(PGS_EXIT_DAMAGED, "the input ends within an event");
        if (!more && intake.lines.text.len > 0)
            buf_put_u8(&intake.lines.text, '\n');
        for (const char *line = NULL; (line = lines_next(&intake.lines));)
            take_line(&intake, line);
    }

    deliver(&intake);
    if (intake.ended)
        receipt_write_end();
    buf_free(&intake.batch);
    lines_free(&intake.lines);
    free(name);
}
