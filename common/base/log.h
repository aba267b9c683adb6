/*
 * Messages on stderr, and the ways to fail.
 *
 * A message is lowercase and gives its reason; a detail and a hint are sentences. "Could not"
 * may succeed later, "cannot" never will. No message holds a password or a row's values.
 */
#ifndef PGS_BASE_LOG_H
#define PGS_BASE_LOG_H

#include <stdbool.h>

#include "base/mem.h"
#include "base/self.h"

typedef enum {
    LOG_DEBUG,
    LOG_INFO,
    LOG_WARNING,
    LOG_ERROR,
} LogLevel;

/* Why a stage is about to exit. */
typedef struct {
    ExitCode code;
    bool secondary; /* only the echo of a neighbour's death, such as a broken pipe */
    const char *message;
    const char *detail; /* or NULL */
    const char *hint;   /* or NULL */
} Failure;

void log_configure(LogLevel lowest, bool json);
bool log_is_json(void);

/* Marks later messages, so that several jobs can share a log. NULL for no mark. */
void log_set_tag(const char *text);

/* Names the PostgreSQL encoding of the names in later messages; they are shown in UTF-8. */
void log_set_encoding(const char *encoding);

/* The hook sees each failure first, and returns true if it has seen to the message. */
void log_set_exit_hook(bool (*hook)(const Failure *));

void log_full(LogLevel level, const char *detail, const char *hint, const char *format, ...)
    PRINTF(4, 5);
#define log_debug(...) log_full(LOG_DEBUG, NULL, NULL, __VA_ARGS__)
#define log_info(...) log_full(LOG_INFO, NULL, NULL, __VA_ARGS__)
#define log_warning(...) log_full(LOG_WARNING, NULL, NULL, __VA_ARGS__)

_Noreturn void die_of(const Failure *failure);
_Noreturn void die_full(ExitCode code, const char *detail, const char *hint, const char *format,
                        ...) PRINTF(4, 5);
#define die(code, ...) die_full(code, NULL, NULL, __VA_ARGS__)
#define die_hint(code, hint, ...) die_full(code, NULL, hint, __VA_ARGS__)

/* Appends errno's text. A full disk counts as a passing fault, a broken pipe as secondary. */
_Noreturn void die_errno(const char *format, ...) PRINTF(1, 2);

/* For a failure that a neighbouring stage's death has caused. */
_Noreturn void die_secondary(ExitCode code, const char *message);

#endif
