/*
 * The backend of a job whose sink is an archive or a file. The sink has the position, and the rest
 * is beside it: DIR/.job and DIR/.look, or FILE.job and FILE.look.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/mem.h"
#include "schema/description.h"
#include "sink/archive.h"
#include "sink/checkpoint.h"
#include "store/record.h"

#define RECORD_FILE ".job"

static const char *place_of(const Store *store)
{
    return setting_text(store->settings, store->sink == SINK_ARCHIVE ? SET_ARCHIVE : SET_OUTPUT);
}

static char *path_of(const Store *store, const char *name)
{
    return xsprintf("%s%s%s", place_of(store), store->sink == SINK_ARCHIVE ? "/" : "", name);
}

/* The claim is a lock on a file that is never replaced. */
static int open_claim(const Store *store, int flags)
{
    char *path =
        store->sink == SINK_ARCHIVE ? path_of(store, ".lock") : checkpoint_path(place_of(store));
    const int fd = open(path, O_RDWR | O_CLOEXEC | flags, S_IRUSR | S_IWUSR);

    if (fd < 0 && errno != ENOENT)
        die_errno("could not open \"%s\"", path);
    free(path);
    return fd;
}

static bool claim(Store *store, int64_t wait_ms)
{
    if (store->claim_fd < 0)
        store->claim_fd = open_claim(store, O_CREAT);
    return store->claim_fd < 0 || io_lock(store->claim_fd, wait_ms);
}

static bool is_claimed(Store *store)
{
    const int fd = open_claim(store, 0);
    const bool claimed = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0;

    if (fd >= 0)
        close(fd);
    return claimed;
}

static struct stat examine(const Store *store, const char *name)
{
    char *path = path_of(store, name);
    struct stat status = {0};

    if (stat(path, &status) != 0 && errno != ENOENT)
        die_errno("could not examine \"%s\"", path);
    free(path);
    return status;
}

static bool poll_record(Store *store)
{
    const struct timespec changed = examine(store, RECORD_FILE).st_ctim;
    const bool same = changed.tv_sec == store->record_changed.tv_sec &&
                      changed.tv_nsec == store->record_changed.tv_nsec;

    store->record_changed = changed;
    return !same;
}

/* Saving replaces the file, so a lock that had to wait may be on one that has gone. */
static void lock_record(Store *store, const char *path)
{
    for (struct stat locked;; close(store->record_fd)) {
        store->record_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
        if (store->record_fd < 0 || flock(store->record_fd, LOCK_EX) != 0 ||
            fstat(store->record_fd, &locked) != 0)
            die_errno("could not lock \"%s\"", path);
        if (locked.st_nlink > 0)
            return;
    }
}

static json_t *load(Store *store, bool locking)
{
    char *path = path_of(store, RECORD_FILE);

    if (locking)
        lock_record(store, path);

    json_t *record = examine(store, RECORD_FILE).st_size > 0 ? description_load(path) : NULL;
    free(path);
    return record;
}

static void replace(const Store *store, const char *name, const json_t *value)
{
    char *path = path_of(store, name);

    description_save(value, path, true);
    io_sync_directory_of(path);
    free(path);
}

static void save(Store *store, const json_t *record)
{
    replace(store, RECORD_FILE, record);
    close(store->record_fd);
}

/* Newly allocated; NULL for no name. Exits if the settings are for another job. */
static char *checked_name(const Store *store, const char *name)
{
    const bool archived = store->sink == SINK_ARCHIVE;

    if (*name && setting_given(store->settings, SET_JOB) &&
        strcmp(setting_text(store->settings, SET_JOB), name) != 0)
        die_hint(PGS_EXIT_USAGE,
                 archived ? "Leave out --job, or choose another directory."
                          : "Leave out --job, or choose another file.",
                 "\"%s\" is the %s of job \"%s\"", place_of(store), archived ? "archive" : "output",
                 name);
    return *name ? xstrdup(name) : NULL;
}

/*
 * A file of the first version has no record, but has had a reading since before its slot was made.
 */
static Job read_job(Store *store)
{
    json_t *record = record_read(store);
    Job job = {.hold = LSN_NEVER};
    Checkpoint checkpoint = {0};

    record_describe(record, &job);
    if (store->sink == SINK_ARCHIVE && examine(store, "").st_nlink > 0) {
        Archive archive = archive_peek(place_of(store));

        checkpoint = (Checkpoint){.bookmark = archive.bookmark, .filter = archive.last.filter};
        if (archive.last.job) {
            job.name = checked_name(store, archive.last.job);
            free(job.publication);
            job.publication = xstrdup(archive.last.publication);
        }
        archive_close(&archive);
    } else if (store->sink == SINK_FILE && checkpoint_read(place_of(store), &checkpoint) &&
               checkpoint.bookmark.position != LSN_NONE) {
        job.name = checked_name(store, field_text(record, "job"));
    }

    if (checkpoint.bookmark.position != LSN_NONE) {
        job.state = JOB_STREAMING;
        job.bookmark = checkpoint.bookmark;
        job.filter = checkpoint.filter;
    }

    const char *name = job.name ? job.name : setting_text(store->settings, SET_JOB);
    job.exists = job.state != JOB_NEW ||
                 (record ? field_is(record, "job", name)
                         : store->sink == SINK_FILE && examine(store, READING_FILE).st_size > 0);
    json_decref(record);
    return job;
}

/* The position and the reading describe the data, and so stay with it. */
static void forget(Store *store)
{
    char *path = path_of(store, RECORD_FILE);

    if (unlink(path) != 0 && errno != ENOENT)
        die_errno("could not remove \"%s\"", path);
    free(path);
}

static json_t *load_reading(Store *store)
{
    char *path = path_of(store, READING_FILE);
    json_t *reading = description_load(path);

    free(path);

    /* An archive that has lost its reading knows of no table, and so takes them all again. */
    return reading || store->sink != SINK_ARCHIVE ? reading : json_object();
}

static void keep_reading(Store *store, const json_t *reading)
{
    replace(store, READING_FILE, reading);
}

const Backend folder_backend = {
    .claim = claim,
    .is_claimed = is_claimed,
    .poll = poll_record,
    .read = read_job,
    .begin = record_begin,
    .forget = forget,
    .load_reading = load_reading,
    .keep_reading = keep_reading,
    RECORD_MEMBERS,
    .load = load,
    .save = save,
};
