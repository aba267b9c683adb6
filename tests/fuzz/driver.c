/* Runs one input, turning die() into a return, and checks how it ended. */
#include <sanitizer/allocator_interface.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/io.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/write.h"
#include "format/reader.h"
#include "fuzz.h"

static jmp_buf refused;
static bool may_refuse;
static int scratch_files[2];

/* A stage that dies leaves its memory to the kernel. Here it has to be found and freed. */
static _Thread_local bool tracking;
static void *blocks[1 << 18];
static size_t block_count;

_Noreturn static void found(const char *what)
{
    tracking = false;
    (void) fprintf(stderr, "finding: %s\n", what);
    abort();
}

static void on_malloc(const volatile void *block, size_t size)
{
    const union {
        const volatile void *qualified;
        void *plain;
    } pointer = {block};

    (void) size;
    if (tracking && block_count == LENGTH(blocks))
        found("a small input holds very many blocks of memory");
    if (tracking)
        blocks[block_count++] = pointer.plain;
}

static void on_free(const volatile void *block)
{
    for (size_t i = tracking ? block_count : 0; i > 0; i--) {
        if (blocks[i - 1] == block) {
            blocks[i - 1] = blocks[--block_count];
            return;
        }
    }
}

static bool on_die(const Failure *failure)
{
    if (!may_refuse || failure->code != PGS_EXIT_DAMAGED)
        found(failure->message);
    longjmp(refused, 1);
}

void fuzz_forbid_refusal(void)
{
    may_refuse = false;
}

int fuzz_scratch(Scratch which)
{
    const int fd = scratch_files[which];

    if (ftruncate(fd, 0) != 0 || lseek(fd, 0, SEEK_SET) != 0)
        found("could not empty a scratch file");
    return fd;
}

void fuzz_each_frame(int fd, void (*take)(void *context, const Frame *), void *context)
{
    Reader *reader = reader_open(fd, "the input");

    reader_take_early(reader);
    lseek(fd, 0, SEEK_SET);
    for (Frame frame; reader_next(reader, &frame, NULL);) {
        /* In the reader's roomy buffer, a read past the frame would go unseen. */
        uint8_t *copy = memcpy(xrealloc(NULL, frame.whole.len), frame.whole.data, frame.whole.len);

        frame = frame_at(copy);
        take(context, &frame);
        free(copy);
    }
    reader_close(reader);
}

static void set_up(void)
{
    for (size_t i = 0; i < LENGTH(scratch_files); i++)
        scratch_files[i] = memfd_create("scratch", 0);
    log_set_exit_hook(on_die);
    __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!scratch_files[SCRATCH_INPUT])
        set_up();
    if (!write_all(fuzz_scratch(SCRATCH_INPUT), data, size))
        found("could not write a scratch file");

    may_refuse = tracking = true;
    if (setjmp(refused) == 0) {
        fuzz_one(scratch_files[SCRATCH_INPUT]);
        if (block_count > 0)
            found("an input that was accepted leaked memory");
    }

    tracking = false;
    while (block_count > 0)
        free(blocks[--block_count]);
    return 0;
}
