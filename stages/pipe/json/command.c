#include "command.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sysexits.h>
#include <unistd.h>

#include "base/io.h"
#include "base/log.h"
#include "base/process.h"
#include "base/units.h"
#include "base/write.h"
#include "cli/dialect.h"
#include "cli/supervision.h"
#include "rules/keyed.h"
#include "sink/courier.h"
#include "sink/deadletter.h"

enum {
    FIRST_COMPLAINT_MS = 5000,
    NEXT_COMPLAINT_MS = 30000,
    FAILURES_BEFORE_DOUBT = 5,
    LARGEST_WITNESS = 1024 * 1024,
    NOT_EXECUTABLE = 126,
};

typedef struct {
    size_t end;
    Lsn position;
} Unit;

struct ShellCommand {
    const Settings *settings;
    char *text;
    bool by_lines; /* each is an event; or else only a unit is */
    int batch_fd;
    int part_fd; /* for anything but the whole batch */
    Bytes batch; /* mapped while it is delivered, and read only if it has to be halved */
    uint64_t lines;
    Unit *units;
    size_t unit_count;
    Buf witness; /* the last event that it has taken */
    int32_t failures;
};

/* The command gets none of the job's settings, which may hold a password. */
ShellCommand *command_open(const Settings *settings)
{
    ShellCommand *command = xcalloc(1, sizeof *command);

    *command = (ShellCommand){.settings = settings,
                              .text = xstrdup(setting_text(settings, SET_EXEC)),
                              .by_lines = dialect_of(settings).format != FORMAT_WAL2JSON,
                              .batch_fd = io_open_temporary(),
                              .part_fd = io_open_temporary()};
    if (setting_given(settings, SET_DEAD_LETTER))
        close(deadletter_open(setting_text(settings, SET_DEAD_LETTER)));
    unsetenv(RUN_DIR_VARIABLE);
    unsetenv(KEY_VARIABLE);
    unsetenv(WEBHOOK_SECRET_VARIABLE);
    settings_export(&(Settings){0});
    return command;
}

void command_close(ShellCommand *command)
{
    buf_free(&command->witness);
    free(command->units);
    free(command->text);
    free(command);
}

static uint64_t count_lines(Bytes text)
{
    uint64_t count = 0;

    for (; text.len > 0; count++)
        event_take_line(&text);
    return count;
}

static void append(int fd, Bytes text)
{
    if (!write_all(fd, text.data, text.len))
        die_errno("could not write to a temporary file");
}

void command_add(ShellCommand *command, Bytes text)
{
    append(command->batch_fd, text);
    command->lines += count_lines(text) - (text.len > 0 && text.data[text.len - 1] != '\n');
}

void command_end_unit(ShellCommand *command, uint64_t size, Lsn position)
{
    if (size > (command->unit_count > 0 ? command->units[command->unit_count - 1].end : 0))
        *APPEND(command->units, command->unit_count) = (Unit){size, position};
}

/* Its stdout joins stderr, since ours carries the receipts. */
static int wait_for_shell(const ShellCommand *command)
{
    char *argv[] = {(char[]){"sh"}, (char[]){"-c"}, command->text, NULL};
    const int64_t timeout_ms = setting_number(command->settings, SET_TIMEOUT);
    const int64_t start = clock_ms();
    const pid_t pid = process_start(argv, STDERR_FILENO, -1);
    int status = 0;

    for (int64_t patience_ms = MIN(FIRST_COMPLAINT_MS, timeout_ms);
         !process_wait_for(pid, patience_ms, &status); patience_ms = NEXT_COMPLAINT_MS) {
        char *complaint = xsprintf("still waiting for the command, process %d, after %s", (int) pid,
                                   duration_text(clock_ms() - start).text);

        log_full(LOG_WARNING, NULL, "End it if it hangs; the batch is then given again.", "%s",
                 complaint);
        if (patience_ms == NEXT_COMPLAINT_MS || patience_ms == timeout_ms)
            courier_note_stall(complaint);
        free(complaint);
    }
    return status;
}

static bool is_whole_batch(const ShellCommand *command, Bytes text)
{
    return text.data == command->batch.data && text.len == command->batch.len;
}

