#include "delivery.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/write.h"
#include "command.h"
#include "format/receipt.h"
#include "sink/courier.h"
#include "sink/outfile.h"

enum {
    WRITE_SIZE = 256 * 1024,
    HELD_IN_MEMORY = 1024 * 1024,
};

struct Output {
    const Settings *settings;
    int fd;                /* of stdout or the file */
    char *name;            /* for messages */
    OutFile file;          /* its path is NULL if there is none */
    ShellCommand *command; /* or NULL */
    Buf unit;              /* the end of the open unit; */
    int spool_fd;          /* its start, or -1 until some unit has needed that */
    uint64_t spooled;      /* bytes */
    Buf unwritten;         /* the end of the batch */
    uint64_t batched;      /* bytes */
    uint64_t batch_size;
    Lsn receipted;
};

Output *output_open(const Settings *settings)
{
    Output *output = xcalloc(1, sizeof *output);

    output->settings = settings;
    output->spool_fd = -1;
    output->batch_size = (uint64_t) setting_number(settings, SET_BATCH_SIZE);

    const Setting sink =
        settings_find_one(settings, (const Setting[]){SET_OUTPUT, SET_EXEC, SET_RECEIPTS, SET_END});

    if (sink == SET_OUTPUT)
        output->file = outfile_open(setting_text(settings, SET_OUTPUT));
    output->command = sink == SET_EXEC ? command_open(settings) : NULL;
    output->fd = sink == SET_OUTPUT ? output->file.fd : STDOUT_FILENO;
    output->name =
        sink == SET_OUTPUT ? xsprintf("\"%s\"", output->file.path) : xstrdup("the output");
    return output;
}

static bool gives_receipts(const Output *output)
{
    return output->file.path || output->command || setting_is_on(output->settings, SET_RECEIPTS);
}

void output_close(Output *output)
{
    if (gives_receipts(output))
        receipt_write_end();
    buf_free(&output->unit);
    buf_free(&output->unwritten);
    if (output->command)
        command_close(output->command);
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
        output->spool_fd = io_open_temporary();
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
    if (output->command)
        command_add(output->command, buf_bytes(&output->unwritten));
    else if (!write_all(output->fd, output->unwritten.data, output->unwritten.len))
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

void output_release(Output *output, Bytes opening, Lsn position)
{
    add_to_batch(output, opening);
    add_spooled_to_batch(output);
    add_to_batch(output, buf_bytes(&output->unit));
    if (output->command)
        command_end_unit(output->command, output->batched, position);
    output_withdraw(output);
}

void output_withdraw(Output *output)
{
    if (output->spooled > 0)
        io_rewind(output->spool_fd, true);
    output->spooled = 0;
    buf_reset(&output->unit, (size_t) 4 * HELD_IN_MEMORY);
}

bool output_is_full(const Output *output)
{
    return output->batched >= output->batch_size;
}

void output_deliver(Output *output, const Bookmark *reached)
{
    write_out(output);
    if (output->command)
        command_deliver(output->command);
    output->batched = 0;

    if (!reached || reached->position <= output->receipted)
        return;
    if (output->file.path)
        outfile_checkpoint(&output->file, reached);
    else if (!setting_is_on(output->settings, SET_RECEIPTS))
        courier_note_position(reached->position);
    output->receipted = reached->position;
    if (gives_receipts(output))
        receipt_write(reached->position);
}
