#include "sim/symmetry.h"

static void add_rule(struct symmetry *symmetry, struct symmetry_rule rule) {
    if (rule.coordinate.size <= 1)
        return;
    for (uint32_t i = 0; i < symmetry->count; i++) {
        struct symmetry_rule *known = &symmetry->rules[i];
        if (known->coordinate.stride == rule.coordinate.stride &&
            known->coordinate.size == rule.coordinate.size) {
            known->pinned |= rule.pinned;
            return;
        }
    }
    if (symmetry->count == MAX_SYMMETRY_COORDINATES)
        symmetry->broken = true;
    else
        symmetry->rules[symmetry->count++] = rule;
}

void symmetry_cycle(struct symmetry *symmetry, struct coordinate coordinate) {
    add_rule(symmetry, (struct symmetry_rule){coordinate, false});
}

void symmetry_pin(struct symmetry *symmetry, struct coordinate coordinate) {
    add_rule(symmetry, (struct symmetry_rule){coordinate, true});
}

void symmetry_meet(struct symmetry *symmetry, const struct symmetry *other) {
    symmetry->broken |= other->broken;
    for (uint32_t i = 0; i < other->count; i++)
        add_rule(symmetry, other->rules[i]);
}

/* The strides at which the rules' coordinates begin and end, by turns. */
static uint32_t cut_at(const struct symmetry *symmetry, uint32_t index) {
    struct coordinate coordinate = symmetry->rules[index / 2].coordinate;
    return index % 2 ? coordinate_end(coordinate) : coordinate.stride;
}

/* A piece that no rule cuts can shift if it is a coordinate of its own in every rule's radix, and
 * is the top of each cyclic coordinate that holds it: shifting a lower piece would lose the carry.
 */
static bool piece_is_cyclic(const struct symmetry *symmetry, uint32_t from, uint32_t to) {
    if (to % from)
        return false;
    for (uint32_t i = 0; i < 2 * symmetry->count; i++) {
        uint32_t cut = cut_at(symmetry, i);
        if (cut <= from ? from % cut : cut % to)
            return false;
    }
    struct coordinate piece = {from, to / from};
    for (uint32_t i = 0; i < symmetry->count; i++) {
        struct symmetry_rule rule = symmetry->rules[i];
        if (coordinates_overlap(rule.coordinate, piece) &&
            (rule.pinned || coordinate_end(rule.coordinate) != to))
            return false;
    }
    return true;
}

static void add_cyclic_pieces(const struct symmetry *symmetry, struct cyclic_symmetry cyclic,
                              struct coordinates *folded) {
    uint32_t end = coordinate_end(cyclic.coordinate);
    for (uint32_t from = cyclic.coordinate.stride, to; from < end; from = to) {
        to = end;
        for (uint32_t i = 0; i < 2 * symmetry->count; i++)
            if (cut_at(symmetry, i) > from && cut_at(symmetry, i) < to)
                to = cut_at(symmetry, i);
        bool fabric_allows =
            from % cyclic.coordinate.stride == 0 && (cyclic.as_a_whole ? to == end : end % to == 0);
        if (fabric_allows && piece_is_cyclic(symmetry, from, to))
            coordinates_add(folded, (struct coordinate){from, to / from});
    }
}

struct coordinates symmetry_folded_coordinates(const struct symmetry *symmetry,
                                               const struct fabric *fabric) {
    struct coordinates folded = {0};
    if (symmetry->broken)
        return folded;
    for (uint32_t i = 0; i < fabric->symmetry_count; i++)
        add_cyclic_pieces(symmetry, fabric->symmetries[i], &folded);
    if (folded.count && fabric->ops->limit_fold)
        fabric->ops->limit_fold(fabric, &folded);
    return folded;
}
