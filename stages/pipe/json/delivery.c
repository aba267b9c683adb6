#include "delivery.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/mem.h"
#include "base/process.h"
#include "base/units.h"
#include "base/write.h"
#include "cli/stage.h"
#include "cli/supervision.h"
#include "format/receipt.h"
#include "rules/keyed.h"
#include "sink/outfile.h"

enum {
    WRITE_SIZE = 256 * 1024,
    HELD_IN_MEMORY = 1024 * 1024,
    SHORTEST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 10000,
    FIRST_COMPLAINT_MS = 5000,
    NEXT_COMPLAINT_MS = 30000,
};

struct Output {
    const Settings *settings;
    int fd;           /* of stdout, the file, or a temporary file that the command reads */
    char *name;       /* for messages */
    OutFile file;     /* its path is NULL if there is none */
    char *command;    /* or NULL */
    Buf unit;         /* the end of the open unit; */
    int spool_fd;     /* its start, or -1 until some unit has needed that */
    uint64_t spooled; /* bytes */
    Buf unwritten;    /* the end of the batch */
    uint64_t batched; /* bytes */
    uint64_t batch_size;
    Lsn receipted;
};

static Lsn delivered;

/* The supervisor starts its next attempt from here, so that a retry repeats nothing. */
static void pin_position(void)
{
    if (delivered != LSN_NONE)
        supervision_report(REPORT_PIN, SET_START, 0, lsn_text(delivered).text);
}

static int open_temporary(void)
{
    const char *directory = getenv("TMPDIR");
    char *path = xsprintf("%s/pgs-json.XXXXXX", directory && *directory ? directory : "/tmp");
    const int fd = mkostemp(path, O_CLOEXEC);

    if (fd < 0)
        die_errno("could not create temporary file \"%s\"", path);
    unlink(path);
    free(path);
    return fd;
}

static void rewind_temporary(int fd, bool empty)
{
    if (lseek(fd, 0, SEEK_SET) != 0 || (empty && ftruncate(fd, 0) != 0))
        die_errno("could not rewind a temporary file");
}

/* The command gets none of the job's settings, which may hold a password. */
static void prepare_command(Output *output)
{
    const int fd = open_temporary();

    output->command = xstrdup(setting_text(output->settings, SET_EXEC));
    output->name = xstrdup("a temporary file");
    output->fd = dup2(fd, STDIN_FILENO);
    close(fd);

    unsetenv(RUN_DIR_VARIABLE);
    unsetenv(KEY_VARIABLE);
    settings_export(&(Settings){0});
}

Output *output_open(const Settings *settings)
{
    Output *output = xcalloc(1, sizeof *output);

    output->settings = settings;
    output->spool_fd = -1;
    output->batch_size = (uint64_t) setting_number(settings, SET_BATCH_SIZE);
    settings_exclude(settings, SET_OUTPUT, SET_EXEC);
    if (setting_given(settings, SET_OUTPUT)) {
        output->file = outfile_open(setting_text(settings, SET_OUTPUT));
        output->fd = output->file.fd;
        output->name = xsprintf("\"%s\"", output->file.path);
    } else if (setting_given(settings, SET_EXEC)) {
        prepare_command(output);
    } else {
        output->fd = STDOUT_FILENO;
        output->name = xstrdup("the output");
    }
    if (!output->file.path)
        (void) atexit(pin_position);
    return output;
}

static bool gives_receipts(const Output *output)
{
    return output->file.path || output->command;
}

void output_close(Output *output)
{
    if (gives_receipts(output))
        receipt_write_end();
    buf_free(&output->unit);
    buf_free(&output->unwritten);
    free(output->command);
    free(output->name);
    free(output);
}

Bookmark output_resumed_from(const Output *output)
{
    const Bookmark *stored = &output->file.checkpoint.bookmark;

    return stored->position != LSN_NONE
               ? *stored
               : (Bookmark){.position = setting_lsn(output->settings, SET_START)};
}

void output_check_filter(Output *output, uint64_t filter)
{
    Checkpoint *checkpoint = &output->file.checkpoint;

    if (checkpoint->bookmark.position != LSN_NONE)
        header_check_filter(filter, checkpoint->filter);
    checkpoint->filter = filter;
}

