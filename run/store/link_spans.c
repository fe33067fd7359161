#include "run/store/link_spans.h"

#include "base/hash.h"
#include "run/result/cables.h"

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

/* Cables of one kind and tier, between two types of device, in one direction. */
struct cable_set {
    struct wire first;
    uint64_t fingerprint; /* a sum, since links come in no set order */
    LIST_OF(struct link_span_row) spans;
};

struct span_maker {
    const struct machine *machine;
    struct bundle bundle;
    LIST_OF(struct cable_set) sets;
    size_t last_set;
};

static bool same_word(const char *a, const char *b) {
    return a == b || same_text(a, b);
}

static inline bool is_of_set(const struct cable_set *set, const struct wire *wire) {
    const struct wire *first = &set->first;
    return first->src.type == wire->src.type && first->dst.type == wire->dst.type &&
           first->id % 2 == wire->id % 2 && same_word(first->tier, wire->tier) &&
           same_word(first->kind, wire->kind);
}

static inline struct cable_set *set_of(struct span_maker *maker, const struct wire *wire) {
    if (maker->sets.count && is_of_set(&maker->sets.at[maker->last_set], wire))
        return &maker->sets.at[maker->last_set];
    for (maker->last_set = 0; maker->last_set < maker->sets.count; maker->last_set++)
        if (is_of_set(&maker->sets.at[maker->last_set], wire))
            return &maker->sets.at[maker->last_set];
    LIST_ADD(maker->sets, ((struct cable_set){*wire}));
    return &maker->sets.at[maker->last_set];
}

/* Stretch `span` to the end of `next`, if they say the same. No cable of theirs may lie between. */
static inline bool join(struct link_span_row *span, const struct link_span_row *next) {
    size_t figures = offsetof(struct link_span_row, bandwidth_Bps);
    if (span->first_id / SPAN_IDS != next->first_id / SPAN_IDS ||
        memcmp((char *)span + figures, (const char *)next + figures, sizeof *span - figures) != 0)
        return false;
    span->reach = next->first_id + next->reach - span->first_id;
    return true;
}

/* Waits are shared as if there were no jitter, so that a bundle's cables keep to one span. */
static void share_waits(struct link_span_row *span, const struct link_stats *link, double share) {
    span->wait_s = link->wait_s * share;
    span->max_queue_bytes = isnan(link->wait_s) ? NAN : ceil((double)link->max_queue_bytes * share);
}

static void add_link(void *context, const struct link_stats *link) {
    struct span_maker *maker = context;
    struct bundle *bundle = &maker->bundle;
    bundle_load(bundle, maker->machine, link->name);
    size_t count = bundle->cables.count;
    struct link_span_row span = {.bandwidth_Bps = -1,
                                 .sending_s = bundle_share(bundle, link->bytes)};
    if (count && bundle->is_even) {
        span.bytes = link->bytes / count;
        span.spare_bytes = link->bytes % count;
    }
    for (size_t place = 0; place < count; place++) {
        const struct bundled_cable *cable = &bundle->cables.at[place];
        const struct wire *wire = &cable->wire;
        if (cable->faulted_Bps != span.bandwidth_Bps) {
            span.bandwidth_Bps = cable->faulted_Bps;
            span.busy_ps = cable->faulted_Bps > 0 ? (uint64_t)link->busy_ps : 0;
            share_waits(&span, link,
                        cable->faulted_Bps > 0 ? cable->faulted_Bps / bundle->faulted_Bps : 0);
        }
        if (!bundle->is_even && isnan(span.sending_s))
            span.bytes = cable->bytes;
        span.first_id = wire->id;
        struct cable_set *set = set_of(maker, wire);
        set->fingerprint +=
            hash_add(hash_add(wire->id, place), (uint64_t)wire->src.index << 32 | wire->dst.index);
        struct link_span_row *last = set->spans.count ? &set->spans.at[set->spans.count - 1] : NULL;
        if (!last || last->first_id + last->reach + 2 != wire->id || !join(last, &span))
            LIST_ADD(set->spans, span);
    }
}

static int by_first_id(const void *left, const void *right) {
    const struct link_span_row *a = left, *b = right;
    return (a->first_id > b->first_id) - (a->first_id < b->first_id);
}

