/* The pgoutput decoder. Whatever it accepts must come out as a stream that a sink can read. */
#include "core/decode/decoder.h"
#include "format/header.h"
#include "format/relation.h"
#include "fuzz.h"

typedef struct {
    Decoder *decoder;
    bool passed_on; /* frames that were decoded already, which the decoder does not look into */
} Run;

static void take(void *context, const Frame *frame)
{
    Run *run = context;

    if (frame->kind == FRAME_HEADER) {
        Header header = header_parse(frame);
        run->passed_on |= header.content != CONTENT_PGOUTPUT;
        header_free(&header);
    } else if (frame->kind == FRAME_POSITION) {
        fuzz_parse(NULL, frame);
    } else if (frame->kind != FRAME_PGOUTPUT && frame->kind != FRAME_ABORT) {
        run->passed_on |= frame->kind != FRAME_END;
    }
    decoder_take(run->decoder, frame);
}

void fuzz_one(int fd)
{
    const int decoded = fuzz_scratch(SCRATCH_OUTPUT);
    Writer *out = writer_open(decoded);
    Run run = {.decoder = decoder_new(out, NULL)};
    OidMap relations = {0};

    fuzz_each_frame(fd, take, &run);
    decoder_free(run.decoder);
    writer_close(out);

    if (!run.passed_on)
        fuzz_forbid_refusal();
    fuzz_each_frame(decoded, fuzz_parse, &relations);
    oidmap_clear(&relations, relation_free);
}
