/* Settings and files as people type and save them. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/io.h"
#include "base/write.h"
#include "cli/wal2json.h"
#include "job/hosts.h"
#include "lib/check.h"
#include "rules/rules.h"

#define JOB "{\"publication\": \"caf\u00e9\", \"jobs\": 4}"

static Settings settings;

static int64_t number_of(Setting setting, const char *text)
{
    setting_assign(&settings, setting, text, "");
    return setting_number(&settings, setting);
}

static bool time_is(const char *text, const char *expected)
{
    Timestamp when = 0;

    setting_assign(&settings, SET_UNTIL, text, "");
    return setting_time(&settings, SET_UNTIL, &when) &&
           strcmp(timestamp_text(when).text, expected) == 0;
}

/* The path is valid until the next call. */
static const char *file_of(Bytes contents)
{
    static char path[32];
    const int fd = memfd_create("saved", 0);

    CHECK(write_all(fd, contents.data, contents.len));
    (void) snprintf(path, sizeof path, "/dev/fd/%d", fd);
    return path;
}

static bool is_the_job(Bytes contents)
{
    settings_free(&settings);
    settings_adopt(&settings, file_of(contents));
    return setting_number(&settings, SET_JOBS) == 4 &&
           strcmp(setting_text(&settings, SET_PUBLICATION), "caf\u00e9") == 0;
}

static void sizes_and_durations(void)
{
    CHECK(number_of(SET_BATCH_SIZE, " 1.5 mb\r") == 1536 << 10);
    CHECK(number_of(SET_BATCH_SIZE, "4\u00a0Mi") == 4 << 20);
    CHECK(number_of(SET_BATCH_SIZE, "2 Kilobytes") == 2048);
    CHECK(number_of(SET_TIMEOUT, "30") == 30000 && number_of(SET_TIMEOUT, "1 hour") == 3600000);
    CHECK(number_of(SET_TIMEOUT, "1m30s") == 90000 && number_of(SET_TIMEOUT, "1h 1min") == 3660000);
    CHECK_DIES(PGS_EXIT_USAGE, "without a comma", number_of(SET_BATCH_SIZE, "1,5MB"));
    CHECK_DIES(PGS_EXIT_USAGE, "a size", number_of(SET_BATCH_SIZE, "1 000 kB"));
    CHECK_DIES(PGS_EXIT_USAGE, "a size", number_of(SET_BATCH_SIZE, "9999999TB"));
    CHECK_DIES(PGS_EXIT_USAGE, "a time", number_of(SET_TIMEOUT, "1h30"));
    CHECK_DIES(PGS_EXIT_USAGE, "a time", number_of(SET_TIMEOUT, "1s 1h"));
    CHECK_DIES(PGS_EXIT_USAGE, "whole number", number_of(SET_JOBS, "1.000"));
}

static void positions_and_times(void)
{
    setting_assign(&settings, SET_UNTIL, " 00000016/b374d848\n", "");
    CHECK(setting_lsn(&settings, SET_UNTIL) == UINT64_C(0x16B374D848));
    CHECK(time_is("2026-03-04t05:06z", "2026-03-04T05:06:00.000000Z"));
    CHECK(time_is("2026-03-04 05:06:07.5 GMT", "2026-03-04T05:06:07.500000Z"));
    CHECK(time_is("2026-03-04 05:06:07 +0530", "2026-03-03T23:36:07.000000Z"));
    CHECK_DIES(PGS_EXIT_USAGE, "add Z", time_is("2026-03-04 05:06", ""));
    CHECK_DIES(PGS_EXIT_USAGE, "the year first", time_is("26-03-04 05:06Z", ""));
    CHECK_DIES(PGS_EXIT_USAGE, "a day that exists", time_is("2026-02-30 05:06Z", ""));
    CHECK_DIES(PGS_EXIT_USAGE, "a position such as", time_is("16B374D848", ""));
}

static void saved_job_files(void)
{
    static const uint16_t wide[] = u"\ufeff" JOB "\r\n";
    uint8_t swapped[sizeof wide - 2];

    for (size_t i = 0; i < sizeof swapped; i++)
        swapped[i] = ((const uint8_t *) wide)[i ^ 1];
    CHECK(is_the_job(BYTES("\ufeff" JOB "\r\n")));
    CHECK(is_the_job((Bytes){(const uint8_t *) wide, sizeof swapped}));
    CHECK(is_the_job((Bytes){swapped, sizeof swapped}));
    CHECK(is_the_job((Bytes){swapped + 2, sizeof swapped - 2}));
    CHECK(is_the_job(BYTES("{\"publication\": \"caf\u00e9\", \"jobs\": \" 4\"}")));
    CHECK(is_the_job(BYTES("{\"publication\": \"caf\u00e9\\r\", \"jobs\": 4.0}")));
}

