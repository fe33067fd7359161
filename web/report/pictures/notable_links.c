/* notable_links.c - the links that a page names: the hottest, and those that are down. */

#include "web/report/pictures/pictures.h"

#include "base/hash.h"

#include <stdlib.h>

enum {
    HOTTEST_PLACES = 100,
    HOTTEST_CABLES = 8192, /* among which those are found */
    DEAD_LINKS_MARKED = 512,
};

struct hot_cable {
    double utilization;
    int64_t id;
    uint64_t src, dst; /* hashes of their names */
};

struct notable_links {
    json_t *dead;
    size_t count;
    struct hot_cable coolest; /* of those kept, once any were let go */
    struct hot_cable hot[2 * HOTTEST_CABLES];
};

static int hottest_first(const void *left, const void *right) {
    const struct hot_cable *a = left, *b = right;
    if (a->utilization != b->utilization)
        return a->utilization > b->utilization ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static void keep_hottest(struct notable_links *links) {
    qsort(links->hot, links->count, sizeof *links->hot, hottest_first);
    if (links->count > HOTTEST_CABLES) {
        links->count = HOTTEST_CABLES;
        links->coolest = links->hot[HOTTEST_CABLES - 1];
    }
}

static void add_link(void *context, const struct stored_link *link) {
    struct notable_links *links = context;
    if (link->bandwidth_Bps == 0 && json_array_size(links->dead) < DEAD_LINKS_MARKED)
        json_array_append_new(links->dead, json_pack("{so so}", "src", text_to_json(link->src.name),
                                                     "dst", text_to_json(link->dst.name)));
    struct hot_cable cable = {link->utilization, link->id};
    if (link->bytes <= 0 || hottest_first(&cable, &links->coolest) > 0)
        return;
    cable.src = hash_block(link->src.name, link->src.name_length);
    cable.dst = hash_block(link->dst.name, link->dst.name_length);
    links->hot[links->count++] = cable;
    if (links->count == COUNT_OF(links->hot))
        keep_hottest(links);
}

struct link_visitor notable_links_start(void) {
    struct notable_links *links = allocate(1, sizeof *links);
    links->dead = json_array();
    links->coolest.utilization = -1;
    return (struct link_visitor){links, NULL, add_link};
}

/* Its hottest cable, and how many beside it are as hot in that direction. */
struct hot_place {
    const struct hot_cable *cable;
    json_int_t cables;
};

static bool share_ends(const struct hot_cable *a, const struct hot_cable *b) {
    return (a->src == b->src && a->dst == b->dst) || (a->src == b->dst && a->dst == b->src);
}

static size_t find_places(struct notable_links *links, struct hot_place places[HOTTEST_PLACES]) {
    keep_hottest(links);
    size_t count = 0;
    for (const struct hot_cable *cable = links->hot; cable < links->hot + links->count; cable++) {
        size_t place = 0;
        while (place < count && !share_ends(places[place].cable, cable))
            place++;
        if (place == HOTTEST_PLACES)
            continue;
        if (place == count)
            places[count++] = (struct hot_place){cable};
        const struct hot_cable *hottest = places[place].cable;
        places[place].cables +=
            cable->src == hottest->src && cable->utilization == hottest->utilization;
    }
    return count;
}

static json_t *hottest_links(struct notable_links *links, const struct evidence *evidence,
                             struct error *err) {
    struct hot_place places[HOTTEST_PLACES];
    size_t count = find_places(links, places);
    struct text ids = {0};
    for (size_t i = 0; i < count; i++)
        text_printf(&ids, "%s%lld", i ? ", " : "", (long long)places[i].cable->id);
    json_t *rows = evidence_query(evidence, err,
                                  "SELECT " LINK_COLUMNS " FROM link_stats WHERE run_id = ?1"
                                  " AND link_id IN (%s) ORDER BY utilization DESC, link_id",
                                  text_string(&ids));
    text_free(&ids);
    for (size_t i = 0; i < count; i++)
        json_object_set_new(json_array_get(rows, i), "cables", json_integer(places[i].cables));
    return rows;
}

bool notable_links_finish(struct link_visitor visitor, const struct evidence *evidence,
                          json_t *detail, struct error *err) {
    struct notable_links *links = visitor.context;
    json_object_set_new(detail, "dead_links", links->dead);
    bool ok = evidence && json_object_set_new(detail, "hottest_links",
                                              hottest_links(links, evidence, err)) == 0;
    free(links);
    return ok;
}
