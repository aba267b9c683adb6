#include "sink/courier.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/stop.h"
#include "base/units.h"
#include "cli/supervision.h"
#include "sink/deadletter.h"

enum {
    SHORTEST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 10000,
    STOP_PATIENCE_MS = 3000,
    STALL_MS = 3000, /* as for a target that waits for a lock */
};

void attempt_fail(Attempt *attempt, Answer answer, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *reason = xvsprintf(format, args);
    va_end(args);

    attempt->answer = answer;
    (void) snprintf(attempt->reason, sizeof attempt->reason, "%s", reason);
    free(reason);
}

_Noreturn static void give_up(void)
{
    die(PGS_EXIT_TRANSIENT, "stopped before the sink had taken its batch");
}

void courier_heed_stop(void)
{
    static int64_t deadline_ms;

    if (!stop_is_requested())
        return;
    if (deadline_ms == 0)
        deadline_ms = clock_ms() + STOP_PATIENCE_MS;
    if (clock_ms() >= deadline_ms)
        give_up();
}

static void pause_after(const Attempt *attempt, int64_t pause_ms, int64_t since_ms)
{
    const int64_t end_ms = clock_ms() + pause_ms;

    if (!stop_is_requested()) {
        log_warning("%s; retrying in %s", attempt->reason, duration_text(pause_ms).text);
        supervision_report(REPORT_RETRY, 1, end_ms - since_ms >= STALL_MS, attempt->reason);
    }
    while (!stop_is_requested() && clock_ms() < end_ms)
        clock_sleep_ms(end_ms - clock_ms());
    if (stop_is_requested())
        give_up();
}

static void set_aside(const Courier *courier, Bytes text, const char *reason)
{
    const char *path = setting_text(courier->settings, SET_DEAD_LETTER);
    Event event;

    if (courier->identify)
        event = courier->identify(courier->context, text);
    else
        event_parse(event_take_line(&text), &event);

    char *name = xsprintf("event %" PRIu64 " at %s%s%.*s", event.seq, lsn_text(event.lsn).text,
                          event.topic.len > 0 ? ", of " : "", (int) event.topic.len,
                          event.topic.len > 0 ? (const char *) event.topic.data : "");
    if (!path)
        die_hint(PGS_EXIT_CONFLICT,
                 "All earlier events have been delivered. Have the sink take this one, or set it "
                 "aside with --dead-letter FILE.",
                 "could not deliver %s: %s", name, reason);

    deadletter_add(path, &event, reason);
    log_warning("set aside %s: %s", name, reason);
    supervision_report(REPORT_DELIVERED, 0, 1, NULL);
    free(name);
}

static Bytes after(Bytes bytes, size_t len)
{
    return (Bytes){bytes.data + len, bytes.len - len};
}

/* NOLINTNEXTLINE(misc-no-recursion): only as deep as a batch can be halved */
void courier_deliver(const Courier *courier, Bytes events)
{
    int64_t since_ms = clock_ms(); /* that nothing has been taken */

    for (int64_t pause_ms = SHORTEST_PAUSE_MS; events.len > 0;) {
        const Attempt attempt = courier->send(courier->context, events);

        if (attempt.count > 0) {
            supervision_report(REPORT_DELIVERED, (int64_t) attempt.count, 0, NULL);
            since_ms = clock_ms();
        }
        events = after(events, attempt.taken);
        if (attempt.answer == ANSWER_LATER) {
            pause_after(&attempt, MAX(pause_ms, attempt.pause_ms), since_ms);
            pause_ms = MIN(pause_ms * 2, LONGEST_PAUSE_MS);
        }

        /* An event is blamed only for what has happened to it alone. */
        if (attempt.answer != ANSWER_REFUSED || attempt.taken > 0)
            continue;

        const size_t half =
            courier->halve ? courier->halve(courier->context, events) : event_halve_lines(events);
        if (half == 0) {
            set_aside(courier, events, attempt.reason);
            return;
        }
        courier_deliver(courier, (Bytes){events.data, half});
        events = after(events, half);
    }
}

void courier_note_position(Lsn position)
{
    supervision_report(REPORT_PIN, SET_START, 0, lsn_text(position).text);
}

void courier_note_stall(const char *reason)
{
    supervision_report(REPORT_RETRY, 0, true, reason);
}
