#include "format/input.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/process.h"
#include "base/stop.h"

static const struct {
    const char *magic;
    const char *program;
} packers[] = {
    {"\x28\xb5\x2f\xfd", "zstd"},
    {"\x50\x2a\x4d\x18", "zstd"}, /* a skippable frame, with which pzstd begins */
    {"\x1f\x8b", "gzip"},
};

static void start_unpacker(Input *input, const char *program)
{
    char *argv[] = {xstrdup(program), xstrdup("-dcfq"), xstrdup("--"), input->path, NULL};
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        die_errno("could not create a pipe");
    input->unpacker = process_start(argv, ends[1], -1);
    close(ends[1]);
    close(input->fd);
    input->fd = ends[0];
    for (char **word = argv; *word != input->path; word++)
        free(*word);
}

bool input_open(Input *input, const char *path)
{
    char magic[sizeof(uint32_t)] = {0};

    if (strcmp(path, "-") == 0) {
        *input = (Input){.reader = reader_open_stdin(), .fd = STDIN_FILENO};
        return true;
    }

    *input = (Input){.fd = open(path, O_RDONLY | O_CLOEXEC)};
    if (input->fd < 0 && errno == ENOENT)
        return false;
    if (input->fd < 0)
        die(PGS_EXIT_USAGE, "could not open \"%s\": %s", path, strerror(errno));
    input->path = xstrdup(path);

    (void) !pread(input->fd, magic, sizeof magic, 0); /* a pipe cannot be looked into */
    for (size_t i = 0; i < LENGTH(packers); i++) {
        if (memcmp(magic, packers[i].magic, strlen(packers[i].magic)) == 0)
            start_unpacker(input, packers[i].program);
    }

    char *name = xsprintf("\"%s\"", path);
    input->reader = reader_open(input->fd, name);
    free(name);
    return true;
}

/* Only the unpacker can tell a file that ends well from one that was cut between two streams. */
static void check_unpacker(Input *input)
{
    const int code = process_wait(input->unpacker);

    input->unpacker = 0;
    if (code == PGS_EXIT_OK || stop_is_requested())
        return;
    if (code == PROGRAM_NOT_FOUND)
        die_hint(PGS_EXIT_PREREQUISITE, "Install the program that compressed it.",
                 "could not decompress \"%s\"", input->path);
    die(code > KILLED_BY_SIGNAL ? PGS_EXIT_TRANSIENT : PGS_EXIT_DAMAGED,
        "could not decompress \"%s\"", input->path);
}

ReadStatus input_next(Input *input, Frame *frame, void (*before_wait)(void))
{
    for (;;) {
        const ReadStatus status = reader_poll(input->reader, frame);

        if (status != READ_FRAME && before_wait)
            before_wait();
        if (input->unpacker && (status == READ_DONE || status == READ_TRUNCATED))
            check_unpacker(input);
        if (status != READ_QUIET)
            return status;
        io_poll(&(struct pollfd){.fd = input->fd, .events = POLLIN}, 1, -1);
    }
}

/* A pipe that ends early is the echo of an earlier stage's death, but an unpacker's is not. */
void input_die(const Input *input, ReadStatus status)
{
    if (status == READ_TRUNCATED && input->path && !io_is_file(input->fd))
        die(PGS_EXIT_DAMAGED, "\"%s\" is truncated: it ends without an END frame", input->path);
    reader_die(input->reader);
}

void input_close(Input *input)
{
    if (input->unpacker) {
        kill(input->unpacker, SIGKILL);
        process_wait(input->unpacker);
    }
    if (input->reader)
        reader_close(input->reader);
    if (input->path)
        close(input->fd);
    free(input->path);
    *input = (Input){0};
}