static void spool(Output *output)
{
    if (output->spool_fd < 0)
        output->spool_fd = open_temporary();
    if (!write_all(output->spool_fd, output->unit.data, output->unit.len))
        die_errno("could not write a large transaction to a temporary file");
    output->spooled += output->unit.len;
    buf_reset(&output->unit, (size_t) 4 * HELD_IN_MEMORY);
}

Buf *output_unit(Output *output)
{
    if (output->unit.len >= HELD_IN_MEMORY)
        spool(output);
    return &output->unit;
}

static void write_out(Output *output)
{
    if (!write_all(output->fd, output->unwritten.data, output->unwritten.len))
        die_errno("could not write to %s", output->name);
    buf_reset(&output->unwritten, (size_t) 4 * HELD_IN_MEMORY);
}

static void add_to_batch(Output *output, Bytes text)
{
    buf_put(&output->unwritten, text.data, text.len);
    output->batched += text.len;
    if (output->unwritten.len >= WRITE_SIZE)
        write_out(output);
}

static void add_spooled_to_batch(Output *output)
{
    for (uint64_t done = 0; done < output->spooled;) {
        const ssize_t got = pread(output->spool_fd, buf_reserve(&output->unwritten, WRITE_SIZE),
                                  WRITE_SIZE, (off_t) done);
        if (got <= 0)
            die_errno("could not read a temporary file");
        output->unwritten.len += (size_t) got;
        done += (uint64_t) got;
        write_out(output);
    }
    output->batched += output->spooled;
}

void output_release(Output *output, Bytes opening)
{
    add_to_batch(output, opening);
    add_spooled_to_batch(output);
    add_to_batch(output, buf_bytes(&output->unit));
    output_withdraw(output);
}

void output_withdraw(Output *output)
{
    if (output->spooled > 0)
        rewind_temporary(output->spool_fd, true);
    output->spooled = 0;
    buf_reset(&output->unit, (size_t) 4 * HELD_IN_MEMORY);
}

bool output_is_full(const Output *output)
{
    return output->batched >= output->batch_size;
}

/* The command's stdout joins stderr, since ours carries the receipts. */
static int run_command(const Output *output)
{
    char *argv[] = {(char[]){"sh"}, (char[]){"-c"}, output->command, NULL};
    const int64_t start = clock_ms();
    const pid_t pid = process_start(argv, STDERR_FILENO, -1);
    int status = 0;

    for (int64_t patience_ms =
             MIN(FIRST_COMPLAINT_MS, setting_number(output->settings, SET_TIMEOUT));
         !process_wait_for(pid, patience_ms, &status); patience_ms = NEXT_COMPLAINT_MS)
        log_full(LOG_WARNING, NULL, "End it if it hangs; the batch is then given again.",
                 "still waiting for the command, process %d, after %s", (int) pid,
                 duration_text(clock_ms() - start).text);
    return status;
}

/* The command shares our offset in the file, and a program that stops early leaves that there. */
static void require_whole_batch_read(const Output *output)
{
    const off_t offset = lseek(output->fd, 0, SEEK_CUR);

    if ((uint64_t) offset < output->batched)
        die_hint(PGS_EXIT_CONFLICT,
                 "Nothing of the batch was confirmed. Have the command read its standard input to "
                 "the end; if it opens /dev/stdin by name, put \"cat |\" before it.",
                 "the command exited with status 0, but read only %jd of its batch's %" PRIu64
                 " bytes",
                 (intmax_t) offset, output->batched);
}

static void run_until_success(const Output *output)
{
    for (int64_t pause_ms = SHORTEST_PAUSE_MS;; pause_ms = MIN(pause_ms * 2, LONGEST_PAUSE_MS)) {
        rewind_temporary(output->fd, false);

        const int status = run_command(output);
        if (status == 0)
            break;
        if (!stop_is_requested()) {
            log_warning("the command exited with status %d; retrying in %s", status,
                        duration_text(pause_ms).text);
            clock_sleep_ms(pause_ms);
        }
        if (stop_is_requested())
            exit(PGS_EXIT_OK);
    }
    require_whole_batch_read(output);
    rewind_temporary(output->fd, true);
}

void output_deliver(Output *output, const Bookmark *reached)
{
    write_out(output);
    if (output->command && output->batched > 0)
        run_until_success(output);
    output->batched = 0;

    if (!reached || reached->position <= output->receipted)
        return;
    if (output->file.path)
        outfile_checkpoint(&output->file, reached);
    delivered = output->receipted = reached->position;
    if (gives_receipts(output))
        receipt_write(reached->position);
}
