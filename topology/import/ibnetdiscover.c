/* ibnetdiscover.c - its two forms. The usual one has a record for each node, and a line for each
 * port:
 *
 *     Switch 65 "S-guid"              # "name" enhanced port 0 lid 120 lmc 0
 *     [1] "H-guid"[1](guid)           # "host mlx5_0" lid 525 4xNDR
 *
 * With -p, each line is one port:
 *
 *     CA 134 1 0xguid 4x EDR - SW 1719 10 0xguid ( 'host HCA-1' - 'name' ) */
#include "topology/import/infiniband.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define BYTES_PER_GBIT 125e6

enum {
    MAX_LANES = 16,
    NEAR_WORDS = 6, /* of the short form: type, lid, port, guid, width and speed */
    FAR_WORDS = 5,  /* a dash, type, lid, port and guid */
};

/* After the line code (InfiniBand Architecture Specification, volume 2). */
static const struct {
    const char *name;
    double lane_gbit_per_s;
} speeds[] = {{"SDR", 2},  {"DDR", 4},  {"QDR", 8},   {"FDR10", 10}, {"FDR", 13.64},
              {"EDR", 25}, {"HDR", 50}, {"NDR", 100}, {"XDR", 200}};

/* "4xNDR". */
static bool read_rate(const char *word, double *bandwidth_Bps, struct error *err) {
    char *speed;
    unsigned long lanes = strtoul(word, &speed, 10);
    for (size_t i = 0; lanes && lanes <= MAX_LANES && tolower((unsigned char)*speed) == 'x' &&
                       i < COUNT_OF(speeds);
         i++)
        if (!strcasecmp(speed + 1, speeds[i].name)) {
            *bandwidth_Bps = (double)lanes * speeds[i].lane_gbit_per_s * BYTES_PER_GBIT;
            return true;
        }
    return FAIL_INPUT(err,
                      "'%s' is no width and speed that podsim knows; give one from 1xSDR to "
                      "12xXDR, such as 4xNDR",
                      word);
}

static uint32_t node_with_id(struct subnet *subnet, const char *id) {
    uint32_t node = numbering_add_text(&subnet->ids, id);
    if (node == subnet->nodes.count)
        LIST_ADD(subnet->nodes, ((struct subnet_node){.id = numbering_text(&subnet->ids, node),
                                                      .description = ""}));
    return node;
}

static uint32_t describe_node(struct subnet *subnet, const char *type, const char *id,
                              const char *description) {
    uint32_t number = node_with_id(subnet, id);
    struct subnet_node *node = &subnet->nodes.at[number];
    if (!node->is_listed)
        *node =
            (struct subnet_node){node->id, arena_format(subnet->draft->arena, "%s", description),
                                 !strncasecmp(type, "sw", 2), !strncasecmp(type, "ca", 2), true};
    return number;
}

static bool add_port(struct subnet *subnet, struct subnet_port port, struct error *err) {
    uint32_t number = numbering_add(&subnet->ends, &port.near, sizeof port.near);
    if (number < subnet->ports.count)
        return FAIL_INPUT(err, "port %u of %s is listed already, on line %u", port.near.port,
                          subnet->nodes.at[port.near.node].id, subnet->ports.at[number].line);
    LIST_ADD(subnet->ports, port);
    return true;
}

/* What lies between the next two of `quote`, which `*at` then follows; NULL if there are not two.
 */
static const char *take_quoted(char **at, char quote) {
    char *open = strchr(*at, quote), *close = open ? strchr(open + 1, quote) : NULL;
    if (!close)
        return NULL;
    *close = '\0';
    *at = close + 1;
    return open + 1;
}

static bool read_record(struct subnet *subnet, char *line, uint32_t *node, struct error *err) {
    char *at = line;
    const char *id = take_quoted(&at, '"'), *description = take_quoted(&at, '"');
    if (!id)
        return FAIL_INPUT(err,
                          "a node needs its id in quotes, as in Switch 65 \"S-2c5eab0300b87a80\"");
    *node = describe_node(subnet, line, id, description ? description : "");
    return true;
}

