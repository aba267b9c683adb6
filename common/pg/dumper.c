#include "pg/dumper.h"

#include <glob.h>
#include <stdlib.h>

#include "mem.h"
#include "process.h"

/* Where Debian's and Red Hat's packages put each version. */
#define INSTALLED_DUMPERS "/usr/{lib/postgresql/,pgsql-}*/bin/pg_dump"

/* 0 if it cannot be run. */
static int64_t major_version(char *path)
{
    char flag[] = "--version";
    Buf out = {0};
    Buf errors = {0};
    int64_t major = 0;

    if (process_capture((char *[]){path, flag, NULL}, &out, &errors) == 0) {
        const char *text = buf_str(&out);
        major = strtoll(text + strcspn(text, "0123456789"), NULL, 10);
    }
    buf_free(&out);
    buf_free(&errors);
    return major;
}

char *dumper_find(const Conn *source, Findings *findings)
{
    const int needed = source->version / 10000;
    const char *given = setting_text(SET_PG_DUMP);
    char *path = xstrdup(given ? given : "pg_dump");
    glob_t installed = {0};

    findings_on(findings, TOPIC_PG_DUMP);
    if (major_version(path) >= needed)
        return path;
    free(path);
    path = NULL;

    if (!given && glob(INSTALLED_DUMPERS, GLOB_BRACE, NULL, &installed) == 0) {
        for (size_t i = 0; i < installed.gl_pathc && !path; i++) {
            if (major_version(installed.gl_pathv[i]) >= needed)
                path = xstrdup(installed.gl_pathv[i]);
        }
        globfree(&installed);
    }

    if (!path)
        findings_add(findings, GRADE_FAIL,
                     given
                         ? xsprintf("\"%s\" is not a pg_dump of version %d or later", given, needed)
                         : xsprintf("found no pg_dump of version %d or later", needed),
                     xsprintf("Install postgresql-client-%d, name its pg_dump with --pg-dump, or "
                              "create the tables on the target yourself.",
                              needed));
    return path;
}
