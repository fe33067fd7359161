#include "traces/replay/matching.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

struct channel_key {
    uint32_t first_rank, target; /* of a team: its lowest rank, and NO_RANK */
    uint64_t tag_or_group;
};

struct channel {
    LIST_OF(uint32_t) meetings;
    uint32_t rank, attended; /* how many of them the latest rank has been to */
};

struct matcher {
    struct matching *matching;
    const struct seating *seating;
    struct warnings *notes;
    struct numbering keys;
    LIST_OF(struct channel) channels;
};

/* Returns how many ranks use the channel; 0 if `rank` is not among them. */
static uint32_t key_of(const struct seating *seating, const struct trace_op *op, uint32_t rank,
                       struct channel_key *key) {
    if (has_peer(op->action)) {
        bool sends = op->action == ACTION_SEND;
        *key = (struct channel_key){sends ? rank : op->peer, sends ? op->peer : rank, op->tag};
        return op->peer == rank ? 1 : 2;
    }
    uint32_t size;
    *key = (struct channel_key){seating_team(seating, op->group, rank, &size), NO_RANK, op->group};
    return key->first_rank == NO_RANK ? 0 : size;
}

void append_transfer(const struct seating *seating, const struct trace_op *op, uint32_t rank,
                     struct error *err) {
    const char *name = action_names[op->action];
    error_append(err, "rank %u has a%s %s", rank, *name == 'a' ? "n" : "", name);
    if (op->bytes != UNKNOWN_BYTES && op->action != ACTION_BARRIER)
        error_append(err, " of %" PRIu64 " bytes", op->bytes);
    if (has_peer(op->action))
        error_append(err, " %s rank %u", op->action == ACTION_SEND ? "to" : "from", op->peer);
    if (has_peer(op->action) && op->tag)
        error_append(err, " with tag %" PRIu64, op->tag);
    error_append(err, " (%s, %s %" PRIu64 ")", seating_sequence(seating, rank)->file,
                 seating->trace->place_word, op->place);
}

static bool may_be_uneven(const struct trace *trace, enum action action) {
    return trace->uneven_all_to_all &&
           (action == ACTION_ALL_TO_ALL || action == ACTION_SCATTER || action == ACTION_GATHER);
}

static bool attend(struct matcher *matcher, struct meeting *meeting, const struct trace_op *op,
                   uint32_t rank, struct error *err) {
    const struct trace_op *first = meeting->op;
    bool same_kind =
        has_peer(op->action) || (op->action == first->action && op->settings == first->settings);
    bool same_size = op->bytes == meeting->bytes || op->bytes == UNKNOWN_BYTES ||
                     meeting->bytes == UNKNOWN_BYTES;
    if (!same_kind || !(same_size || may_be_uneven(matcher->seating->trace, op->action))) {
        error_set(err, ERROR_RUN,
                  "mismatched %s: ", has_group(op->action) ? "collectives" : "send and receive");
        append_transfer(matcher->seating, first, meeting->rank, err);
        error_append(err, ", but in its place ");
        append_transfer(matcher->seating, op, rank, err);
        if (op->action == first->action && !same_kind)
            error_append(err, ", with other settings");
        return false;
    }
    if (!same_size || (op->received_bytes && op->received_bytes != op->bytes))
        warnings_add(matcher->notes,
                     "where ranks bring different sizes to one %s, all take the largest",
                     action_names[op->action]);
    meeting->arrivals++;
    uint64_t bytes = op->received_bytes > op->bytes ? op->received_bytes : op->bytes;
    if (bytes != UNKNOWN_BYTES && (meeting->bytes == UNKNOWN_BYTES || bytes > meeting->bytes)) {
        meeting->bytes = bytes;
        meeting->op = op;
        meeting->rank = rank;
    }
    return true;
}

