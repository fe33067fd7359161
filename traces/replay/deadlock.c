/* A depth-first search for a cycle among *moments*:
 *
 *   an operation begins    once its dependencies have ended;
 *   it ends                once it has begun, and so have the partners whose data it needs;
 *   a meeting is full      once all its members have begun.
 *
 * Only waits that hold under every algorithm count, so a cycle is a sure deadlock. */
#include "traces/replay/deadlock.h"

#include "traces/replay/matching.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_NAMED_WAITS = 4
};

/* An operation of some rank. Those of one rank are numbered in a row. */
struct entry {
    uint32_t rank, index; /* in its sequence */
    uint32_t first_dependency;
    uint32_t meeting, seat; /* its place among the meeting's members, by rank */
};

enum moment_kind {
    MOMENT_NONE,
    MOMENT_BEGINS,
    MOMENT_ENDS,
    MOMENT_FULL,
    MOMENT_KINDS
};

struct moment {
    enum moment_kind kind;
    uint32_t number;   /* of an entry, or of a meeting */
    uint32_t followed; /* how many of the moments before it have been looked at */
};

enum mark {
    MARK_NEW,
    MARK_ON_PATH,
    MARK_COMES
};

struct search {
    const struct trace *trace;
    struct seating seating;
    struct matching matching;
    struct entry *entries;
    uint32_t *first_member;         /* by meeting, into `members` */
    uint32_t *members;              /* entries */
    uint8_t (*marks)[MOMENT_KINDS]; /* by number */
    LIST_OF(struct moment) path;    /* each waits for the next */
};

static const struct trace_op *op_of(const struct search *search, const struct entry *entry) {
    return &search->trace->sequences[entry->rank].ops.at[entry->index];
}

static void list_entries(struct search *search) {
    const struct matching *matching = &search->matching;
    for (size_t i = 1; i < matching->meetings.count; i++)
        search->first_member[i] =
            search->first_member[i - 1] + matching->meetings.at[i - 1].members;
    uint32_t *seated = allocate(matching->meetings.count, sizeof *seated);
    uint32_t number = 0, transfer = 0;
    for (uint32_t rank = 0; rank < search->trace->sequence_count; rank++) {
        const struct sequence *sequence = &search->trace->sequences[rank];
        for (uint32_t i = 0, dependency = 0; i < sequence->ops.count; i++, number++) {
            struct entry entry = {rank, i, dependency, .meeting = NO_MEETING};
            dependency += sequence->ops.at[i].dependency_count;
            if (is_transfer(sequence->ops.at[i].action))
                entry.meeting = matching->meeting_of.at[transfer++];
            if (entry.meeting != NO_MEETING) {
                entry.seat = seated[entry.meeting]++;
                search->members[search->first_member[entry.meeting] + entry.seat] = number;
            }
            search->entries[number] = entry;
        }
    }
    free(seated);
}

static struct moment member_begins(const struct search *search, uint32_t meeting, uint32_t seat) {
    return (struct moment){MOMENT_BEGINS, search->members[search->first_member[meeting] + seat]};
}

/* What an entry that has begun needs of other ranks. */
static struct moment awaited_by(const struct search *search, const struct entry *entry) {
    if (entry->meeting == NO_MEETING)
        return (struct moment){MOMENT_NONE};
    const struct meeting *meeting = &search->matching.meetings.at[entry->meeting];
    const struct trace_op *op = op_of(search, entry);
    if (op->action == ACTION_SEND || op->action == ACTION_PERMUTE ||
        meeting->bytes == UNKNOWN_BYTES)
        return (struct moment){MOMENT_NONE};
    if (op->action == ACTION_RECEIVE)
        return member_begins(search, entry->meeting, 1 - entry->seat);
    if (op->action == ACTION_BROADCAST || op->action == ACTION_REDUCE) /* simulated alike */
        return member_begins(search, entry->meeting, 0);
    if (op->action == ACTION_SHIFT) {
        int64_t size = meeting->members, source = (entry->seat + size - op->steps % size) % size;
        return member_begins(search, entry->meeting, (uint32_t)source);
    }
    return (struct moment){MOMENT_FULL, entry->meeting};
}

