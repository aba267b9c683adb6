/* Mutates one frame and seals it again, since blind changes would never get past the checksums. */
#include "base/mem.h"
#include "fuzz.h"

enum {
    MAX_FRAMES = 512,
    GROWTH = 64, /* how much longer a payload may get in one step */
};

typedef enum {
    MUTATE_BYTES, /* blindly, for the reader's own checks */
    MUTATE_KIND,
    MUTATE_DROP,
    MUTATE_INSERT,
    MUTATE_PAYLOAD, /* and every value above it */
    MUTATION_COUNT = 16,
} Mutation;

/* Finds the frames by their lengths alone, as far as those lead. */
static size_t find_frames(Bytes in, Frame *frames)
{
    size_t count = 0;

    while (count < MAX_FRAMES && in.len >= FRAME_HEAD_SIZE) {
        size_t len = PREAMBLE_SIZE;

        if (memcmp(in.data, FORMAT_MAGIC, MAGIC_SIZE) != 0) {
            frames[count] = frame_at(in.data);
            len = frames[count].whole.len;
            if (len > in.len)
                break;
            count++;
        }
        in = (Bytes){in.data + len, in.len - len};
    }
    return count;
}

static void put_mutated(Buf *out, const Frame *frame, Mutation mutation)
{
    const size_t start = out->len;
    const size_t len = frame->payload.len;

    buf_put(out, frame->whole.data, frame->whole.len);
    buf_reserve(out, GROWTH);
    if (mutation == MUTATE_KIND) {
        LLVMFuzzerMutate(out->data + start + 4, 2, 2); /* the flags too */
    } else {
        out->len -= len;
        out->len += LLVMFuzzerMutate(out->data + out->len, len, len + GROWTH);
    }

    /* A pgoutput message comes after its position and its own length. */
    const size_t message_at = start + FRAME_HEAD_SIZE + 8 + 4;
    if (frame->kind == FRAME_PGOUTPUT && out->len >= message_at)
        store_u32(out->data + message_at - 4, (uint32_t) (out->len - message_at));
    frame_finish(out, start);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    static Frame frames[MAX_FRAMES];
    static Buf out;
    const size_t count = find_frames((Bytes){data, size}, frames);
    const Mutation mutation = seed % MUTATION_COUNT;

    if (count == 0 || mutation == MUTATE_BYTES)
        return LLVMFuzzerMutate(data, size, max_size);

    const Frame *victim = &frames[seed / MUTATION_COUNT % count];
    const Frame *other = &frames[seed / MUTATION_COUNT / count % count];
    const size_t before = (size_t) (victim->whole.data - data);
    const size_t after = before + (mutation == MUTATE_INSERT ? 0 : victim->whole.len);

    out.len = 0;
    buf_put(&out, data, before);
    if (mutation == MUTATE_INSERT)
        buf_put(&out, other->whole.data, other->whole.len);
    else if (mutation != MUTATE_DROP)
        put_mutated(&out, victim, mutation);
    buf_put(&out, data + after, size - after);

    size = MIN(out.len, max_size);
    memcpy(data, out.data, size);
    return size;
}
