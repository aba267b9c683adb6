/*
 * libpq gives no result for a connection that fails, and its message mixes its own words with names
 * and with the server's language. So a failure is repeated step by step, to see how it comes about.
 */
#include "pg/dial.h"

#include <stdlib.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/mem.h"
#include "pg/error.h"
#include "pg/query.h"

enum {
    MOST_OPTIONS = 16,
    SQLSTATE_LENGTH = 5,
};

typedef struct {
    const char *keywords[MOST_OPTIONS];
    const char *values[MOST_OPTIONS];
    size_t count;
} Options;

/* How the last step of an attempt went. */
typedef struct {
    bool heard;         /* it began with bytes from the server */
    char first;         /* the first of those */
    size_t said_before; /* the length of libpq's message until then */
} LastStep;

int64_t dial_probe_seconds(const Settings *settings)
{
    return MAX(setting_number(settings, SET_TIMEOUT) / 1000 / (KEEPALIVE_PROBES + 1), 1);
}

/* A later option overrides an earlier one, unless it is empty. */
static void add(Options *options, const char *keyword, const char *value)
{
    options->keywords[options->count] = keyword;
    options->values[options->count++] = value;
}

/* Takes the list. The result is newly allocated, and empty if the option is not set. */
static char *option_value(PQconninfoOption *list, const char *keyword)
{
    const PQconninfoOption *option = list;

    while (option && option->keyword && strcmp(option->keyword, keyword) != 0)
        option++;

    char *value = xstrdup(option && option->val ? option->val : "");
    PQconninfoFree(list);
    return value;
}

/* -1 unless it is a number or empty. */
static int64_t number_in(const char *text)
{
    char *end = NULL;
    const int64_t number = strtoll(text, &end, 10);

    return end[strspn(end, " ")] ? -1 : MAX(number, 0);
}

static LastStep step_through(PGconn *pg, int64_t deadline_ms)
{
    PostgresPollingStatusType wanted = PGRES_POLLING_WRITING;
    LastStep last = {0};

    PQsetErrorVerbosity(pg, PQERRORS_VERBOSE);
    while (PQstatus(pg) != CONNECTION_OK && PQstatus(pg) != CONNECTION_BAD) {
        struct pollfd socket = {.fd = PQsocket(pg),
                                .events = wanted == PGRES_POLLING_READING ? POLLIN : POLLOUT};
        const int64_t left_ms = deadline_ms - clock_ms();

        if (left_ms <= 0)
            break;
        if (!io_poll(&socket, 1, left_ms))
            continue;
        last.heard = recv(socket.fd, &last.first, 1, MSG_PEEK | MSG_DONTWAIT) == 1;
        last.said_before = strlen(PQerrorMessage(pg));
        wanted = PQconnectPoll(pg);
    }
    return last;
}

