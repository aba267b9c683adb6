#include "clone.h"

#include <stdlib.h>

#include "cli/program.h"
#include "job/cloning.h"
#include "job/roles.h"
#include "pg/connect.h"
#include "pg/query.h"
#include "pg/usercode.h"
#include "schema/description.h"
#include "schema/roster.h"
#include "send.h"
#include "sink/archive.h"
#include "source/publication.h"
#include "source/subset.h"
#include "store/clones.h"
#include "store/state.h"

enum {
    CLAIM_WAIT_MS = 2000, /* for the session of a clone that has just been killed */
};

void clone_set_up(Run *run)
{
    settings_keep_one(run->settings, SETTINGS(SET_TARGET, SET_ARCHIVE));
    if (!setting_given(run->settings, SET_ARCHIVE))
        conn_check_string(run->settings, CONN_TARGET);
    else if (setting_is_on(run->settings, SET_REPLACE))
        die_hint(PGS_EXIT_USAGE, "Give each clone a directory of its own.",
                 "cannot use --replace with --archive");
    conn_check_string(run->settings, CONN_SOURCE);
    cloning_settle(run->settings);
}

static Conn *claim_target(const Run *run)
{
    Conn *target = conn_open(run->settings, CONN_TARGET);

    if (!job_lock(target, CLAIM_WAIT_MS))
        die_hint(PGS_EXIT_FAILURE, "Wait for it, or stop it first.",
                 "a clone into the target is already running");
    return target;
}

static void require_new_archive(const char *path)
{
    Archive archive = archive_open(path);

    if (archive.bookmark.position != LSN_NONE)
        die_hint(PGS_EXIT_PREREQUISITE, "Give each clone a directory of its own.",
                 "archive \"%s\" is not empty", path);
    archive_close(&archive);
}

/* What the rules make of each table. With that, every part's filter does just the same. */
static json_t *take_reading(Conn *source, const char *oids)
{
    const Rules *rules = rules_of(source->settings);
    json_t *roster = roster_new(rules, NULL);
    OidMap tables = publication_describe(source, NO_PUBLICATION, oids);

    for (size_t i = 0; i < tables.count; i++)
        roster_enter_table(rules, roster,
                           ((const PublishedTable *) tables.entries[i].value)->relation);
    oidmap_clear(&tables, published_table_free);
    return json_pack("{so}", "ruled", roster);
}

static void save_reading(const json_t *reading, const char *directory)
{
    char *path = xsprintf("%s/" READING_FILE, directory);

    description_save(reading, path, true);
    free(path);
}

/* All that can be refused is, before anything on the target is dropped. */
static WorkList plan(Run *run, const Export *export, Conn *target, char **known)
{
    Conn *source = conn_open(run->settings, CONN_SOURCE);
    Findings findings = {0};

    export_begin(export, source);
    usercode_adopt_path(source, export->header.search_path);

    WorkList list = cloning_measure(source);
    char *tables = worklist_oids(&list, 0, list.count, 0);

    if (target)
        conn_pair(source, target);
    cloning_check(&findings, source, target, &list);
    findings_enforce(&findings, PGS_EXIT_PREREQUISITE);
    *known = target ? cloning_admit(source, target, &list) : NULL;

    run_name_file(run->settings, SET_WORK);
    if (rules_of(run->settings)->has_subset)
        subset_choose(source, &list);
    worklist_write(&list, setting_text(run->settings, SET_WORK));
    if (setting_given(run->settings, SET_FILTER)) {
        run->reading = take_reading(source, tables);
        run_name_file(run->settings, SET_READING);
        description_save(run->reading, setting_text(run->settings, SET_READING), false);
    }

    query_run(source, "ROLLBACK", NO_PARAMS);
    if (target && setting_is_on(run->settings, SET_ROLES))
        roles_create(source, target, tables);
    conn_close(source);
    free(tables);
    return list;
}

static void clone_to_target(Run *run, const WorkList *list, Export *export, Conn *target,
                            const char *known)
{
    const bool refreshes = clone_read_state(target) != CLONE_NONE;

    clone_mark(target, CLONE_UNFINISHED, known);
    if (refreshes)
        cloning_clear(target);
    send_to_target(run, list, export);
    clone_mark(target, CLONE_FINISHED, known);
}

void clone_make(void *argument)
{
    Run *run = argument;
    const char *directory = setting_text(run->settings, SET_ARCHIVE);

    pipes_supervise(run_listen, run, false);
    rules_of(run->settings);
    if (directory)
        require_new_archive(directory);

    Conn *target = directory ? NULL : claim_target(run);
    Export export = export_create_plain(run->settings, target);
    char *known = NULL;
    const WorkList list = plan(run, &export, target, &known);

    if (target) {
        clone_to_target(run, &list, &export, target, known);
    } else {
        send_to_archive(run, &list, &export);
        if (run->reading)
            save_reading(run->reading,
                         directory); /* for `replay`, which may be given the filter too */
    }
    log_info("the clone is finished");
    export_close(&export);
    conn_close(target);
    free(known);
    free(list.items);
}
