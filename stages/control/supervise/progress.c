#include "progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/units.h"
#include "cli/output.h"
#include "cli/settings.h"

enum {
    BAR_INTERVAL_MS = 200,
    LINE_INTERVAL_MS = 5000,
    BAR_WIDTH = 16,
};

static struct {
    int64_t tables;
    int64_t bytes;
    int64_t tables_done;
    int64_t bytes_done;
    int64_t started_ms;
    int64_t rows_since_ms; /* 0 until the schema is in place */
    int64_t shown_ms;
} copy;

static bool draws_bar(const Settings *settings)
{
    return isatty(STDERR_FILENO) && !log_is_json() && !setting_given(settings, SET_LOG_TAG) &&
           setting_number(settings, SET_LOG_LEVEL) <= LOG_INFO;
}

void progress_start(const Settings *settings, int64_t tables, int64_t bytes)
{
    copy.tables = tables;
    copy.bytes = bytes;
    copy.tables_done = copy.bytes_done = copy.rows_since_ms = 0;
    copy.started_ms = clock_ms();
    copy.shown_ms = draws_bar(settings) ? 0 : copy.started_ms;
    if (tables > 0)
        log_info("copying %" PRId64 " table%s, %s", tables, output_plural((uint64_t) tables),
                 size_text(bytes).text);
}

void progress_add(const Settings *settings, int64_t tables, int64_t bytes)
{
    if (!progress_is_unfinished())
        return;
    if (copy.rows_since_ms == 0)
        copy.rows_since_ms = clock_ms();
    copy.tables_done += tables;
    copy.bytes_done += bytes;
    if (!progress_is_unfinished())
        log_info("copied %" PRId64 " table%s in %s%s", copy.tables,
                 output_plural((uint64_t) copy.tables),
                 duration_text(clock_ms() - copy.started_ms).text,
                 setting_given(settings, SET_TARGET) ? "; building indexes and statistics" : "");
}

static void draw_bar(const char *figures)
{
    const int filled = (int) (copy.bytes_done * BAR_WIDTH / MAX(copy.bytes, 1));
    struct winsize window = {0};
    char *line = xsprintf("[%-*.*s] %s", BAR_WIDTH, filled, "################", figures);

    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    (void) fprintf(stderr, "\r%.*s\033[K", window.ws_col > 0 ? window.ws_col - 1 : 79, line);
    free(line);
}

static void show(const Settings *settings, int64_t now)
{
    const double rate = (double) copy.bytes_done * 1000 / (double) MAX(now - copy.rows_since_ms, 1);
    const double seconds_left = rate > 0 ? (double) (copy.bytes - copy.bytes_done) / rate : 0;
    char *figures = xsprintf(
        "%" PRId64 "/%" PRId64 " tables, %s of %s, %s/s, %s left", copy.tables_done, copy.tables,
        size_text(copy.bytes_done).text, size_text(copy.bytes).text, size_text((int64_t) rate).text,
        rate > 0 ? duration_text(((int64_t) seconds_left + 1) * 1000).text : "?");

    if (draws_bar(settings))
        draw_bar(figures);
    else
        log_info("copying: %s", figures);
    free(figures);
}

int64_t progress_tick(const Settings *settings)
{
    const int64_t interval = draws_bar(settings) ? BAR_INTERVAL_MS : LINE_INTERVAL_MS;
    const int64_t now = clock_ms();

    if (!progress_is_unfinished())
        return INT64_MAX;
    if (now - copy.shown_ms >= interval) {
        show(settings, now);
        copy.shown_ms = now;
    }
    return copy.shown_ms + interval - now;
}

bool progress_is_unfinished(void)
{
    return copy.tables_done < copy.tables;
}
