/* pgs-decode: pgoutput messages in, change frames out. */
#include <unistd.h>

#include "cli/stage.h"
#include "decoder.h"
#include "format/mend.h"
#include "format/reader.h"

static const Program program = {
    .name = "pgs-decode",
    .summary = "turn pgoutput messages into change frames",
    .example = "pgs-stream --until now | pgs-decode >changes.pgs",
    .settings = SETTINGS(SET_TEE),
    .drains = true,
};

int main(int argc, char **argv)
{
    static Settings settings;

    stage_init(&settings, &program, argc, argv);

    Writer *out = writer_open(STDOUT_FILENO);
    Reader *in = reader_open_stdin();
    Decoder *decoder = decoder_new(out);

    if (setting_given(&settings, SET_TEE))
        mend_and_tee(out, setting_text(&settings, SET_TEE));
    for (Frame frame; reader_next(in, &frame, out);)
        decoder_take(decoder, &frame);

    decoder_free(decoder);
    reader_close(in);
    writer_close(out);
    return PGS_EXIT_OK;
}
