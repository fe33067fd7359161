/* link_users.c - which collectives loaded the links of the findings. The database keeps no such
 * rows, so a run with several collectives is simulated again with those links watched. */

#include "analysis/explain/finding.h"

#include "base/json.h"
#include "run/simulate/simulate.h"

#define LEAST_SHARE 0.01 /* of a link's bytes, for an operation to be named */

enum {
    MAX_WATCHED = 16,
    LOADS_IN_TEXT = 3
};

struct watched {
    uint32_t count;
    json_t *findings[MAX_WATCHED];
    uint64_t cables[MAX_WATCHED];

    /* Cables of one bundle share a link. */
    uint32_t link_count, link_of[MAX_WATCHED];
    struct link_name links[MAX_WATCHED], visiting;
};

/* A link's cables are visited one after another, so a link that is known is the last one. */
static bool watches_visited_link(const struct watched *watched) {
    if (watched->link_count == 0)
        return false;
    struct link_name last = watched->links[watched->link_count - 1];
    return last.node == watched->visiting.node && last.port == watched->visiting.port;
}

static void match_cable(void *context, const struct cable *cable) {
    struct watched *watched = context;
    for (uint32_t i = 0; i < watched->count; i++) {
        if (watched->cables[i] != cable->id)
            continue;
        if (!watches_visited_link(watched))
            watched->links[watched->link_count++] = watched->visiting;
        watched->link_of[i] = watched->link_count - 1;
    }
}

static void choose_links(struct watched *watched, const struct machine *machine,
                         const json_t *findings) {
    for (size_t i = 0; i < json_array_size(findings) && watched->count < MAX_WATCHED; i++) {
        json_t *finding = json_array_get(findings, i), *link = json_object_get(finding, "link");
        if (member_number(link, "bytes") == 0)
            continue;
        watched->findings[watched->count] = finding;
        watched->cables[watched->count++] = (uint64_t)member_whole(link, "link_id");
    }
    const struct fabric *fabric = machine->fabric;
    for (uint32_t node = 0; watched->count > 0 && node < fabric->nodes; node++)
        for (uint32_t port = 0; port < fabric->ops->port_count(fabric, node); port++) {
            watched->visiting = (struct link_name){node, port};
            machine_each_cable(machine, node, port, match_cable, watched);
        }
}

static void add_load(json_t *loads, const struct program *program, uint32_t label, double share) {
    const char *name = program_label_name(program, label);
    if (share >= LEAST_SHARE && *name)
        json_array_append_new(loads, json_pack("{so so sf}", "name", text_to_json(name), "axis",
                                               text_to_json(program_label_group(program, label)),
                                               "share", share));
}

static json_t *watched_loads(const struct program *program, const struct run *run, uint32_t link) {
    double total_bytes = 0;
    for (uint32_t label = 0; label < program_label_count(program); label++)
        total_bytes += (double)run_watched_bytes(run, link, label);
    json_t *loads = json_array();
    for (uint32_t label = 0; total_bytes > 0 && label < program_label_count(program); label++)
        add_load(loads, program, label, (double)run_watched_bytes(run, link, label) / total_bytes);
    sort_by_member(loads, "share");
    return loads;
}

/* Whether a single operation sent all that was sent. If so, `*sender` is its label. */
static bool has_one_sender(const struct result *repeat, uint32_t *sender) {
    size_t senders = 0;
    for (uint32_t label = 0; label < program_label_count(repeat->program); label++) {
        if (run_label_stats(repeat->run, label)->sent_bytes > 0) {
            *sender = label;
            senders++;
        }
    }
    return senders == 1;
}

static void describe_loads(json_t *finding, json_t *loads) {
    struct text text = {0};
    for (size_t i = 0; i < json_array_size(loads) && i < LOADS_IN_TEXT; i++) {
        const json_t *load = json_array_get(loads, i);
        const char *axis = member_text(load, "axis");
        text_printf(&text, "%s%s%s%s", i ? ", " : "", member_text(load, "name"),
                    *axis ? " over " : "", axis);
        if (member_number(load, "share") < 1)
            text_printf(&text, " (%s)", format_percent(member_number(load, "share")).text);
    }
    if (text.length > 0)
        finding_say(finding, "It carries %s.", text.data);
    text_free(&text);
    json_object_set_new(finding, "loaded_by", loads);
}

bool add_link_users(struct session *session, const struct result *repeat, json_t *findings,
                    struct error *err) {
    struct watched watched = {0};
    if (repeat->program)
        choose_links(&watched, repeat->machine, findings);
    if (watched.link_count == 0)
        return true;
    uint32_t sender;
    if (has_one_sender(repeat, &sender)) {
        for (uint32_t i = 0; i < watched.count; i++) {
            json_t *loads = json_array();
            add_load(loads, repeat->program, sender, 1);
            describe_loads(watched.findings[i], loads);
        }
        return true;
    }
    struct run_options options = simulation_options(session, repeat->scenario);
    options.sample_ps = 0;
    options.watched_links = watched.links;
    options.watched_link_count = watched.link_count;
    struct run *run = simulate_with(session, repeat->machine, repeat->program, &options, err);
    if (!run)
        return false;
    for (uint32_t i = 0; i < watched.count; i++)
        describe_loads(watched.findings[i],
                       watched_loads(repeat->program, run, watched.link_of[i]));
    run_free(run);
    return true;
}