static bool read_port(struct subnet *subnet, struct arena *scratch, char *line,
                      struct subnet_port port, struct error *err) {
    char *at = line;
    const char *peer = take_quoted(&at, '"');
    if (port.near.node == NO_NUMBER)
        return FAIL_INPUT(err, "this port follows no Switch or Ca line");
    if (!peer || *at != '[' || !isdigit((unsigned char)at[1]) || !isdigit((unsigned char)line[1]))
        return FAIL_INPUT(
            err, "a port needs its peer and the peer's port, as in [1] \"S-2c5eab0300b87a80\"[18]");
    port.near.port = (uint32_t)strtoul(line + 1, NULL, 10);
    port.far = (struct subnet_end){node_with_id(subnet, peer), (uint32_t)strtoul(at + 1, NULL, 10)};
    size_t count;
    const char *last_quote = strrchr(at, '"'),
               **word = arena_split(scratch, last_quote ? last_quote : at, " \t", &count);
    while (*word && !(isdigit((unsigned char)**word) &&
                      tolower((unsigned char)(*word)[strspn(*word, DIGITS)]) == 'x'))
        word++;
    if (!*word)
        return FAIL_INPUT(
            err, "this port has no width and speed, such as 4xNDR; is the line cut short?");
    return read_rate(*word, &port.bandwidth_Bps, err) && add_port(subnet, port, err);
}

static bool read_short_line(struct subnet *subnet, struct arena *scratch, char *line,
                            struct subnet_port port, struct error *err) {
    size_t count;
    const char **words =
        arena_split(scratch, arena_trim(scratch, line, strcspn(line, "('")), " \t", &count);
    if (count <= NEAR_WORDS && !strchr(line, '('))
        return true; /* nothing is plugged in */
    const char **far = words + NEAR_WORDS;
    if (count != NEAR_WORDS + FAR_WORDS || !is_digits(words[2]) || !is_digits(far[3]))
        return FAIL_INPUT(err, "expected a port and its peer, as in CA 134 1 0x7cfe9003003b4bde 4x "
                               "EDR - SW 1719 10 0x7cfe9003009ce5b0");
    const char *name = take_quoted(&line, '\''), *far_name = take_quoted(&line, '\'');
    if (!name || !far_name)
        return FAIL_INPUT(
            err,
            "a port ends with both nodes' names in plain quotes, as in ( 'gpu1 HCA-1' - 'leaf1' )");
    port.near = (struct subnet_end){describe_node(subnet, words[0], words[3], name),
                                    (uint32_t)strtoul(words[2], NULL, 10)};
    port.far = (struct subnet_end){describe_node(subnet, far[1], far[4], far_name),
                                   (uint32_t)strtoul(far[3], NULL, 10)};
    return read_rate(arena_format(scratch, "%s%s", words[4], words[NEAR_WORDS - 1]),
                     &port.bandwidth_Bps, err) &&
           add_port(subnet, port, err);
}

/* Other lines are comments, attributes and the tool's own warnings. */
static bool read_line(struct subnet *subnet, struct arena *scratch, char *line,
                      struct subnet_port *next, struct error *err) {
    line += strspn(line, " \t");
    const char *first = arena_trim(scratch, line, strcspn(line, " \t"));
    if (*line == '[')
        return read_port(subnet, scratch, line, *next, err);
    if (has_word("Switch Ca Rt", first))
        return read_record(subnet, line, &next->near.node, err);
    return !has_word("SW CA RT", first) || read_short_line(subnet, scratch, line, *next, err);
}

static bool check_cable(const struct subnet *subnet, const struct subnet_port *port,
                        struct error *err) {
    const struct subnet_node *far = &subnet->nodes.at[port->far.node];
    if (!far->is_listed)
        return FAIL_INPUT(
            err,
            "unknown node %s: this cable is listed from one end only, and its peer has no record; "
            "save the whole output of ibnetdiscover, or delete the line",
            far->id);
    uint32_t back = numbering_find(&subnet->ends, &port->far, sizeof port->far);
    if (back == NO_NUMBER)
        return FAIL_INPUT(err,
                          "this cable is listed from one end only: port %u of '%s' (%s) is "
                          "missing; save the whole output of ibnetdiscover, or delete the line",
                          port->far.port, far->description, far->id);
    const struct subnet_port *other = &subnet->ports.at[back];
    if (memcmp(&other->far, &port->near, sizeof port->near) != 0)
        return FAIL_INPUT(err,
                          "this cable is listed from one end only: line %u joins port %u of '%s' "
                          "to something else",
                          other->line, port->far.port, far->description);
    return true;
}

bool subnet_read(struct subnet *subnet, char *text, struct error *err) {
    struct arena scratch = {0};
    struct subnet_port next = {.near.node = NO_NUMBER};
    bool ok = true;
    for (char *line; ok && (line = take_line(&text)); arena_clear(&scratch)) {
        next.line++;
        ok = read_line(subnet, &scratch, line, &next, err) ||
             FAIL_WITHIN(err, "%s:%u", subnet->draft->path, next.line);
    }
    arena_free(&scratch);
    for (size_t i = 0; ok && i < subnet->ports.count; i++)
        ok = check_cable(subnet, &subnet->ports.at[i], err) ||
             FAIL_WITHIN(err, "%s:%u", subnet->draft->path, subnet->ports.at[i].line);
    return ok;
}
