/* draft.h - a network as a reader finds it: devices in any order, and the cables between them. */
#ifndef PODSIM_TOPOLOGY_IMPORT_DRAFT_H
#define PODSIM_TOPOLOGY_IMPORT_DRAFT_H

#include "base/units.h"
#include "topology/import/import.h"

struct draft_device {
    const char *label; /* may be NULL */
    bool is_switch;
};

struct draft_cable {
    uint32_t ends[2], count, line;
    double bandwidth_Bps; /* 0 for the system's */
    double latency_s;     /* or USUAL_LATENCY */
};

struct network_draft {
    struct arena *arena;
    const char *path, *format;
    const struct system *base;
    struct warnings *warnings;

    LIST_OF(struct draft_device) devices;
    LIST_OF(struct draft_cable) cables;
    LIST_OF(uint32_t)
    endpoints;      /* the devices that are chips or NICs, in order; others are dropped */
    uint32_t nodes; /* 0 if the endpoints are chips */
    LIST_OF(const char *) overrides;
};

/* A server, of a file that names them. Its NICs are a run of the devices. */
struct draft_host {
    const char *name;
    uint32_t first_nic, nics;
    uint32_t parts[3]; /* for draft_take_hosts() */
};

enum {
    RACK_SERVER_CHIPS = 4 /* in one server of a rack-wide NVLink domain, as in GB200 NVL72 */
};

#define FAIL_AT_LINE(draft, line, err, ...)                                                        \
    (error_set(err, ERROR_INPUT, __VA_ARGS__),                                                     \
     FAIL_WITHIN(err, "%s:%u", (draft)->path, (unsigned)(line)))

/* Each reads `text`, which it may change. */
bool read_astra_yaml(struct network_draft *draft, char *text, struct error *err);
bool read_link_list(struct network_draft *draft, char *text, struct error *err);
bool read_slurm_topology(struct network_draft *draft, char *text, struct error *err);
bool read_slurm_yaml(struct network_draft *draft, char *text, struct error *err);
bool read_ibnetdiscover(struct network_draft *draft, char *text, struct error *err);

/* Cut the next line off `*text`; NULL at the end. */
char *take_line(char **text);

uint32_t draft_add_device(struct network_draft *draft, const char *label, bool is_switch);
void draft_set(struct network_draft *draft, const char *format, ...) PRINTF_LIKE(2, 3);
void draft_assume(struct network_draft *draft, const char *format, ...) PRINTF_LIKE(2, 3);

/* The GPUs of one server of the base, which becomes a node; 1 if it has no nodes. */
uint32_t draft_server_chips(struct network_draft *draft);

/* Make endpoints of the hosts' NICs, with those of a leaf and a pod together, and by name within.
 */
void draft_take_hosts(struct network_draft *draft, struct draft_host *hosts, size_t count);

/* As strcmp(), but "node9" comes before "node10". */
int compare_naturally(const char *a, const char *b);

const struct cabling *draft_finish(struct network_draft *draft, struct error *err);

#endif
