#include "traces/kineto/transfer_facts.h"

#include "traces/reading/kernel_names.h"

#include <stdlib.h>
#include <string.h>

/* Of PyTorch's type names and C++'s; 0 if unknown. */
static unsigned type_bytes(const char *type) {
    static const struct {
        const char *start;
        unsigned bytes;
    } types[] = {
        {"ComplexDouble", 16},
        {"complex<double", 16},
        {"ComplexFloat", 8},
        {"complex<float", 8},
        {"Double", 8},
        {"double", 8},
        {"Long", 8},
        {"long", 8},
        {"UInt64", 8},
        {"Float8", 1},
        {"Float4", 1},
        {"Float", 4},
        {"float", 4},
        {"Int", 4},
        {"int", 4},
        {"UInt32", 4},
        {"unsigned int", 4},
        {"Half", 2},
        {"BFloat16", 2},
        {"Short", 2},
        {"short", 2},
        {"UInt16", 2},
        {"Byte", 1},
        {"Char", 1},
        {"Bool", 1},
        {"bool", 1},
        {"signed char", 1},
        {"unsigned char", 1},
    };
    type += starts_with(type, "c10::") ? strlen("c10::") : 0;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (starts_with(type, types[i].start))
            return types[i].bytes;
    return 0;
}

static uint64_t multiply_bytes(uint64_t bytes, const struct item *factor) {
    int64_t number;
    uint64_t product;
    if (bytes == UNKNOWN_BYTES || !item_integer(factor, &number) || number < 0 ||
        __builtin_mul_overflow(bytes, (uint64_t)number, &product))
        return UNKNOWN_BYTES;
    return product;
}

static uint64_t element_bytes(const struct item *type) {
    unsigned bytes = type_bytes(item_text(type));
    return bytes ? bytes : UNKNOWN_BYTES;
}

static uint64_t stated_bytes(const struct item *args, const char *count_key) {
    return multiply_bytes(element_bytes(item_find(args, "dtype")), item_find(args, count_key));
}

static uint64_t first_input_bytes(const struct item *args) {
    const struct item *dims = item_first(item_find(args, "Input Dims"));
    uint64_t bytes = element_bytes(item_first(item_find(args, "Input type")));
    for (const struct item *dim = item_first(dims); dim; dim = item_next(dims, dim))
        bytes = multiply_bytes(bytes, dim);
    return dims ? bytes : UNKNOWN_BYTES;
}

/* NO_RANK unless it is a whole number within the limit on ranks. */
static uint32_t read_rank(const struct item *value) {
    int64_t rank;
    return item_integer(value, &rank) && rank >= 0 && rank <= MAX_TRACE_RANKS ? (uint32_t)rank
                                                                              : NO_RANK;
}

uint32_t profile_group_named(struct profile *profile, const char *name) {
    uint32_t number = numbering_add_text(&profile->group_names, name);
    if (number == profile->groups.count)
        LIST_ADD(profile->groups, (struct profile_group){.in_trace = NO_GROUP});
    return number;
}

/* From a list, or from text such as "[0, 1]". A list that was cut short is left out. */
static void read_members(struct rank_list *members, const struct item *ranks) {
    if (members->count || strstr(item_text(ranks), "..."))
        return;
    for (const struct item *rank = item_first(ranks); rank; rank = item_next(ranks, rank))
        rank_list_add(members, read_rank(rank));
    for (const char *at = item_text(ranks); *(at += strcspn(at, DIGITS));) {
        char *end;
        unsigned long long rank = strtoull(at, &end, 10);
        rank_list_add(members, rank < MAX_TRACE_RANKS ? (uint32_t)rank : NO_RANK);
        at = end;
    }
}

static void read_strided_members(struct profile_group *group, const struct item *args) {
    uint32_t start = read_rank(item_find(args, "Global rank start"));
    uint32_t stride = read_rank(item_find(args, "Global rank stride"));
    if (group->members.count || start == NO_RANK || stride == NO_RANK ||
        (!stride && group->size > 1) || (uint64_t)stride * group->size > MAX_TRACE_RANKS)
        return;
    for (uint32_t i = 0; i < group->size; i++)
        rank_list_add(&group->members, start + i * stride);
}

static uint32_t read_group(struct profile *profile, const struct item *args) {
    const struct item *name = item_find(args, "Process Group Name");
    const struct item *ranks = item_find(args, "Process Group Ranks");
    const struct item *size = item_find(args, "Group size");
    if (!name && !ranks && !size)
        return NO_INDEX;
    const struct item *key = name ? name : ranks;
    uint32_t number = profile_group_named(
        profile, key ? key->text : short_printf("of %s ranks", item_text(size)).text);
    struct profile_group *group = &profile->groups.at[number];
    if (read_rank(size) != NO_RANK)
        group->size = read_rank(size);
    read_members(&group->members, ranks);
    read_strided_members(group, args);
    return number;
}

void read_group_config(struct profile *profile, const struct item *config) {
    uint32_t number = profile_group_named(profile, item_text(item_find(config, "pg_name")));
    struct profile_group *group = &profile->groups.at[number];
    if (read_rank(item_find(config, "pg_size")) != NO_RANK)
        group->size = read_rank(item_find(config, "pg_size"));
    read_members(&group->members, item_find(config, "ranks"));
}

struct transfer_facts read_transfer_facts(struct profile *profile, const char *name,
                                          const struct item *args) {
    const struct item *stated = item_find(args, "Collective name");
    struct transfer_facts facts = {.action = action_in_name(stated ? stated->text : name),
                                   .bytes = UNKNOWN_BYTES,
                                   .group = read_group(profile, args),
                                   .peer = NO_RANK};
    if (stated)
        facts.bytes = stated_bytes(args, "In msg nelems");
    else if (starts_with(name, "nccl:"))
        facts.bytes = first_input_bytes(args);
    if (facts.action == ACTION_ALL_TO_ALL && stated_bytes(args, "Out msg nelems") != UNKNOWN_BYTES)
        facts.received_bytes = stated_bytes(args, "Out msg nelems");
    if (has_peer(facts.action))
        facts.peer =
            read_rank(item_find(args, facts.action == ACTION_SEND ? "Dst Rank" : "Src Rank"));
    return facts;
}
