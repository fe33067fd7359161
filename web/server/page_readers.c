/* page_readers.c - threads that read runs' pages from the database, so that a run with millions of
 * links holds up no other request.
 *
 * (1) Only the event loop's thread calls these functions.
 * (2) Each thread has a connection of its own, and shares nothing else until it has ended. */

#include "web/server/api.h"

#include "base/files/input.h"
#include "web/report/report.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    READERS = 4,
    NO_RUN = 0
};

struct page_reader {
    struct store *store;
    int64_t run_id; /* NO_RUN while it is free */
    pthread_t thread;
    atomic_bool done;
    json_t *detail;
    struct error err;
};

struct page_readers {
    struct page_reader at[READERS];
};

struct store *open_served_store(const char *db_path, struct error *err) {
    /* A database that may not be written can still be looked at. */
    struct store *store =
        store_open(db_path, input_exists(db_path) ? STORE_READ : STORE_WRITE, err);
    if (store)
        store_never_wait(store);
    return store;
}

struct page_readers *page_readers_new(const char *db_path, struct error *err) {
    struct page_readers *readers = allocate(1, sizeof *readers);
    for (struct page_reader *reader = readers->at; reader < readers->at + READERS; reader++) {
        if (!(reader->store = open_served_store(db_path, err))) {
            page_readers_free(readers);
            return NULL;
        }
    }
    return readers;
}

static void *read_page(void *context) {
    struct page_reader *reader = context;
    reader->detail = run_detail_load(reader->store, reader->run_id, &reader->err);
    atomic_store(&reader->done, true);
    return NULL;
}

static json_t *finish(struct page_reader *reader) {
    pthread_join(reader->thread, NULL);
    reader->run_id = NO_RUN;
    return reader->detail;
}

void page_readers_free(struct page_readers *readers) {
    if (!readers)
        return;
    for (struct page_reader *reader = readers->at; reader < readers->at + READERS; reader++) {
        if (reader->run_id != NO_RUN)
            json_decref(finish(reader));
        store_close(reader->store);
    }
    free(readers);
}

static struct page_reader *reader_of(struct page_readers *readers, int64_t run_id) {
    for (struct page_reader *reader = readers->at; reader < readers->at + READERS; reader++)
        if (reader->run_id == run_id)
            return reader;
    return NULL;
}

static bool start(struct page_reader *reader, int64_t run_id, struct error *err) {
    reader->run_id = run_id;
    atomic_store(&reader->done, false);
    int failure = pthread_create(&reader->thread, NULL, read_page, reader);
    if (!failure)
        return true;
    reader->run_id = NO_RUN;
    return FAIL_RUN(err, "cannot start a thread to read the run: %s", strerror(failure));
}

bool page_readers_poll(struct page_readers *readers, int64_t run_id, json_t **detail,
                       struct error *err) {
    *detail = NULL;
    struct page_reader *reader = reader_of(readers, run_id);
    if (!reader) {
        struct page_reader *idle = reader_of(readers, NO_RUN);
        return idle && !start(idle, run_id, err);
    }
    if (!atomic_load(&reader->done))
        return false;
    *detail = finish(reader);
    *err = reader->err;
    return true;
}