/* A verbose message from the server is "SEVERITY:  SQLSTATE: text". NULL if this is none. */
static const char *find_state(const char *text)
{
    const char *gap = strstr(text, ":  ");
    const char *state = gap ? gap + 3 : "";

    return strspn(state, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") == SQLSTATE_LENGTH &&
                   state[SQLSTATE_LENGTH] == ':'
               ? state
               : NULL;
}

static bool is_refusal(const PGconn *pg, const LastStep *last)
{
    const char *message = PQerrorMessage(pg);
    const char *said = message + MIN(last->said_before, strlen(message));
    const char *state = find_state(said);

    /* With 55000, the database has been closed to connections for the time being. */
    if (state)
        return !error_state_is_transient(state) && strncmp(state, "55000", SQLSTATE_LENGTH) != 0;

    /* The link failed, the server could not fork, or it is not yet the kind that is asked for. */
    if (!last->heard || last->first == 'E' || PQparameterStatus(pg, "server_version"))
        return false;

    /*
     * So libpq would not go on with what it heard: a certificate, or a way to log in. But if it has
     * dropped the socket, the server hung up through TLS, which is a refusal only with an alert.
     * That word is OpenSSL's, and no name or translation is in this part of the message.
     */
    return PQsocket(pg) >= 0 || strstr(said, " alert ");
}

/* One line for each address that was tried, less libpq's indented guesses. */
static char *reasons_of(const PGconn *pg)
{
    char *text = xstrdup(PQerrorMessage(pg));
    char *rest = text;
    Buf reasons = {0};

    for (const char *line = NULL; (line = strsep(&rest, "\n"));) {
        if (*line && *line != '\t' && !strstr(buf_str(&reasons), line))
            buf_printf(&reasons, "%s%s", reasons.len > 0 ? "; " : "", line);
    }
    free(text);
    return buf_str(&reasons);
}

/* Tries the server that was tried last once more. Should that work, `conn` takes the session. */
static ExitCode diagnose(Conn *conn, Options options, int64_t took_ms)
{
    char *timeout = option_value(PQconninfo(conn->pg), "connect_timeout");
    char *hosts = option_value(PQconninfo(conn->pg), "host");
    const int64_t seconds = number_in(timeout);
    const int64_t port = number_in(PQport(conn->pg) ? PQport(conn->pg) : "");
    const bool timed_out = seconds > 0 && took_ms > (seconds - 1) * 1000 && !strchr(hosts, ',');

    free(hosts);
    free(timeout);
    if (seconds < 0 || port < 0 || port > UINT16_MAX)
        return PGS_EXIT_USAGE;

    /* libpq has chosen no host if it could not make sense of the options. */
    if (!PQhost(conn->pg) || !*PQhost(conn->pg))
        return PGS_EXIT_USAGE;
    if (timed_out)
        return PGS_EXIT_TRANSIENT;

    const Options as_given = options;
    add(&options, "host", PQhost(conn->pg));
    add(&options, "hostaddr", PQhostaddr(conn->pg));
    add(&options, "port", PQport(conn->pg));

    PGconn *again = PQconnectStartParams(options.keywords, options.values, true);
    if (PQstatus(again) == CONNECTION_BAD) {
        PQfinish(again);
        return PQpingParams(as_given.keywords, as_given.values, true) == PQPING_NO_ATTEMPT
                   ? PGS_EXIT_USAGE
                   : PGS_EXIT_TRANSIENT;
    }

    const LastStep last = step_through(
        again, clock_ms() + MAX(seconds * 1000, setting_number(conn->settings, SET_TIMEOUT)));
    if (PQstatus(again) == CONNECTION_OK) {
        PQfinish(conn->pg);
        conn->pg = again;
        return PGS_EXIT_OK;
    }

    const bool refused = PQstatus(again) == CONNECTION_BAD && is_refusal(again, &last);
    PQfinish(again);
    return refused ? PGS_EXIT_PREREQUISITE : PGS_EXIT_TRANSIENT;
}

static Failure explain(const Conn *conn, ExitCode code)
{
    char *reasons = reasons_of(conn->pg);
    Failure failure = {
        .code = code,
        .message = xsprintf("could not connect to the %s: %s", conn_side(conn), reasons),
    };

    if (code == PGS_EXIT_PREREQUISITE)
        failure.hint = xsprintf("Check --%s, the password or certificates, and the server's "
                                "pg_hba.conf.",
                                conn_side(conn));
    free(reasons);
    return failure;
}

bool dial(Conn *conn, Failure *why)
{
    const char *given =
        setting_required(conn->settings, conn->kind == CONN_TARGET ? SET_TARGET : SET_SOURCE);
    const int64_t timeout_ms = setting_number(conn->settings, SET_TIMEOUT);
    const NumberText seconds = number_text((uint64_t) MAX(timeout_ms / 1000, 2));
    const NumberText milliseconds = number_text((uint64_t) timeout_ms);
    const NumberText interval = number_text((uint64_t) dial_probe_seconds(conn->settings));
    const NumberText probes = number_text(KEEPALIVE_PROBES);
    char *replication = option_value(PQconninfoParse(given, NULL), "replication");
    Options options = {0};

    add(&options, "fallback_application_name", self_name());
    add(&options, "connect_timeout", seconds.text);
    add(&options, "tcp_user_timeout", milliseconds.text);
    add(&options, "keepalives_idle", interval.text);
    add(&options, "keepalives_interval", interval.text);
    add(&options, "keepalives_count", probes.text);
    add(&options, "dbname", given);
    add(&options, "client_encoding", "SQL_ASCII");

    /* A pooler would turn even "off" away, before it could be recognized. */
    if (conn->kind == CONN_WALSENDER || *replication)
        add(&options, "replication", conn->kind == CONN_WALSENDER ? "database" : "off");
    free(replication);

    const int64_t start_ms = clock_ms();
    conn->pg = PQconnectdbParams(options.keywords, options.values, true);
    if (PQstatus(conn->pg) != CONNECTION_OK && why) {
        const ExitCode code = diagnose(conn, options, clock_ms() - start_ms);
        if (code != PGS_EXIT_OK)
            *why = explain(conn, code);
    }

    /* From here on, libpq's own message must not repeat the server's, which may hold a value. */
    PQsetErrorVerbosity(conn->pg, PQERRORS_SQLSTATE);
    return PQstatus(conn->pg) == CONNECTION_OK;
}
