#include "traces/replay/matching.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

struct channel_key {
    uint32_t first_rank, target; /* of a team: its lowest rank, and NO_RANK */
    uint64_t tag_or_group;
};

struct match_channel {
    LIST_OF(uint32_t) matches;
    uint32_t rank, entered; /* how many of them the latest rank has entered */
};

struct matcher {
    struct matching *matching;
    const struct rank_mapping *mapping;
    struct warnings *notes;
    struct numbering keys;
    LIST_OF(struct match_channel) channels;
};

/* Returns how many ranks use the channel; 0 if `rank` is not among them. */
static uint32_t key_of(const struct rank_mapping *mapping, const struct trace_op *op, uint32_t rank,
                       struct channel_key *key) {
    if (has_peer(op->action)) {
        bool sends = op->action == ACTION_SEND;
        *key = (struct channel_key){sends ? rank : op->peer, sends ? op->peer : rank, op->tag};
        return op->peer == rank ? 1 : 2;
    }
    uint32_t size;
    *key = (struct channel_key){mapping_team(mapping, op->group, rank, &size), NO_RANK, op->group};
    return key->first_rank == NO_RANK ? 0 : size;
}

void append_transfer(const struct rank_mapping *mapping, const struct trace_op *op, uint32_t rank,
                     struct error *err) {
    const char *name = action_names[op->action];
    error_append(err, "rank %u has a%s %s", rank, *name == 'a' ? "n" : "", name);
    if (op->bytes != UNKNOWN_BYTES && op->action != ACTION_BARRIER)
        error_append(err, " of %" PRIu64 " bytes", op->bytes);
    if (has_peer(op->action))
        error_append(err, " %s rank %u", op->action == ACTION_SEND ? "to" : "from", op->peer);
    if (has_peer(op->action) && op->tag)
        error_append(err, " with tag %" PRIu64, op->tag);
    error_append(err, " (%s, %s %" PRIu64 ")", mapping_sequence(mapping, rank)->file,
                 mapping->trace->place_word, op->place);
}

static bool may_be_uneven(const struct trace *trace, enum action action) {
    return trace->uneven_all_to_all &&
           (action == ACTION_ALL_TO_ALL || action == ACTION_SCATTER || action == ACTION_GATHER);
}

static bool enter(struct matcher *matcher, struct match *match, const struct trace_op *op,
                  uint32_t rank, struct error *err) {
    const struct trace_op *first = match->op;
    bool same_kind =
        has_peer(op->action) || (op->action == first->action && op->settings == first->settings);
    bool same_size =
        op->bytes == match->bytes || op->bytes == UNKNOWN_BYTES || match->bytes == UNKNOWN_BYTES;
    if (!same_kind || !(same_size || may_be_uneven(matcher->mapping->trace, op->action))) {
        error_set(err, ERROR_RUN,
                  "mismatched %s: ", has_group(op->action) ? "collectives" : "send and receive");
        append_transfer(matcher->mapping, first, match->rank, err);
        error_append(err, ", but in its place ");
        append_transfer(matcher->mapping, op, rank, err);
        if (op->action == first->action && !same_kind)
            error_append(err, ", with other settings");
        return false;
    }
    if (!same_size || (op->received_bytes && op->received_bytes != op->bytes))
        warnings_add(matcher->notes,
                     "where ranks bring different sizes to one %s, all take the largest",
                     action_names[op->action]);
    match->arrivals++;
    uint64_t bytes = op->received_bytes > op->bytes ? op->received_bytes : op->bytes;
    if (bytes != UNKNOWN_BYTES && (match->bytes == UNKNOWN_BYTES || bytes > match->bytes)) {
        match->bytes = bytes;
        match->op = op;
        match->rank = rank;
    }
    return true;
}

