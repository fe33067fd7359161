/* schema.c - whether a file may be used as the database, found out without changing it, and
 * bringing it up to date by the files of schema/. */
#include "base/files/embedded.h"
#include "base/files/output.h"
#include "run/store/connection.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct embedded_file *migration_files(uint32_t version, size_t *count) {
    return embedded_under(short_printf("run/store/schema/%u-", version).text, count);
}

static uint32_t newest_version(void) {
    uint32_t version = 0;
    for (size_t count; migration_files(version + 1, &count), count > 0;)
        version++;
    return version;
}

static bool store_check_version(const char *path, uint32_t version, struct error *err) {
    return version <= newest_version() ||
           FAIL_INPUT(err,
                      "%s has schema version %u, from a newer podsim; this one knows up to %u. "
                      "Upgrade podsim, or choose another file with --db",
                      path, version, newest_version());
}

static bool read_version(struct store *store, uint32_t *version, struct error *err) {
    int64_t value;
    bool ok = store_query_whole(store, "PRAGMA user_version", 0, &value, err);
    *version = (uint32_t)value;
    return ok && store_check_version(store->path, *version, err);
}

static bool migrate_to(struct store *store, uint32_t version, struct error *err) {
    size_t count;
    const struct embedded_file *files = migration_files(version, &count);
    for (size_t i = 0; i < count; i++)
        if (!store_execute(store, files[i].data, err))
            return false;
    return store_execute(store, short_printf("PRAGMA application_id = %d", APPLICATION_ID).text,
                         err) &&
           store_execute(store, short_printf("PRAGMA user_version = %u", version).text, err);
}

bool store_migrate(struct store *store, struct error *err) {
    uint32_t version;
    if (!read_version(store, &version, err))
        return false;
    /* Queries read every schema alike, so a reader need not write, and may have no right to. */
    if (version == newest_version() || (version && store->mode == STORE_READ))
        return true;
    /* Asked again under the lock, since another process may have got there first. */
    bool ok = store_begin(store, err) && read_version(store, &version, err);
    while (ok && version < newest_version())
        ok = migrate_to(store, ++version, err);
    return store_end(store, ok, err);
}

/* The file's header, as sqlite.org/fileformat.html gives it, in big-endian words. */
enum {
    HEADER_WORDS = 25,
    USER_VERSION_WORD = 15,
    APPLICATION_ID_WORD = 17,
};

/* Through SQLite's own handle, since closing any other would drop the locks that the process holds
 * on the file. No query is made, which could write to it: invariant (2). */
static bool read_header(const char *path, uint32_t header[HEADER_WORDS], struct error *err) {
    char *name = store_file_name(path);
    sqlite3 *database;
    sqlite3_file *file = NULL;
    int status = sqlite3_open_v2(name, &database, SQLITE_OPEN_READONLY, NULL);
    if (status == SQLITE_OK)
        status = sqlite3_file_control(database, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    if (file)
        status = file->pMethods->xRead(file, header, HEADER_WORDS * sizeof *header, 0);
    int reason = sqlite3_system_errno(database);
    sqlite3_close(database);
    free(name);
    return status == SQLITE_OK || status == SQLITE_IOERR_SHORT_READ ||
           FAIL_RUN(err, "cannot read %s: %s", path,
                    reason ? strerror(reason) : sqlite3_errstr(status));
}

static bool check_header(const char *path, struct error *err) {
    static const char magic[] = "SQLite format 3";
    uint32_t header[HEADER_WORDS] = {0};
    struct stat status;
    bool is_empty = stat(path, &status) == 0 && status.st_size == 0;
    if (!read_header(path, header, err))
        return false;
    if (!is_empty && (memcmp(header, magic, sizeof magic) != 0 ||
                      ntohl(header[APPLICATION_ID_WORD]) != APPLICATION_ID))
        return FAIL_INPUT(err,
                          "%s is not a podsim database, and was left untouched; choose another "
                          "file with --db",
                          path);
    return store_check_version(path, ntohl(header[USER_VERSION_WORD]), err);
}

/* SQLite deletes a file of such a name that it cannot make sense of. Its own start with `mark` or
 * with zeros. */
static bool check_beside(const char *path, const char *suffix, const char *mark,
                         struct error *err) {
    char *real = real_path(path), head[3] = "";
    struct text name = {0};
    text_printf(&name, "%s%s", real, suffix);
    FILE *file = fopen(name.data, "rbe");
    bool ok = !file || !fread(head, 1, sizeof head - 1, file) || !*head || same_text(head, mark) ||
              FAIL_INPUT(err,
                         "%s is in the way of the journal of %s; move it, or choose another "
                         "file with --db",
                         name.data, path);
    if (file)
        fclose(file);
    text_free(&name);
    free(real);
    return ok;
}

static bool check_writable(const char *path, struct error *err) {
    /* Not the journal's own name: that file comes and goes as others write. */
    struct text beside = {0};
    text_printf(&beside, "%s-probe", path);
    bool ok = output_check(path, err) &&
              (output_check(beside.data, err) ||
               FAIL_RUN(err, "cannot write %s: its journal cannot be made in that folder", path));
    text_free(&beside);
    if (!ok)
        error_append(err, "; choose another database with --db, or use --no-db");
    return ok;
}

bool store_check_file(const char *path, enum store_mode mode, struct error *err) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!exists && mode == STORE_READ)
        return FAIL_INPUT(err,
                          "cannot read the database %s: %s. A simulation makes it, and --db "
                          "names another",
                          path, strerror(errno));
    if (exists && !S_ISREG(status.st_mode))
        return FAIL_RUN(err, "cannot use %s as a database: it is not a regular file", path);
    /* Another podsim may make the file at any moment, so its header has the last word. */
    bool is_new = !exists && output_spares_databases(path, NULL, err);
    return (is_new || (access(path, F_OK) == 0 && check_header(path, err))) &&
           check_beside(path, "-journal", "\xd9\xd5", err) &&
           check_beside(path, "-wal", "\x37\x7f", err) &&
           (mode == STORE_READ || check_writable(path, err));
}
