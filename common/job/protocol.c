#include "job/protocol.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/prefix.h"
#include "base/textfile.h"
#include "base/write.h"
#include "cli/output.h"

enum {
    BEATS_A_TIMEOUT = 4,
    LONGEST_BEAT_MS = 1000,
};

/* The settings that name a file, whose contents travel with the order. */
static const Setting carried_files[] = {SET_FILTER, SET_WORK, SET_READING};

/* How the variables start that make sense only on the machine that set them. */
static const char *const local_variables[] = {PIPELINES_VARIABLE "=", "PGS_RUN_", "PGS_HOSTS="};

int64_t protocol_beat_ms(const Settings *settings)
{
    return MAX(MIN(setting_number(settings, SET_TIMEOUT) / BEATS_A_TIMEOUT, LONGEST_BEAT_MS), 1);
}

/* Takes the object. */
static void put_line(Buf *out, json_t *object)
{
    char *text = json_dumps(object, JSON_COMPACT);

    buf_printf(out, "%s\n", text);
    free(text);
    json_decref(object);
}

static bool travels(const char *variable)
{
    for (size_t i = 0; i < LENGTH(local_variables); i++) {
        if (starts_with(variable, local_variables[i]))
            return false;
    }
    return starts_with(variable, "PG");
}

void order_put(const Settings *settings, Buf *out)
{
    json_t *variables = json_array();
    json_t *files = json_object();

    settings_export(settings);
    for (char *const *variable = environ; *variable; variable++) {
        if (travels(*variable) && json_array_append_new(variables, json_string(*variable)) != 0)
            die_hint(PGS_EXIT_USAGE, "Give it in UTF-8, or unset it.",
                     "cannot send %.*s to another host: it is not UTF-8",
                     (int) strcspn(*variable, "="), *variable);
    }
    for (size_t i = 0; i < LENGTH(carried_files); i++) {
        const char *path = setting_text(settings, carried_files[i]);
        Buf text = path ? textfile_read(path, "file") : (Buf){0};

        if (path)
            json_object_set_new(files, setting_info(carried_files[i])->name,
                                json_string(buf_str(&text)));
        buf_free(&text);
    }
    put_line(out, json_pack("{ss so so}", "version", PGS_VERSION, "variables", variables, "files",
                            files));
}

static void adopt_file(Settings *settings, Setting setting, const char *text, const char *directory)
{
    char *path = xsprintf("%s/%s", directory, setting_info(setting)->name);
    const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);

    if (fd < 0 || !write_all(fd, text, strlen(text)) || close(fd) != 0)
        die_errno("could not write \"%s\"", path);
    setting_put(settings, setting, path);
    free(path);
}

void order_adopt(Settings *settings, const char *line, const char *directory)
{
    json_t *order = json_loads(line, 0, NULL);
    const char *version = output_field(order, "version");
    const json_t *variables = json_object_get(order, "variables");

    if (!version)
        die_hint(PGS_EXIT_USAGE, "This program is started by \"pgs fleet\" and by --hosts.",
                 "the input is not an order from pgs-dispatch");
    if (strcmp(version, PGS_VERSION) != 0)
        die_hint(PGS_EXIT_PREREQUISITE, "Install the same version on every host.",
                 "cannot take work from pgs %s: this host has " PGS_VERSION, version);

    settings_free(settings);
    settings_export(settings);
    for (size_t i = 0; i < json_array_size(variables); i++) {
        const char *variable = json_string_value(json_array_get(variables, i));

        if (variable && travels(variable))
            putenv(xstrdup(variable));
    }
    settings_read_environment(settings);
    for (size_t i = 0; i < LENGTH(carried_files); i++) {
        const char *text =
            output_field(json_object_get(order, "files"), setting_info(carried_files[i])->name);

        if (text)
            adopt_file(settings, carried_files[i], text, directory);
    }
    settings_export(settings);
    json_decref(order);
}

void reply_put(Buf *out, const Reply *reply)
{
    const Report *report = &reply->report;

    if (reply->kind == REPLY_REPORT)
        put_line(out, json_pack("{si sI sI so}", "report", (int) report->kind, "a",
                                (json_int_t) report->a, "b", (json_int_t) report->b, "text",
                                output_text(report->text)));
    else
        put_line(out, json_pack("{si}", reply->kind == REPLY_EXIT ? "exit" : "alive", reply->code));
}

Reply reply_parse(const char *line)
{
    json_t *object = json_loads(line, 0, NULL);
    Reply reply = {.kind = REPLY_NONE};
    const char *text = NULL;
    json_int_t a = 0;
    json_int_t b = 0;
    int kind = 0;

    if (json_object_get(object, "alive")) {
        reply.kind = REPLY_ALIVE;
    } else if (json_unpack(object, "{si}", "exit", &reply.code) == 0) {
        reply.kind = REPLY_EXIT;
    } else if (json_unpack(object, "{si sI sI ss}", "report", &kind, "a", &a, "b", &b, "text",
                           &text) == 0) {
        reply.kind = REPLY_REPORT;
        reply.report = (Report){.kind = (ReportKind) kind, .a = a, .b = b};
        (void) snprintf(reply.report.text, sizeof reply.report.text, "%s", text);
    }
    json_decref(object);
    return reply;
}