/* The command shares our offset in the file, and a program that stops early leaves that there. */
static int run(const ShellCommand *command, Bytes input)
{
    const int fd = is_whole_batch(command, input) ? command->batch_fd : command->part_fd;

    if (fd == command->part_fd) {
        io_rewind(fd, true);
        append(fd, input);
    }
    io_rewind(fd, false);
    dup2(fd, STDIN_FILENO);

    const int status = wait_for_shell(command);
    const off_t offset = lseek(fd, 0, SEEK_CUR);

    if (status == 0 && (uint64_t) offset < input.len)
        die_hint(PGS_EXIT_CONFLICT,
                 "Nothing of the batch was confirmed. Have the command read its standard input to "
                 "the end; if it opens /dev/stdin by name, put \"cat |\" before it.",
                 "the command exited with status 0, but read only %jd of its batch's %zu bytes",
                 (intmax_t) offset, input.len);
    return status;
}

/* The unit that has the byte at this place. */
static const Unit *unit_at(const ShellCommand *command, const uint8_t *place)
{
    const Unit *unit = command->units;

    while (command->batch.data + unit->end <= place)
        unit++;
    return unit;
}

static const uint8_t *start_of(const ShellCommand *command, const Unit *unit)
{
    return command->batch.data + (unit > command->units ? unit[-1].end : 0);
}

/* Only the transaction at fault is ever split. */
static size_t halve(void *context, Bytes text)
{
    const ShellCommand *command = context;
    const Unit *first = unit_at(command, text.data);
    const Unit *last = unit_at(command, text.data + text.len - 1);

    if (first == last)
        return command->by_lines ? event_halve_lines(text) : 0;
    return (size_t) (start_of(command, first + (last - first + 1) / 2) - text.data);
}

static Event identify(void *context, Bytes text)
{
    const ShellCommand *command = context;
    const Unit *unit = unit_at(command, text.data);
    const uint8_t *start = start_of(command, unit);
    const Bytes line = {text.data, text.len - 1};
    Event event;

    if (setting_is_on(command->settings, SET_KEYED) && event_parse(line, &event))
        return event;
    return (Event){.lsn = unit->position,
                   .seq = count_lines((Bytes){start, (size_t) (text.data - start)}) + 1,
                   .value = line};
}

static void keep_witness(ShellCommand *command, Bytes taken)
{
    const uint8_t *end = taken.data + taken.len;
    const uint8_t *start = MAX(start_of(command, unit_at(command, end - 1)), taken.data);
    const uint8_t *newline =
        command->by_lines ? memrchr(start, '\n', (size_t) (end - 1 - start)) : NULL;

    start = newline ? newline + 1 : start;
    command->witness.len = 0;
    if (end - start <= LARGEST_WITNESS)
        buf_put(&command->witness, start, (size_t) (end - start));
}

static bool is_in_doubt(ShellCommand *command, Bytes text, int status)
{
    const bool searching = !is_whole_batch(command, text) && halve(command, text) > 0;

    if (status == 0 || status == EX_TEMPFAIL || status == NOT_EXECUTABLE ||
        status == PROGRAM_NOT_FOUND)
        return false;
    return ++command->failures >= FAILURES_BEFORE_DOUBT || searching;
}

static Attempt send_batch(void *context, Bytes text)
{
    ShellCommand *command = context;
    int status = run(command, text);
    const bool tried =
        is_in_doubt(command, text, status) && run(command, buf_bytes(&command->witness)) == 0;
    Attempt attempt = {0};

    status = tried ? run(command, text) : status;
    if (tried || status == 0)
        command->failures = 0;
    if (status != 0) {
        attempt_fail(&attempt, tried && status != EX_TEMPFAIL ? ANSWER_REFUSED : ANSWER_LATER,
                     "the command exited with status %d", status);
        return attempt;
    }
    keep_witness(command, text);
    return (Attempt){.taken = text.len,
                     .count = is_whole_batch(command, text) ? command->lines : count_lines(text)};
}

void command_deliver(ShellCommand *command)
{
    if (command->unit_count == 0)
        return;

    const size_t size = command->units[command->unit_count - 1].end;
    void *batch = mmap(NULL, size, PROT_READ, MAP_SHARED, command->batch_fd, 0);

    if (batch == MAP_FAILED) /* NOLINT(performance-no-int-to-ptr) */
        die_errno("could not read a temporary file");
    command->batch = (Bytes){batch, size};
    courier_deliver(&(Courier){command->settings, command, send_batch, halve, identify},
                    command->batch);
    munmap(batch, size);
    io_rewind(command->batch_fd, true);
    free(command->units);
    command->units = NULL;
    command->unit_count = command->lines = 0;
}
