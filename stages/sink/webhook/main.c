/* pgs-webhook: events in, receipts out. Each batch is a POST of a JSON array. */
#include <curl/curl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/stage.h"
#include "signature.h"
#include "sink/intake.h"

/* Well under what web servers take by default. */
#define DEFAULT_BATCH_SIZE "256kB"

static const Program program = {
    .name = "pgs-webhook",
    .summary = "post events to a URL, and pass on the receipts that they earn",
    .remark = "It signs them with " WEBHOOK_SECRET_VARIABLE ".",
    .operands = "[FILE]",
    .most_operands = 1,
    .example = "pgs-webhook --webhook https://example.com/changes dead-letters.json",
    .settings = SETTINGS(SET_WEBHOOK, SET_WEBHOOK_CA, SET_KEYED, SET_DEAD_LETTER, SET_BATCH_SIZE,
                         SET_TIMEOUT),
    .drains = true,
};

enum {
    LONGEST_RETRY_AFTER_SECONDS = 3600
};

typedef struct {
    CURL *curl;
    Secrets secrets;
    bool keyed;
} Webhook;

/* A response may repeat a row's values, so none is shown. */
static size_t ignore_response(const char *data, size_t size, size_t count, void *context)
{
    (void) data;
    (void) context;
    return size * count;
}

static int on_progress(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                       curl_off_t sent)
{
    (void) context, (void) to_get, (void) got, (void) to_send, (void) sent;
    courier_heed_stop();
    return 0;
}

/* The URL may hold a token, so no message has it. */
static void require_url(const char *url)
{
    CURLU *parts = curl_url();
    char *scheme = NULL;

    if (curl_url_set(parts, CURLUPART_URL, url, 0) != CURLUE_OK ||
        curl_url_get(parts, CURLUPART_SCHEME, &scheme, 0) != CURLUE_OK ||
        (strcmp(scheme, "https") != 0 && strcmp(scheme, "http") != 0))
        die_hint(PGS_EXIT_USAGE, "Give a URL that begins with https:// or http://.",
                 "invalid value for \"webhook\"");
    curl_free(scheme);
    curl_url_cleanup(parts);
}

/* The library's defaults check certificates, follow no redirect and keep the connection. */
static CURL *open_session(const Settings *settings)
{
    const char *authorities = setting_text(settings, SET_WEBHOOK_CA);
    CURL *curl = curl_easy_init();

    if (!curl)
        die(PGS_EXIT_FAILURE, "could not start libcurl");
    require_url(setting_required(settings, SET_WEBHOOK));
    if (authorities && access(authorities, R_OK) != 0)
        die_hint(PGS_EXIT_USAGE, "Check --webhook-ca.", "could not read \"%s\"", authorities);
    if (authorities)
        curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
    curl_easy_setopt(curl, CURLOPT_URL, setting_text(settings, SET_WEBHOOK));
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "pgs/" PGS_VERSION);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long) setting_number(settings, SET_TIMEOUT));
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, ignore_response);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    return curl;
}

/* Returns the count of events. A tombstone means nothing without its key. */
static uint64_t put_body(Buf *body, Bytes events, bool keyed)
{
    uint64_t count = 0;

    while (events.len > 0) {
        const Bytes line = event_take_line(&events);
        Event event = {.value = line};

        if (!keyed && (!event_parse(line, &event) || event.value.len == 0))
            continue;
        buf_put_u8(body, count++ == 0 ? '[' : ',');
        buf_put(body, event.value.data, event.value.len);
    }
    buf_put_u8(body, ']');
    return count;
}

/* Takes the value. */
static struct curl_slist *add_header(struct curl_slist *headers, const char *name, char *value)
{
    char *line = xsprintf("%s:%s%s", name, *value ? " " : "", value);

    headers = curl_slist_append(headers, line);
    free(line);
    free(value);
    return headers;
}

static CURLcode post(const Webhook *webhook, Bytes events, Bytes body)
{
    char *now = xsprintf("%lld", (long long) time(NULL));
    char *id = signature_make_id(events);
    struct curl_slist *headers = add_header(NULL, "Content-Type", xstrdup("application/json"));

    headers = add_header(headers, "Expect", xstrdup(""));
    headers =
        add_header(headers, "webhook-signature", signature_make(&webhook->secrets, id, now, body));
    headers = add_header(headers, "webhook-timestamp", now);
    headers = add_header(headers, "webhook-id", id);
    curl_easy_setopt(webhook->curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(webhook->curl, CURLOPT_POSTFIELDS, body.data);
    curl_easy_setopt(webhook->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t) body.len);

    const CURLcode result = curl_easy_perform(webhook->curl);
    curl_slist_free_all(headers);
    return result;
}

/* Bad Request, Conflict, Content Too Large and Unprocessable Content. */
static bool is_about_events(long status)
{
    return status == 400 || status == 409 || status == 413 || status == 422;
}

static void judge(const Webhook *webhook, CURLcode result, Attempt *attempt)
{
    long status = 0;
    curl_off_t retry_after = 0;

    curl_easy_getinfo(webhook->curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(webhook->curl, CURLINFO_RETRY_AFTER, &retry_after);
    if (result == CURLE_OK && status / 100 == 2)
        return;

    /* A server may hang up on a body that it has refused. */
    *attempt = (Attempt){.pause_ms = MIN(retry_after, LONGEST_RETRY_AFTER_SECONDS) * 1000};
    if (result == CURLE_OK || status >= 300)
        attempt_fail(attempt, is_about_events(status) ? ANSWER_REFUSED : ANSWER_LATER,
                     "the webhook answered with status %ld%s", status,
                     status / 100 == 3 ? ", and redirects are not followed" : "");
    else
        attempt_fail(attempt, ANSWER_LATER, "could not reach the webhook: %s",
                     curl_easy_strerror(result));
}

static Attempt send_batch(void *context, Bytes events)
{
    const Webhook *webhook = context;
    Buf body = {0};
    Attempt attempt = {.taken = events.len, .count = put_body(&body, events, webhook->keyed)};

    if (attempt.count > 0)
        judge(webhook, post(webhook, events, buf_bytes(&body)), &attempt);
    buf_free(&body);
    return attempt;
}

int main(int argc, char **argv)
{
    static Settings settings;
    const Operands files = stage_init(&settings, &program, argc, argv);
    Webhook webhook = {open_session(&settings), secrets_read(),
                       setting_is_on(&settings, SET_KEYED)};

    setting_put_default(&settings, SET_BATCH_SIZE, DEFAULT_BATCH_SIZE);
    intake_run(&(Courier){.settings = &settings, .context = &webhook, .send = send_batch},
               files.items[0]);
    curl_easy_cleanup(webhook.curl);
    secrets_free(&webhook.secrets);
    return PGS_EXIT_OK;
}
