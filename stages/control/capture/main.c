/*
 * pgs-capture: what pgs-prepare is to a target, for an archive. It claims the directory, checks
 * that the source continues it, and runs a command with the settings that follow. The command
 * inherits the claim, and finds PGS_START unset if the archive needs its first copy.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/mem.h"
#include "base/process.h"
#include "base/write.h"
#include "cli/stage.h"
#include "cli/supervision.h"
#include "job/checks.h"
#include "job/look.h"
#include "pg/connect.h"
#include "pg/query.h"
#include "rules/keyed.h"
#include "sink/archive.h"
#include "source/continuity.h"
#include "source/dumper.h"
#include "source/publication.h"
#include "source/source.h"
#include "source/trigger.h"

static const Program program = {
    .name = "pgs-capture",
    .summary = "claim an archive, check that the source continues it, and run a command",
    .operands = "DIR -- COMMAND...",
    .least_operands = 2,
    .example = "pgs-capture shop -- sh -c 'pgs-stream --until now | pgs-decode | pgs-archive shop'",
    .settings = SETTINGS(SET_SOURCE, SET_JOB, SET_PUBLICATION, SET_TABLES, SET_UNTIL, SET_FILTER,
                         SET_DDL, SET_WORK, SET_LOOK, SET_FAILOVER, SET_PG_DUMP, SET_TIMEOUT),
};

#define CLAIM_FILE ".lock"

static int open_in(const Archive *archive, const char *name, int flags)
{
    const int fd = openat(archive->fd, name, flags | O_CREAT, S_IRUSR | S_IWUSR);

    if (fd < 0)
        die_errno("could not create \"%s/%s\"", archive->path, name);
    return fd;
}

static char *describe_slot(Conn *source)
{
    Header header = continuity_describe(source);
    char *text = xsprintf("slot %s of database %" PRIu32 " of system %" PRIu64 "\n", header.job,
                          header.database_oid, header.system_id);

    header_free(&header);
    return text;
}

static bool was_starting(const Archive *archive, const char *description)
{
    const int fd = openat(archive->fd, STARTING_FILE, O_RDONLY | O_CLOEXEC);
    char text[256] = {0};

    if (fd >= 0) {
        (void) !read(fd, text, sizeof text - 1);
        close(fd);
    }
    return strcmp(text, description) == 0;
}

static void note_starting(const Archive *archive, const char *description)
{
    const int fd = open_in(archive, STARTING_FILE, O_WRONLY | O_TRUNC | O_CLOEXEC);

    if (!write_all(fd, description, strlen(description)) || fsync(fd) != 0 || close(fd) != 0)
        die_errno("could not write to \"%s/" STARTING_FILE "\"", archive->path);
    archive_sync(archive);
}

static void check_prerequisites(Conn *source, bool slot_is_taken)
{
    Findings findings = {0};

    free(check_new_job(&findings, source, NULL, NULL).items);
    free(dumper_find(source, &findings));
    if (slot_is_taken)
        findings_add(
            &findings, GRADE_FAIL,
            xsprintf("replication slot \"%s\" exists on the source, but the archive is empty",
                     setting_text(SET_JOB)),
            xstrdup("If it feeds something else, choose another --job. If it is left "
                    "over, remove it with \"pgs cleanup --yes\"."));
    findings_enforce(&findings, PGS_EXIT_PREREQUISITE);
}

/*
 * The slot is noted before it is made, so one without a note is someone else's. A copy that was
 * interrupted has lost its snapshot, and starts over with a new slot.
 */
static void start(Archive *archive, Conn *source)
{
    const Slot slot = slot_read(source, setting_text(SET_JOB));
    const bool streaming = slot.active_pid != 0 && slot.confirmed != LSN_NONE;
    char *description = describe_slot(source);

    check_prerequisites(
        source, slot.exists && (!slot.ours || streaming || !was_starting(archive, description)));
    archive_mend(archive, LSN_NONE);
    if (slot.exists)
        slot_drop(source, setting_text(SET_JOB));
    note_starting(archive, description);
    trigger_choose_encoding(source);
    if (setting_given(SET_FILTER) && !setting_given(SET_ENCODING))
        setting_assign(SET_ENCODING, PQparameterStatus(source->pg, "client_encoding"), "");
    free(description);
}

static void resume(Archive *archive, Conn *source)
{
    const Header *last = &archive->last;

    if (setting_given(SET_JOB) && strcmp(setting_text(SET_JOB), last->job) != 0)
        die_hint(PGS_EXIT_USAGE, "Leave out --job, or choose another directory.",
                 "\"%s\" is the archive of job \"%s\"", archive->path, last->job);
    setting_assign(SET_JOB, last->job, "in the archive");
    setting_assign(SET_ENCODING, last->encoding, "in the archive");
    setting_assign(SET_START, lsn_text(archive->bookmark.position).text, "");
    if (!setting_given(SET_PUBLICATION))
        setting_assign(SET_PUBLICATION, last->publication, "in the archive");

    /* Damage is the likeliest cause of a gap, so it is reported first; but only for this source. */
    const Slot slot = slot_read(source, last->job);
    archive_find_last_commit(archive, slot.confirmed);

    Bookmark reached = archive->bookmark;
    if (archive->damaged)
        reached.position = MAX(reached.position, slot.confirmed);
    continuity_require(source, &reached);
    header_check_filter(keyed_filter_mark(), last->filter);
    archive_mend(archive, slot.confirmed);
}

/* Without the last look nothing is known of the tables, and so all are copied. */
static bool take_look(const Archive *archive, Conn *source, WorkList *list)
{
    char *path = xsprintf("%s/" LOOK_FILE, archive->path);
    json_t *last = description_load(path);
    Buf due = {0};

    look_recall_mode(last);
    trigger_choose_encoding(source);
    if (!last)
        last = json_object();

    json_t *look = look_take(source, last);
    char *published = publication_tables(source, publication_name());
    for (char *at = published; *at; at += *at == ',') {
        const uint32_t oid = (uint32_t) strtoul(at, &at, 10);

        if (look_lists_table(look, "copied", oid) || look_lists_table(look, "new", oid))
            sql_list_oid(&due, oid);
    }
    *list = worklist_measure(source, buf_str(&due));
    worklist_write(list, setting_text(SET_WORK));

    const bool looking = look_hand_over(look, list, true);
    buf_free(&due);
    free(published);
    json_decref(look);
    json_decref(last);
    free(path);
    return looking;
}

int main(int argc, char **argv)
{
    const Operands operands = stage_init(&program, argc, argv);

    setting_required(SET_SOURCE);

    Archive archive = archive_open(operands.items[0]);
    const bool started = archive.bookmark.position != LSN_NONE;

    /* The directory's own lock is let go below, for pgs-archive to take. */
    archive_lock(archive.path, open_in(&archive, CLAIM_FILE, O_WRONLY));
    if (started)
        supervision_report(REPORT_ESTABLISHED, 0, 0, NULL);

    Conn *source = conn_open(CONN_SOURCE);
    if (started)
        resume(&archive, source);
    else
        start(&archive, source);
    supervision_report(REPORT_ESTABLISHED, 0, 0, NULL);

    WorkList list = {0};
    const bool looking = started && setting_given(SET_WORK) && take_look(&archive, source, &list);
    look_settle_until(source, looking, list.count > 0, LSN_NONE);

    conn_close(source);
    archive_close(&archive);
    settings_export();
    if (!started)
        setting_export_as(SET_START, NULL);
    supervision_leave();
    process_exec(operands.items + 1);
}
