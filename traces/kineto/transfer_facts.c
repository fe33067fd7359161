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

static uint64_t multiply_bytes(uint64_t bytes, const struct json_value *factor) {
    int64_t number;
    uint64_t product;
    if (bytes == UNKNOWN_BYTES || !json_whole(factor, &number) || number < 0 ||
        __builtin_mul_overflow(bytes, (uint64_t)number, &product))
        return UNKNOWN_BYTES;
    return product;
}

static uint64_t element_bytes(const struct json_value *type) {
    unsigned bytes = type_bytes(json_text(type));
    return bytes ? bytes : UNKNOWN_BYTES;
}

static uint64_t stated_bytes(const struct json_value *args, const char *count_key) {
    return multiply_bytes(element_bytes(json_member(args, "dtype")), json_member(args, count_key));
}

static uint64_t first_input_bytes(const struct json_value *args) {
    const struct json_value *dims = json_first(json_member(args, "Input Dims"));
    uint64_t bytes = element_bytes(json_first(json_member(args, "Input type")));
    for (const struct json_value *dim = json_first(dims); dim; dim = json_next(dims, dim))
        bytes = multiply_bytes(bytes, dim);
    return dims ? bytes : UNKNOWN_BYTES;
}

/* NO_RANK unless it is a whole number within the limit on ranks. */
static uint32_t read_rank(const struct json_value *value) {
    int64_t rank;
    return json_whole(value, &rank) && rank >= 0 && rank <= MAX_TRACE_RANKS ? (uint32_t)rank
                                                                            : NO_RANK;
}

uint32_t profile_group_named(struct profile *profile, const char *name) {
    uint32_t number = numbering_add_text(&profile->group_names, name);
    if (number == profile->groups.count)
        LIST_ADD(profile->groups, (struct profile_group){.in_trace = NO_GROUP});
    return number;
}

/* From a list, or from text such as "[0, 1]". A list that was cut short is left out. */
static void read_members(struct rank_list *members, const struct json_value *ranks) {
    if (members->count || strstr(json_text(ranks), "..."))
        return;
    for (const struct json_value *rank = json_first(ranks); rank; rank = json_next(ranks, rank))
        rank_list_add(members, read_rank(rank));
    for (const char *at = json_text(ranks); *(at += strcspn(at, DIGITS));) {
        char *end;
        unsigned long long rank = strtoull(at, &end, 10);
        rank_list_add(members, rank < MAX_TRACE_RANKS ? (uint32_t)rank : NO_RANK);
        at = end;
    }
}

static void read_strided_members(struct profile_group *group, const struct json_value *args) {
    uint32_t start = read_rank(json_member(args, "Global rank start"));
    uint32_t stride = read_rank(json_member(args, "Global rank stride"));
    if (group->members.count || start == NO_RANK || stride == NO_RANK ||
        (!stride && group->size > 1) || (uint64_t)stride * group->size > MAX_TRACE_RANKS)
        return;
    for (uint32_t i = 0; i < group->size; i++)
        rank_list_add(&group->members, start + i * stride);
}

static uint32_t read_group(struct profile *profile, const struct json_value *args) {
    const struct json_value *name = json_member(args, "Process Group Name");
    const struct json_value *ranks = json_member(args, "Process Group Ranks");
    const struct json_value *size = json_member(args, "Group size");
    if (!name && !ranks && !size)
        return NO_INDEX;
    const struct json_value *key = name ? name : ranks;
    uint32_t number = profile_group_named(
        profile, key ? key->text : short_printf("of %s ranks", json_text(size)).text);
    struct profile_group *group = &profile->groups.at[number];
    if (read_rank(size) != NO_RANK)
        group->size = read_rank(size);
    read_members(&group->members, ranks);
    read_strided_members(group, args);
    return number;
}

void read_group_config(struct profile *profile, const struct json_value *config) {
    uint32_t number = profile_group_named(profile, json_text(json_member(config, "pg_name")));
    struct profile_group *group = &profile->groups.at[number];
    if (read_rank(json_member(config, "pg_size")) != NO_RANK)
        group->size = read_rank(json_member(config, "pg_size"));
    read_members(&group->members, json_member(config, "ranks"));
}

struct transfer_facts read_transfer_facts(struct profile *profile, const char *name,
                                          const struct json_value *args) {
    const struct json_value *stated = json_member(args, "Collective name");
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
            read_rank(json_member(args, facts.action == ACTION_SEND ? "Dst Rank" : "Src Rank"));
    return facts;
}
