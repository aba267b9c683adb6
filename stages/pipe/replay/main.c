/* pgs-replay: an archive or a file in, its streams out, from and until the given points. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/mem.h"
#include "cli/stage.h"
#include "cli/supervision.h"
#include "format/cutter.h"
#include "format/playback.h"
#include "format/writer.h"
#include "pg/connect.h"
#include "pg/query.h"
#include "schema/description.h"
#include "schema/roster.h"
#include "sink/archive.h"
#include "store/state.h"

static const Program program = {
    .name = "pgs-replay",
    .summary = "read an archive or a file, to its end or a position or time",
    .operands = "DIR|FILE",
    .least_operands = 1,
    .most_operands = 1,
    .example = "pgs-replay --follow shop | pgs-batch | pgs-apply --target dbname=copy",
    .settings = SETTINGS(SET_START, SET_UNTIL, SET_FOLLOW, SET_RESUME, SET_TARGET, SET_JOB,
                         SET_FILTERED, SET_TIMEOUT),
    .drains = true,
    .reads_files = true,
};

static Writer *out;

static void flush(void)
{
    writer_flush(out);
    if (io_ready(STDOUT_FILENO, 0))
        writer_die_of_closed_output();
}

/* As pgs-apply does, the job goes by the name in the stream unless it is given another. */
static void adopt_job_name(Settings *settings, const char *path)
{
    Playback *playback = playback_open(path, setting_is_on(settings, SET_FOLLOW), flush);
    Frame frame;

    if (playback_next(playback, &frame)) {
        Header header = header_parse(&frame);
        setting_assign(settings, SET_JOB, header.job, "in the stream");
        header_free(&header);
    }
    playback_close(playback);
}

/* An archive that is followed has no end to wait for, so its first snapshot must do. */
static json_t *search_for_last_reading(const Settings *settings, const char *path)
{
    const bool follow = setting_is_on(settings, SET_FOLLOW);
    Playback *playback = playback_open(path, follow, flush);
    json_t *reading = NULL;

    for (Frame frame; playback_next(playback, &frame);) {
        if (frame.kind == FRAME_READING) {
            json_decref(reading);
            reading = description_parse(frame.payload);
        } else if (follow && (frame.kind == FRAME_SCHEMA_END || frame.kind == FRAME_END)) {
            break;
        }
    }
    playback_close(playback);
    return reading;
}

/* NULL if there is none, and for a pipe, which cannot be read twice. */
static json_t *find_last_reading(const Settings *settings, const char *path)
{
    struct stat file = {0};
    const bool exists = stat(path, &file) == 0;

    if (strcmp(path, "-") == 0 || (exists && !S_ISDIR(file.st_mode) && !S_ISREG(file.st_mode)))
        return NULL;

    char *saved = xsprintf("%s/" READING_FILE, path);
    json_t *reading = S_ISDIR(file.st_mode) ? description_load(saved) : NULL;

    free(saved);
    return reading ? reading : search_for_last_reading(settings, path);
}

static void require_filtered(const Settings *settings, const char *path)
{
    json_t *reading = find_last_reading(settings, path);

    if (!roster_has_current_rules(rules_of(settings), roster_of(reading)) && !stop_is_requested())
        die_hint(
            PGS_EXIT_USAGE,
            "To replay it as it is, take the filter out of the job file and PGS_FILTER. To "
            "filter it, run \"pgs-replay DIR | pgs-filter | pgs-archive COPY\" and replay that.",
            "a replay applies no filter, and \"%s\" has no record of the rules in \"%s\"", path,
            setting_text(settings, SET_FILTER));
    json_decref(reading);
}

/* LSN_NONE while the target still needs the first copy. */
static Lsn target_position(const Settings *settings)
{
    Conn *target = conn_open(settings, CONN_TARGET);
    Job job = job_read(target);
    const Lsn position = job.state == JOB_COPYING ? LSN_NONE : job.bookmark.position;

    supervision_report(REPORT_ESTABLISHED, 0, 0, NULL);
    job_free(&job);
    conn_close(target);
    return position;
}

/* Even with nothing new, a sink should get to check whose stream this is. */
static void start_stream(Cutter *cutter, Lsn needed)
{
    if (needed != LSN_NONE && cutter->header.start > needed) {
        flush();
        die_hint(PGS_EXIT_CONTINUITY, "Put back what is missing, then run again.",
                 "there is a gap: changes are needed from %s, but the next stream starts at %s",
                 lsn_text(needed).text, lsn_text(cutter->header.start).text);
    }
    if (cutter->header.content == CONTENT_CHANGES)
        cutter_open(cutter, writer_buf(out));
}

static void report_end(const Settings *settings, const Cutter *cutter, const char *path, Lsn start)
{
    const char *until = setting_text(settings, SET_UNTIL);

    if (cutter->until != LSN_NEVER && cutter->position < cutter->until)
        die_hint(PGS_EXIT_CONTINUITY,
                 "All of it has been read. Capture more, or put back its last segments.",
                 "\"%s\" ends at %s, before %s", path, lsn_text(cutter->position).text, until);
    if (start > cutter->until)
        log_warning("the start, %s, is already past %s; a replay cannot go back",
                    lsn_text(start).text, until);
    else if (cutter->until_time != INT64_MAX && !cutter->done)
        log_warning("\"%s\" has no commit after %s, so it may end before then", path, until);
    else
        log_info("read up to %s", lsn_text(cutter->position).text);
}

int main(int argc, char **argv)
{
    static Settings settings;
    const Operands operands = stage_init(&settings, &program, argc, argv);
    const char *path = operands.items[0];

    out = writer_open(STDOUT_FILENO);
    if (setting_is_on(&settings, SET_FILTERED) && setting_given(&settings, SET_FILTER))
        require_filtered(&settings, path);
    if (setting_is_on(&settings, SET_RESUME) && !setting_given(&settings, SET_JOB))
        adopt_job_name(&settings, path);

    Playback *playback = playback_open(path, setting_is_on(&settings, SET_FOLLOW), flush);
    const Lsn start = setting_is_on(&settings, SET_RESUME) ? target_position(&settings)
                                                           : setting_lsn(&settings, SET_START);
    Cutter cutter = cutter_until(setting_text(&settings, SET_UNTIL));

    cutter.position = start;
    playback_seek(playback, start);
    for (Frame frame; !cutter.done && playback_next(playback, &frame);) {
        const Lsn needed = cutter.position;

        cutter_take(&cutter, &frame, writer_buf(out));
        if (frame.kind == FRAME_HEADER)
            start_stream(&cutter, needed);
    }
    cutter_end(&cutter, writer_buf(out));
    writer_close(out);

    if (!stop_is_requested())
        report_end(&settings, &cutter, path, start);
    cutter_free(&cutter);
    playback_close(playback);
    return PGS_EXIT_OK;
}
