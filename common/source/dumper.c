#include "source/dumper.h"

#include <glob.h>
#include <stdlib.h>

#include "base/mem.h"
#include "base/process.h"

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
    const char *given = setting_text(source->settings, SET_PG_DUMP);
    char *path = xstrdup(given ? given : "pg_dump");
    glob_t installed = {0};

    findings_on(findings, TOPIC_PG_DUMP);

    /*
     * The source's own version is best. One of a later version can be of an earlier minor release,
     * and then dumps what the source keeps for itself, such as the column option "pg_attver".
     */
    int64_t version = major_version(path);
    if (!given && version != needed && glob(INSTALLED_DUMPERS, GLOB_BRACE, NULL, &installed) == 0) {
        for (size_t i = 0; i < installed.gl_pathc && version != needed; i++) {
            const int64_t other = major_version(installed.gl_pathv[i]);

            if (other == needed || (other > needed && version < needed)) {
                free(path);
                path = xstrdup(installed.gl_pathv[i]);
                version = other;
            }
        }
        globfree(&installed);
    }
    if (version < needed) {
        free(path);
        path = NULL;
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
