/* page_readers.h - threads that read runs' pages from the database, so that a run with millions of
 * links holds up no other request.
 *
 * (1) Only the event loop's thread calls these functions.
 * (2) Each thread has a connection of its own, and shares nothing else until it has ended. */
#ifndef PODSIM_WEB_SERVER_PAGE_READERS_H
#define PODSIM_WEB_SERVER_PAGE_READERS_H

#include "run/store/store.h"

/* A connection that never waits for a lock, to a database that need not exist yet; or NULL. Open
 * all before any query: it opens and closes the file, which drops this process's locks on it. */
struct store *open_served_store(const char *db_path, struct error *err);

struct page_readers;

/* Opens their connections. NULL on failure. */
struct page_readers *page_readers_new(const char *db_path, struct error *err);
void page_readers_free(struct page_readers *readers); /* waits for them; NULL is fine */

/* Never waits. False while the page is being read or no thread is free, and the caller must then
 * ask again until it is true. Then `*detail` and `err` are those of run_detail_load(). */
bool page_readers_poll(struct page_readers *readers, int64_t run_id, json_t **detail,
                       struct error *err);

#endif