static bool match_op(struct matcher *matcher, const struct trace_op *op, uint32_t rank,
                     struct error *err) {
    struct matching *matching = matcher->matching;
    const struct trace *trace = matcher->mapping->trace;
    struct channel_key key;
    uint32_t members = key_of(matcher->mapping, op, rank, &key);
    if (!members && trace->sequence_count > 1) {
        error_set(err, ERROR_INPUT, "rank %u is no member of the group of its %s", rank,
                  action_names[op->action]);
        return trace_fail_at(trace, &trace->sequences[rank], op, err);
    }
    if (members < 2) {
        LIST_ADD(matching->match_of, NO_MATCH);
        return true;
    }

    uint32_t number = numbering_add(&matcher->keys, &key, sizeof key);
    if (number == matcher->channels.count)
        LIST_ADD(matcher->channels, (struct match_channel){.rank = NO_RANK});
    struct match_channel *channel = &matcher->channels.at[number];
    channel->entered = channel->rank == rank ? channel->entered : 0;
    channel->rank = rank;
    if (channel->entered == channel->matches.count) {
        LIST_ADD(channel->matches, (uint32_t)matching->matches.count);
        struct match first = {
            .op = op, .rank = rank, .channel = number, .members = members, .bytes = op->bytes};
        LIST_ADD(matching->matches, first);
    }
    uint32_t match = channel->matches.at[channel->entered++];
    LIST_ADD(matching->match_of, match);
    return enter(matcher, &matching->matches.at[match], op, rank, err);
}

static size_t count_on_channel(const struct matcher *matcher, uint32_t channel, uint32_t rank) {
    const struct sequence *sequence = mapping_sequence(matcher->mapping, rank);
    size_t count = 0;
    for (size_t i = 0; i < sequence->ops.count; i++) {
        struct channel_key key;
        count += is_transfer(sequence->ops.at[i].action) &&
                 key_of(matcher->mapping, &sequence->ops.at[i], rank, &key) &&
                 numbering_find(&matcher->keys, &key, sizeof key) == channel;
    }
    return count;
}

static bool fail_on_absent_rank(const struct matcher *matcher, uint32_t number, struct error *err) {
    const struct match *match = &matcher->matching->matches.at[number];
    assert(match->channel < matcher->channels.count);
    const struct match_channel *channel = &matcher->channels.at[match->channel];
    const struct trace_op *op = match->op;
    error_set(err, ERROR_RUN, "the run would deadlock: ");
    append_transfer(matcher->mapping, op, match->rank, err);
    if (has_peer(op->action)) {
        error_append(err, ", but rank %u (%s) has no %s to match it", op->peer,
                     mapping_sequence(matcher->mapping, op->peer)->file,
                     op->action == ACTION_SEND ? "receive" : "send");
        return false;
    }
    struct rank_list absent = {0};
    for (uint32_t i = 0; i < match->members; i++) {
        uint32_t member = mapping_member(matcher->mapping, op->group, match->rank, i);
        size_t count = count_on_channel(matcher, match->channel, member);
        if (count < channel->matches.count && channel->matches.at[count] <= number)
            rank_list_add(&absent, member);
    }
    assert(absent.count);
    error_append(err, ", but ");
    ranks_append(&absent, err);
    error_append(err, " of its group of %u never join%s it (%s)", match->members,
                 absent.count > 1 ? "" : "s",
                 mapping_sequence(matcher->mapping, absent.at[0])->file);
    free(absent.at);
    return false;
}

static bool match_all(struct matcher *matcher, struct error *err) {
    const struct rank_mapping *mapping = matcher->mapping;
    for (uint32_t role = 0; role < mapping->role_count; role++) {
        const struct sequence *sequence = mapping_sequence(mapping, role);
        for (size_t i = 0; i < sequence->ops.count; i++)
            if (is_transfer(sequence->ops.at[i].action) &&
                !match_op(matcher, &sequence->ops.at[i], role, err))
                return false;
    }
    const struct matching *matching = matcher->matching;
    for (uint32_t i = 0; mapping->role_count > 1 && i < matching->matches.count; i++)
        if (matching->matches.at[i].arrivals < matching->matches.at[i].members)
            return fail_on_absent_rank(matcher, i, err);
    return true;
}

bool matching_find(struct matching *matching, const struct rank_mapping *mapping,
                   struct warnings *notes, struct error *err) {
    struct matcher matcher = {matching, mapping, notes};
    bool ok = match_all(&matcher, err);
    matching->channel_count = matcher.keys.count;
    for (size_t i = 0; i < matcher.channels.count; i++)
        free(matcher.channels.at[i].matches.at);
    free(matcher.channels.at);
    numbering_free(&matcher.keys);
    return ok;
}

void matching_free(struct matching *matching) {
    free(matching->matches.at);
    free(matching->match_of.at);
}