static int by_first_span(const void *left, const void *right) {
    const struct cable_set *a = left, *b = right;
    return by_first_id(a->spans.at, b->spans.at);
}

/* Once all are in order, spans may also reach over the ids of other sets. */
static void join_spans(struct cable_set *set) {
    struct link_span_row *spans = set->spans.at;
    size_t in_order = 1, kept = 1;
    while (in_order < set->spans.count && spans[in_order - 1].first_id < spans[in_order].first_id)
        in_order++;
    if (in_order < set->spans.count)
        qsort(spans, set->spans.count, sizeof *spans, by_first_id);
    for (size_t i = 1; i < set->spans.count; i++)
        if (!join(&spans[kept - 1], &spans[i]))
            spans[kept++] = spans[i];
    set->spans.count = kept;
}

static struct cable_set_row set_row(const struct result *result, const struct cable_set *set) {
    const struct wiring *wiring = result->machine->wiring;
    struct wire_jitter jitter = damage_wire_jitter(wiring);
    struct cable_set_row row = {.time_ps = (uint64_t)run_totals(result->run)->time_ps,
                                .jitter = jitter.most,
                                .cubic = jitter.coefficients[0],
                                .square = jitter.coefficients[1],
                                .linear = jitter.coefficients[2],
                                .constant = jitter.coefficients[3],
                                .fingerprint = set->fingerprint};
    snprintf(row.kind, sizeof row.kind, "%s", set->first.kind);
    snprintf(row.tier, sizeof row.tier, "%s", set->first.tier);
    const char *words[] = {row.kind, row.tier, wiring->device_types[set->first.src.type].name,
                           wiring->device_types[set->first.dst.type].name};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        row.fingerprint = hash_bytes(row.fingerprint, words[i], strlen(words[i]) + 1);
    for (size_t i = 0; i < set->spans.count; i++)
        row.reach = set->spans.at[i].reach > row.reach ? set->spans.at[i].reach : row.reach;
    return row;
}

static bool wants(const struct row_reader *reader, size_t set) {
    return !reader->wants_cables || reader->wants_cables(reader->context, set);
}

static void each_cable_row(struct span_maker *maker, const struct row_reader *reader) {
    const struct wiring *wiring = maker->machine->wiring;
    const struct fabric *fabric = &wiring->fabric;
    for (uint32_t node = 0; node < fabric->nodes; node++) {
        for (uint32_t port = 0; port < fabric->ops->port_count(fabric, node); port++) {
            uint32_t count = wiring->ops->wire_count(wiring, node, port);
            for (uint32_t place = 0; place < count; place++) {
                struct wire wire = wiring->ops->wire(wiring, node, port, place);
                set_of(maker, &wire);
                if (!wants(reader, maker->last_set))
                    continue;
                struct cable_row row = {maker->last_set, wire.id, place};
                device_name(wiring, wire.src, row.src);
                device_name(wiring, wire.dst, row.dst);
                reader->visit(reader->context, CABLE_TABLE, &row);
            }
        }
    }
}

void each_link_row(const struct result *result, const struct row_reader *reader) {
    struct span_maker maker = {result->machine};
    run_each_link(result->run, add_link, &maker);
    struct cable_set *sets = maker.sets.at;
    if (!sets) { /* not on rank 0, or a lone chip */
        free(maker.bundle.cables.at);
        return;
    }
    for (size_t i = 0; i < maker.sets.count; i++)
        join_spans(&sets[i]);
    qsort(sets, maker.sets.count, sizeof *sets, by_first_span);
    bool wants_any = false;
    for (size_t i = 0; i < maker.sets.count; i++) {
        struct cable_set_row row = set_row(result, &sets[i]);
        row.cable_set = i;
        reader->visit(reader->context, CABLE_SET_TABLE, &row);
        wants_any |= wants(reader, i);
    }
    for (size_t i = 0; i < maker.sets.count; i++) {
        for (size_t s = 0; s < sets[i].spans.count; s++) {
            sets[i].spans.at[s].cable_set = i;
            reader->visit(reader->context, LINK_SPAN_TABLE, &sets[i].spans.at[s]);
        }
        free(sets[i].spans.at);
    }
    if (wants_any)
        each_cable_row(&maker, reader);
    free(maker.sets.at);
    free(maker.bundle.cables.at);
}