static bool match_op(struct matcher *matcher, const struct trace_op *op, uint32_t rank,
                     struct error *err) {
    struct matching *matching = matcher->matching;
    const struct trace *trace = matcher->seating->trace;
    struct channel_key key;
    uint32_t members = key_of(matcher->seating, op, rank, &key);
    if (!members && trace->sequence_count > 1) {
        error_set(err, ERROR_INPUT, "rank %u is no member of the group of its %s", rank,
                  action_names[op->action]);
        return trace_fail_at(trace, &trace->sequences[rank], op, err);
    }
    if (members < 2) {
        LIST_ADD(matching->meeting_of, NO_MEETING);
        return true;
    }

    uint32_t number = numbering_add(&matcher->keys, &key, sizeof key);
    if (number == matcher->channels.count)
        LIST_ADD(matcher->channels, (struct channel){.rank = NO_RANK});
    struct channel *channel = &matcher->channels.at[number];
    channel->attended = channel->rank == rank ? channel->attended : 0;
    channel->rank = rank;
    if (channel->attended == channel->meetings.count) {
        LIST_ADD(channel->meetings, (uint32_t)matching->meetings.count);
        struct meeting first = {
            .op = op, .rank = rank, .channel = number, .members = members, .bytes = op->bytes};
        LIST_ADD(matching->meetings, first);
    }
    uint32_t meeting = channel->meetings.at[channel->attended++];
    LIST_ADD(matching->meeting_of, meeting);
    return attend(matcher, &matching->meetings.at[meeting], op, rank, err);
}

static size_t count_on_channel(const struct matcher *matcher, uint32_t channel, uint32_t rank) {
    const struct sequence *sequence = seating_sequence(matcher->seating, rank);
    size_t count = 0;
    for (size_t i = 0; i < sequence->ops.count; i++) {
        struct channel_key key;
        count += is_transfer(sequence->ops.at[i].action) &&
                 key_of(matcher->seating, &sequence->ops.at[i], rank, &key) &&
                 numbering_find(&matcher->keys, &key, sizeof key) == channel;
    }
    return count;
}

static bool fail_unattended(const struct matcher *matcher, uint32_t number, struct error *err) {
    const struct meeting *meeting = &matcher->matching->meetings.at[number];
    assert(meeting->channel < matcher->channels.count);
    const struct channel *channel = &matcher->channels.at[meeting->channel];
    const struct trace_op *op = meeting->op;
    error_set(err, ERROR_RUN, "the run would deadlock: ");
    append_transfer(matcher->seating, op, meeting->rank, err);
    if (has_peer(op->action)) {
        error_append(err, ", but rank %u (%s) has no %s to match it", op->peer,
                     seating_sequence(matcher->seating, op->peer)->file,
                     op->action == ACTION_SEND ? "receive" : "send");
        return false;
    }
    struct rank_list absent = {0};
    for (uint32_t i = 0; i < meeting->members; i++) {
        uint32_t member = seating_member(matcher->seating, op->group, meeting->rank, i);
        size_t count = count_on_channel(matcher, meeting->channel, member);
        if (count < channel->meetings.count && channel->meetings.at[count] <= number)
            rank_list_add(&absent, member);
    }
    assert(absent.count);
    error_append(err, ", but ");
    ranks_append(&absent, err);
    error_append(err, " of its group of %u never join%s it (%s)", meeting->members,
                 absent.count > 1 ? "" : "s",
                 seating_sequence(matcher->seating, absent.at[0])->file);
    free(absent.at);
    return false;
}

static bool match_all(struct matcher *matcher, struct error *err) {
    const struct seating *seating = matcher->seating;
    for (uint32_t role = 0; role < seating->role_count; role++) {
        const struct sequence *sequence = seating_sequence(seating, role);
        for (size_t i = 0; i < sequence->ops.count; i++)
            if (is_transfer(sequence->ops.at[i].action) &&
                !match_op(matcher, &sequence->ops.at[i], role, err))
                return false;
    }
    const struct matching *matching = matcher->matching;
    for (uint32_t i = 0; seating->role_count > 1 && i < matching->meetings.count; i++)
        if (matching->meetings.at[i].arrivals < matching->meetings.at[i].members)
            return fail_unattended(matcher, i, err);
    return true;
}

bool matching_find(struct matching *matching, const struct seating *seating, struct warnings *notes,
                   struct error *err) {
    struct matcher matcher = {matching, seating, notes};
    bool ok = match_all(&matcher, err);
    matching->channel_count = matcher.keys.count;
    for (size_t i = 0; i < matcher.channels.count; i++)
        free(matcher.channels.at[i].meetings.at);
    free(matcher.channels.at);
    numbering_free(&matcher.keys);
    return ok;
}

void matching_free(struct matching *matching) {
    free(matching->meetings.at);
    free(matching->meeting_of.at);
}
