/* Waiting for a child with a time limit. */
#include <unistd.h>

#include "base/mem.h"
#include "base/process.h"
#include "lib/check.h"

enum {
    LONG_MS = 60000
};

static void waits_until_the_end(void)
{
    char program[] = "sh";
    char option[] = "-c";
    char script[] = "read -r line; exit 7";
    int to = -1;
    int from = -1;
    int code = 0;
    const pid_t child = process_start_piped((char *[]){program, option, script, NULL}, &to, &from);

    CHECK(!process_wait_for(child, 10, &code));
    close(to);
    CHECK(process_wait_for(child, LONG_MS, &code));
    CHECK(code == 7);
    close(from);
}

int main(void)
{
    static const Test tests[] = {
        {"a wait gives up on a running child, and has its code once it ends", waits_until_the_end},
    };
    return tests_run(tests, LENGTH(tests));
}
