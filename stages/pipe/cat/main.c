/* pgs-cat: streams in; text for a person, a summary, a verdict, or a part of them out. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/pattern.h"
#include "cli/stage.h"
#include "format/cutter.h"
#include "format/playback.h"
#include "format/writer.h"
#include "print.h"
#include "tally.h"

static const Program program = {
    .name = "pgs-cat",
    .summary = "print, summarise, check or cut streams",
    .operands = "[FILE|DIR]...",
    .example = "pgs-cat --tables orders --from 2026-03-04T05:00Z /var/archive/shop",
    .settings = SETTINGS(SET_SHOW, SET_FROM, SET_UNTIL, SET_TABLES),
    .reads_files = true,
};

/* In the order of the show setting's choices. */
typedef enum {
    SHOW_TEXT,
    SHOW_SUMMARY,
    SHOW_NOTHING,
    SHOW_FRAMES,
} Show;

static Writer *out; /* for SHOW_FRAMES */
static Printer printer;
static Tally tally;
static Cutter cutter;
static bool as_text;
static bool shown_any;

static void flush(void)
{
    if (out)
        writer_flush(out);
    else if (fflush(stdout) != 0)
        die_errno("could not write the output");
}

static void show(const Frame *frame)
{
    shown_any = true;
    if (out)
        writer_forward(out, frame);
    else if (as_text)
        printer_take(&printer, frame);
    else
        tally_take(&tally, frame);
}

/* Shows what the cutter has kept, and empties the buffer. */
static void show_kept(Buf *kept)
{
    Frame frame;

    for (Bytes run = buf_bytes(kept); run.len > 0;) {
        if (memcmp(run.data, FORMAT_MAGIC, MAGIC_SIZE) == 0)
            run = (Bytes){run.data + PREAMBLE_SIZE, run.len - PREAMBLE_SIZE};
        if (frame_next(&run, &frame))
            show(&frame);
    }
    kept->len = 0;
}

static bool is_wanted(const char *patterns, const Relation *relation)
{
    char *names[] = {encoding_for_display(cutter.header.encoding, relation->schema),
                     encoding_for_display(cutter.header.encoding, relation->name)};
    Buf schema = {0};
    Buf table = {0};
    bool wanted = false;

    for (const char *at = patterns; (at = pattern_next(at));) {
        at = pattern_read_table(at, &schema, &table);
        wanted |= pattern_matches(buf_str(&schema), names[0]) &&
                  pattern_matches(buf_str(&table), names[1]);
    }
    buf_free(&schema);
    buf_free(&table);
    free(names[0]);
    free(names[1]);
    return wanted;
}

/* False if nothing is to be cut, in which case every frame is shown just as it is. */
static bool set_up_cutter(const Settings *settings)
{
    cutter = cutter_until(setting_text(settings, SET_UNTIL));
    cutter.position = setting_lsn(settings, SET_FROM);
    cutter.keeps_snapshots = !setting_given(settings, SET_FROM);
    if (!setting_time(settings, SET_FROM, &cutter.from_time) && setting_given(settings, SET_FROM) &&
        cutter.position == LSN_NONE)
        cutter.from_time = clock_timestamp(); /* "now" */
    cutter.patterns = setting_text(settings, SET_TABLES);
    if (cutter.patterns)
        cutter.keeps_table = is_wanted;
    return setting_given(settings, SET_FROM) || setting_given(settings, SET_UNTIL) ||
           setting_given(settings, SET_TABLES);
}

int main(int argc, char **argv)
{
    static Settings settings;
    const Operands paths = stage_init(&settings, &program, argc, argv);
    const bool cutting = set_up_cutter(&settings);
    Buf kept = {0};

    as_text = setting_number(&settings, SET_SHOW) == SHOW_TEXT;
    if (setting_number(&settings, SET_SHOW) == SHOW_FRAMES)
        out = writer_open(STDOUT_FILENO);
    else
        (void) signal(SIGPIPE, SIG_DFL); /* to end quietly under head */

    for (size_t i = 0; i == 0 || i < paths.count; i++) {
        Playback *playback = playback_open(paths.count > 0 ? paths.items[i] : "-", false, flush);

        playback_seek(playback, setting_lsn(&settings, SET_FROM));
        for (Frame frame; !cutter.done && playback_next(playback, &frame);) {
            if (cutting)
                cutter_take(&cutter, &frame, &kept);
            else
                show(&frame);
            show_kept(&kept);
        }
        playback_close(playback);
    }
    if (!shown_any && cutter.header.job) { /* no stream at all would look like a crash */
        cutter_open(&cutter, &kept);
        cutter_end(&cutter, &kept);
        show_kept(&kept);
    }

    if (setting_number(&settings, SET_SHOW) == SHOW_SUMMARY)
        tally_print(&tally);
    flush();
    buf_free(&kept);
    return PGS_EXIT_OK;
}
