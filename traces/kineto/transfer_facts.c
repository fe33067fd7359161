/* transfer_facts.c - sizes, groups and peers, as the profiler's events spell them. */
#include "traces/kineto/profile.h"

#include "traces/reading/reader.h"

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

static bool has_all_members(const struct profile_group *group) {
    return group->members.count && !group->is_shortened;
}

/* From a list, or from text such as "[0, 1]". PyTorch shortens a list of more than 30 to
 * "[0, 8, ..., 504]", and older versions to "[0, 8, ...]". */
static void read_members(struct profile_group *group, const struct item *ranks) {
    const char *text = item_text(ranks), *ellipsis = strstr(text, "...");
    if (has_all_members(group) || (!item_first(ranks) && !strpbrk(text, DIGITS)))
        return;
    group->members.count = 0;
    group->is_shortened = ellipsis != NULL;
    group->last_member = NO_RANK;
    for (const struct item *rank = item_first(ranks); rank; rank = item_next(ranks, rank))
        rank_list_add(&group->members, read_rank(rank));
    for (char *at = strpbrk(text, DIGITS); at; at = strpbrk(at, DIGITS)) {
        unsigned long long number = strtoull(at, &at, 10);
        uint32_t rank = number < MAX_TRACE_RANKS ? (uint32_t)number : NO_RANK;
        if (ellipsis && at > ellipsis)
            group->last_member = rank;
        else
            rank_list_add(&group->members, rank);
    }
}

/* After how many members their gaps repeat; 0 if they do not. */
static size_t find_period(const struct rank_list *members) {
    const uint32_t *at = members->at;
    for (size_t period = 1; 2 * period <= members->count; period++) {
        size_t i = period;
        while (i < members->count && at[i] > at[i - period] &&
               at[i] - at[i - period] == at[period] - at[0])
            i++;
        if (i == members->count)
            return period;
    }
    return 0;
}

void complete_members(struct profile_group *group) {
    struct rank_list *members = &group->members;
    size_t period = group->is_shortened ? find_period(members) : 0;
    if (!period || (!group->size && group->last_member == NO_RANK))
        return;
    uint32_t step = members->at[period] - members->at[0];
    while (members->at[members->count - 1] < min_u32(group->last_member, MAX_TRACE_RANKS) &&
           members->count < (group->size ? group->size : MAX_TRACE_RANKS))
        rank_list_add(members, members->at[members->count - period] + step);
    group->is_shortened =
        (group->size && members->count != group->size) ||
        (group->last_member != NO_RANK && members->at[members->count - 1] != group->last_member);
}

static void read_strided_members(struct profile_group *group, const struct item *args) {
    uint32_t start = read_rank(item_find(args, "Global rank start"));
    uint32_t stride = read_rank(item_find(args, "Global rank stride"));
    if (has_all_members(group) || !group->size || start == NO_RANK || stride == NO_RANK ||
        (!stride && group->size > 1) || (uint64_t)stride * group->size > MAX_TRACE_RANKS)
        return;
    group->members.count = 0;
    group->is_shortened = false;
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
    read_members(group, ranks);
    read_strided_members(group, args);
    return number;
}

void read_group_config(struct profile *profile, const struct item *config) {
    uint32_t number = profile_group_named(profile, item_text(item_find(config, "pg_name")));
    struct profile_group *group = &profile->groups.at[number];
    if (read_rank(item_find(config, "pg_size")) != NO_RANK)
        group->size = read_rank(item_find(config, "pg_size"));
    read_members(group, item_find(config, "ranks"));
}

struct transfer_facts read_transfer_facts(struct profile *profile, const char *name,
                                          const struct item *args) {
    const struct item *stated = item_find(args, "Collective name");
    struct transfer_facts facts = {.action = action_in_name(stated ? stated->text : name),
                                   .bytes = UNKNOWN_BYTES,
                                   .group = read_group(profile, args),
                                   .peer = NO_RANK,
                                   .peer_index = NO_RANK};
    if (stated)
        facts.bytes = stated_bytes(args, "In msg nelems");
    else if (starts_with(name, "nccl:"))
        facts.bytes = first_input_bytes(args);
    if (facts.action == ACTION_ALL_TO_ALL && stated_bytes(args, "Out msg nelems") != UNKNOWN_BYTES)
        facts.received_bytes = stated_bytes(args, "Out msg nelems");
    if (has_peer(facts.action)) {
        facts.peer =
            read_rank(item_find(args, facts.action == ACTION_SEND ? "Dst Rank" : "Src Rank"));
        facts.peer_index = read_rank(item_find(args, "Rank"));
    }
    return facts;
}
