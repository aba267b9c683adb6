#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/clock.h"
#include "base/encoding.h"
#include "base/json.h"
#include "base/mem.h"
#include "base/write.h"

static const char *const level_names[] = {"debug", "info", "warning", "error"};

static LogLevel lowest_level = LOG_INFO;
static bool as_json;
static char *tag;
static char *name_encoding;
static bool (*exit_hook)(const Failure *);

void log_configure(LogLevel lowest, bool json)
{
    lowest_level = lowest;
    as_json = json;
}

bool log_is_json(void)
{
    return as_json;
}

void log_set_tag(const char *text)
{
    free(tag);
    tag = text ? xstrdup(text) : NULL;
}

void log_set_encoding(const char *encoding)
{
    free(name_encoding);
    name_encoding = xstrdup(encoding);
}

void log_set_exit_hook(bool (*hook)(const Failure *))
{
    exit_hook = hook;
}

static void add_part(Buf *out, const char *label, const char *text)
{
    if (!text)
        return;

    char *shown = encoding_for_display(name_encoding, text);
    if (as_json) {
        buf_printf(out, ",\"%s\":", label);
        json_put_string(out, shown, strlen(shown));
    } else {
        buf_printf(out, "%s%s%s: %s: %s\n", tag ? tag : "", tag ? "\t" : "", self_name(), label,
                   shown);
    }
    free(shown);
}

/* One write a message, so that stages sharing stderr do not mix their lines. */
static void emit(LogLevel level, const char *message, const char *detail, const char *hint)
{
    Buf out = {0};

    if (as_json)
        buf_printf(&out, "{\"time\":\"%s\",\"stage\":\"%s\",\"level\":\"%s\"",
                   timestamp_text(clock_timestamp()).text, self_name(), level_names[level]);
    else if (isatty(STDERR_FILENO))
        buf_puts(&out, "\r\033[K"); /* a progress bar may be on this line */

    add_part(&out, "tag", as_json ? tag : NULL);
    add_part(&out, as_json ? "message" : level_names[level], message);
    add_part(&out, "detail", detail);
    add_part(&out, "hint", hint);
    if (as_json)
        buf_puts(&out, "}\n");

    (void) write_all(STDERR_FILENO, out.data, out.len);
    buf_free(&out);
}

void log_full(LogLevel level, const char *detail, const char *hint, const char *format, ...)
{
    if (level < lowest_level)
        return;

    va_list args;
    va_start(args, format);
    char *message = xvsprintf(format, args);
    va_end(args);

    emit(level, message, detail, hint);
    free(message);
}

void die_of(const Failure *failure)
{
    if (!exit_hook || !exit_hook(failure))
        emit(LOG_ERROR, failure->message, failure->detail, failure->hint);
    exit((int) failure->code);
}

void die_full(ExitCode code, const char *detail, const char *hint, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *message = xvsprintf(format, args);
    va_end(args);

    die_of(&(Failure){.code = code, .message = message, .detail = detail, .hint = hint});
}

void die_errno(const char *format, ...)
{
    const int cause = errno;

    va_list args;
    va_start(args, format);
    const char *what = xvsprintf(format, args);
    va_end(args);

    die_of(&(Failure){
        .code = cause == ENOSPC || cause == EDQUOT ? PGS_EXIT_TRANSIENT : PGS_EXIT_FAILURE,
        .secondary = cause == EPIPE,
        .message = xsprintf("%s: %s", what, strerror(cause)),
    });
}

void die_secondary(ExitCode code, const char *message)
{
    die_of(&(Failure){.code = code, .secondary = true, .message = message});
}
