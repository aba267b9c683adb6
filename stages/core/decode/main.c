/* pgs-decode: pgoutput messages in, change frames out. */
#include <unistd.h>

#include "cli/stage.h"
#include "decoder.h"
#include "format/mend.h"
#include "format/reader.h"
#include "schema/description.h"

static const Program program = {
    .name = "pgs-decode",
    .summary = "turn pgoutput messages into change frames",
    .example = "pgs-stream --until now | pgs-decode >changes.pgs",
    .settings = SETTINGS(SET_TEE, SET_READING),
    .drains = true,
};

int main(int argc, char **argv)
{
    static Settings settings;

    stage_init(&settings, &program, argc, argv);

    Writer *out = writer_open(STDOUT_FILENO);
    Reader *in = reader_open_stdin();
    json_t *reading = setting_given(&settings, SET_READING)
                          ? description_load(setting_text(&settings, SET_READING))
                          : NULL;
    Decoder *decoder = decoder_new(out, reading);

    if (setting_given(&settings, SET_TEE))
        mend_and_tee(out, setting_text(&settings, SET_TEE));
    for (Frame frame; reader_next(in, &frame, out);)
        decoder_take(decoder, &frame);

    decoder_free(decoder);
    json_decref(reading);
    reader_close(in);
    writer_close(out);
    return PGS_EXIT_OK;
}
