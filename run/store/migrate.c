/* migrate.c - brings a database's schema up to date, by the files of schema/. */
#include "run/store/connection.h"

#include "base/files/embedded.h"

static const struct embedded_file *migration_files(uint32_t version, size_t *count) {
    return embedded_under(short_printf("run/store/schema/%u-", version).text, count);
}

static uint32_t newest_version(void) {
    uint32_t version = 0;
    for (size_t count; migration_files(version + 1, &count), count > 0;)
        version++;
    return version;
}

bool store_check_version(const char *path, uint32_t version, struct error *err) {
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
    if (version == newest_version())
        return true;
    /* Asked again under the lock, since another process may have got there first. */
    bool ok = store_begin(store, err) && read_version(store, &version, err);
    while (ok && version < newest_version())
        ok = migrate_to(store, ++version, err);
    return store_end(store, ok, err);
}