static void broken_job_files(void)
{
    static const char *const files[][2] = {
        {" \r\n", "is empty"},
        {"{\"job\": \"a,}\", // ours\n}", "line 1, column 16"},
        {"{\"tables\": [\"#\",\r\n]}", "line 2, column 1"},
        {"{'job': 'a'}", "line 1, column 2"},
        {"{\u201cjob\u201d: 1}", "line 1, column 2"},
        {"{\"filter\": \"C:\\pgs\"}", "invalid escape"},
        {"```json\n{}\n```", "line 1, column 1"},
        {"{\n\"publication\": \"caf\xe9\"}", "line 2 of job file"},
        {"{\"batch-size\": 1, \"batch_size\": 2}", "given twice"},
    };

    for (size_t i = 0; i < LENGTH(files); i++)
        CHECK_DIES(PGS_EXIT_USAGE, files[i][1],
                   is_the_job((Bytes){(const uint8_t *) files[i][0], strlen(files[i][0])}));
}

static void host_files(void)
{
    static const size_t turns[] = {0, 1, 2, 3, 0, 3, 0, 0, 1};

    setting_assign(&settings, SET_HOSTS,
                   file_of(BYTES("@a+b/3//bin/ssh -i k me@h:22 # x\r\n\n1/[::1]:23\n1/::1\n2/:")),
                   "");

    const Hosts *all = hosts_of(&settings);
    const Host *hosts = all->items;
    CHECK(all->count == 4 && hosts_count_cores(all) == 7);
    CHECK(strcmp(hosts[0].command, "/bin/ssh -i k ") == 0 && strcmp(hosts[0].login, "me@h") == 0);
    CHECK(strcmp(hosts[0].port, "22") == 0 && strcmp(hosts[1].port, "23") == 0 && !hosts[2].port);
    CHECK(strcmp(hosts[1].login, "::1") == 0 && strcmp(hosts[2].login, "::1") == 0);
    CHECK(!hosts[3].login);
    for (size_t i = 0; i < LENGTH(turns); i++)
        CHECK(hosts_index_of_turn(all, i + 1) == turns[i]);
}

static void two_directions(void)
{
    static Settings forward;
    static Settings reverse;

    setting_put(&forward, SET_SOURCE, "dbname=old");
    setting_put(&forward, SET_TARGET, "dbname=new");
    setting_put(&forward, SET_OPTION, "format-version=2");
    setting_put(&forward, SET_FILTER, file_of(BYTES("{\"omit\": [\"s.a\"]}")));
    CHECK(rules_omit_table(rules_of(&forward), "s", "a"));

    reverse = settings_copy(&forward);
    setting_put(&reverse, SET_SOURCE, setting_text(&forward, SET_TARGET));
    setting_put(&reverse, SET_TARGET, setting_text(&forward, SET_SOURCE));
    setting_put(&reverse, SET_OPTION, NULL);
    setting_put(&reverse, SET_FILTER, file_of(BYTES("{\"omit\": [\"s.b\"]}")));

    CHECK(strcmp(setting_text(&forward, SET_SOURCE), "dbname=old") == 0);
    CHECK(strcmp(setting_text(&reverse, SET_SOURCE), "dbname=new") == 0);
    CHECK(wal2json_of(&forward)->version == 2 && wal2json_of(&reverse)->version == 1);
    CHECK(rules_omit_table(rules_of(&reverse), "s", "b"));
    CHECK(!rules_omit_table(rules_of(&reverse), "s", "a"));
    CHECK(!rules_omit_table(rules_of(&forward), "s", "b"));
}

int main(void)
{
    static const Test tests[] = {
        {"sizes and durations, in many spellings", sizes_and_durations},
        {"positions and times, in many spellings", positions_and_times},
        {"a job file means the same however it is saved", saved_job_files},
        {"a broken job file is told why", broken_job_files},
        {"a host file has GNU parallel's form", host_files},
        {"a copy of the settings changes by itself", two_directions},
    };
    return tests_run(tests, LENGTH(tests));
}
