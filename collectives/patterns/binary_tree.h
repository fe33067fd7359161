/* binary_tree.h - a binary tree whose places stand in order below place 0, so that most edges join
 * near neighbours. A place's lowest set bit gives its level:
 *
 *   0 --------- 4
 *           /       \
 *         2           6
 *       /   \       /   \
 *      1     3     5     7 */
#ifndef PODSIM_COLLECTIVES_PATTERNS_BINARY_TREE_H
#define PODSIM_COLLECTIVES_PATTERNS_BINARY_TREE_H

#include <stdint.h>

enum {
    MAX_CHILDREN = 2,
    DOUBLE_TREE = 2, /* trees */
};

/* The edges from the root to the deepest place. */
uint32_t binary_tree_height(uint32_t size);

/* Of any place but the root. The level of the odd places, which are leaves, is 0. */
uint32_t binary_tree_level(uint32_t place);
uint32_t binary_tree_parent(uint32_t place, uint32_t size);

/* Fill in the children, the lower first, and return how many. */
uint32_t binary_tree_children(uint32_t place, uint32_t size, uint32_t children[MAX_CHILDREN]);

/* In a double tree, the second is the first mirrored, or for an odd size shifted by one, so that
 * the leaves of each are the inner places of the other. */
uint32_t double_tree_place(uint32_t tree, uint32_t member, uint32_t size);
uint32_t double_tree_member(uint32_t tree, uint32_t place, uint32_t size);

#endif