/* Of the moments that must come before `moment`, the next to follow; MOMENT_NONE after the last. */
static struct moment next_before(const struct search *search, struct moment *moment) {
    const struct moment none = {MOMENT_NONE};
    uint32_t nth = moment->followed++;
    if (moment->kind == MOMENT_FULL)
        return nth < search->matching.meetings.at[moment->number].members
                   ? member_begins(search, moment->number, nth)
                   : none;
    const struct entry *entry = &search->entries[moment->number];
    if (moment->kind == MOMENT_ENDS) {
        if (nth == 0)
            return (struct moment){MOMENT_BEGINS, moment->number};
        return nth == 1 ? awaited_by(search, entry) : none;
    }
    if (nth == op_of(search, entry)->dependency_count)
        return none;
    uint32_t earlier =
        search->trace->sequences[entry->rank].dependencies.at[entry->first_dependency + nth];
    return (struct moment){MOMENT_ENDS, moment->number - entry->index + earlier};
}

/* If `moment` never comes, the path ends with a moment that it holds twice. */
static bool comes(struct search *search, struct moment moment) {
    do {
        if (moment.kind == MOMENT_NONE) {
            struct moment last = search->path.at[--search->path.count];
            search->marks[last.number][last.kind] = MARK_COMES;
        } else if (search->marks[moment.number][moment.kind] != MARK_COMES) {
            LIST_ADD(search->path, moment);
            if (search->marks[moment.number][moment.kind] == MARK_ON_PATH)
                return false;
            search->marks[moment.number][moment.kind] = MARK_ON_PATH;
        }
        if (search->path.count)
            moment = next_before(search, &search->path.at[search->path.count - 1]);
    } while (search->path.count);
    return true;
}

static void append_wait(const struct search *search, const struct entry *waiting,
                        const struct entry *awaited, struct error *err) {
    append_transfer(&search->seating, op_of(search, waiting), waiting->rank, err);
    error_append(err, ", which waits for rank %u to reach %s %" PRIu64 "; ", awaited->rank,
                 search->trace->place_word, op_of(search, awaited)->place);
}

static void describe_cycle(const struct search *search, struct error *err) {
    const struct moment *last = &search->path.at[search->path.count - 1], *cycle = search->path.at;
    while (cycle->kind != last->kind || cycle->number != last->number)
        cycle++;
    size_t length = (size_t)(last - cycle), named = 0;
    error_set(err, ERROR_RUN, "the ranks deadlock: ");
    for (size_t i = 0; i < length; i++) {
        const struct moment *next = &cycle[i + 1];
        if (next->kind == MOMENT_FULL)
            next = &cycle[(i + 2) % length];
        if (cycle[i].kind != MOMENT_ENDS || next->number == cycle[i].number)
            continue;
        if (named++ == MAX_NAMED_WAITS) {
            error_append(err, "and so on round; ");
            break;
        }
        append_wait(search, &search->entries[cycle[i].number], &search->entries[next->number], err);
    }
    error_append(err, "put the transfers in an order that all ranks can follow");
}

static bool find_cycle(struct search *search, struct arena *arena) {
    size_t entries = search->trace->op_total;
    search->entries = arena_allocate(arena, entries, sizeof *search->entries);
    search->marks = arena_allocate(arena, entries, sizeof *search->marks);
    search->first_member = arena_allocate(arena, search->matching.meetings.count, sizeof(uint32_t));
    search->members = arena_allocate(arena, search->matching.meeting_of.count, sizeof(uint32_t));
    list_entries(search);
    for (uint32_t number = 0; number < entries; number++)
        if (!comes(search, (struct moment){MOMENT_ENDS, number}))
            return true;
    return false;
}

bool trace_explain_deadlock(const struct trace *trace, const struct machine *machine,
                            struct error *err) {
    if (trace->sequence_count == 1) /* all ranks keep the same order */
        return false;
    struct search search = {trace};
    struct arena arena = {0};
    struct error unused;
    bool found = seating_arrange(&search.seating, trace, machine, NULL, &unused) &&
                 matching_find(&search.matching, &search.seating, NULL, &unused) &&
                 find_cycle(&search, &arena);
    if (found)
        describe_cycle(&search, err);
    free(search.path.at);
    arena_free(&arena);
    matching_free(&search.matching);
    seating_free(&search.seating);
    return found;
}
