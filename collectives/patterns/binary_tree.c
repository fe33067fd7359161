#include "collectives/patterns/binary_tree.h"

#include "base/integers.h"

static uint32_t lowest_bit(uint32_t place) {
    return place & (~place + 1);
}

uint32_t binary_tree_height(uint32_t size) {
    return size > 1 ? floor_log2(size - 1) + 1 : 0;
}

uint32_t binary_tree_level(uint32_t place) {
    return floor_log2(lowest_bit(place));
}

uint32_t binary_tree_parent(uint32_t place, uint32_t size) {
    uint32_t bit = lowest_bit(place);
    bool is_left_child = !(place & 2 * bit) && place + bit < size;
    return is_left_child ? place + bit : place - bit;
}

uint32_t binary_tree_children(uint32_t place, uint32_t size, uint32_t children[MAX_CHILDREN]) {
    uint32_t count = 0;
    uint32_t reach = (place ? lowest_bit(place) : 1U << binary_tree_height(size)) / 2;
    if (place && reach)
        children[count++] = place - reach;
    while (reach && place + reach >= size)
        reach /= 2;
    if (reach)
        children[count++] = place + reach;
    return count;
}

uint32_t double_tree_place(uint32_t tree, uint32_t member, uint32_t size) {
    if (tree == 0)
        return member;
    return size % 2 ? wrap_below(member + size - 1, size) : size - 1 - member;
}

uint32_t double_tree_member(uint32_t tree, uint32_t place, uint32_t size) {
    if (tree == 0)
        return place;
    return size % 2 ? wrap_below(place + 1, size) : size - 1 - place;
}
