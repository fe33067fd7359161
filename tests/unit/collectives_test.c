/* Every schedule computes its collective, and the proof catches those that don't. */
#include "collectives/verify/verify.h"
#include "tests/unit/support/rig.h"
#include "tests/unit/support/test.h"

enum {
    LEAST_SCHEDULES = 21, /* auto, no-nvls and direct do 5 operations, ring 4 and tree 2 */
};

/* Returns how many schedules there were to prove. */
static int verify_all(struct rig *rig, struct group group) {
    int proven = 0;
    for (int op = 0; op < COLLECTIVE_SEND_RECV; op++)
        for (size_t i = 0; i < ALGORITHM_COUNT; i++) {
            struct collective_request request = {op, group, 1000003, algorithm_names[i]};
            const struct collective *plan = collective_plan(rig->planner, &request, &rig->err);
            if (!plan)
                assert_contains(rig->err.message, algorithm_names[i]);
            else if (!collective_verify(plan, rig->machine->chips, &rig->err))
                fail_msg("%s: %s", rig->machine->name, rig->err.message);
            proven += plan != NULL;
        }
    return proven;
}

TEST(every_schedule_verifies_along_every_set_of_axes) {
    static const struct machine_request machines[] = {{"torus:1"},
                                                      {"torus:2"},
                                                      {"torus:5"},
                                                      {"torus:2x8"},
                                                      {"torus:3x3x3"},
                                                      {"torus:4x3x5"},
                                                      {"mesh:4x4"},
                                                      {"mesh:3x5"},
                                                      {"mesh:2x2x3"},
                                                      {"switch:6"},
                                                      {"switch:16"},
                                                      {"tpu-v5e:8x16"},
                                                      {"tpu-v4:4x4x8:twisted"},
                                                      {"tpu-v4:4x8x8:twisted"},
                                                      {"tpu-v5p:2x2x2", .slices = 3},
                                                      {"switch:6", .slices = 2},
                                                      {"tpu-v4:4x4x8:twisted", .slices = 2}};
    for (size_t m = 0; m < COUNT_OF(machines); m++) {
        struct rig rig = rig_open_request(&machines[m]);
        for (uint32_t axes = 0; axes < 1U << rig.machine->dimension_count; axes++) {
            struct coordinates coordinates = {0};
            for (uint32_t i = 0; i < rig.machine->dimension_count; i++)
                if (axes >> i & 1)
                    coordinates_add(&coordinates, rig.machine->dimensions[i].coordinate);
            assert_true(verify_all(&rig, group_of_coordinates(&coordinates)) >= LEAST_SCHEDULES);
        }
        rig_close(&rig, NULL);
    }
}

TEST(split_axes_and_listed_groups_verify) {
    static const struct coordinates splits[] = {
        {1, {{2, 4}}}, {2, {{8, 3}, {1, 2}}}, {1, {{1, 6}}}, {1, {{3, 4}}}};
    static const uint32_t members[] = {17, 3, 0, 22};
    struct rig rig = rig_open("torus:8x3", NULL);
    for (size_t i = 0; i < COUNT_OF(splits); i++)
        assert_true(verify_all(&rig, group_of_coordinates(&splits[i])) >= LEAST_SCHEDULES);
    assert_true(verify_all(&rig, group_of_members(members, COUNT_OF(members))) >= LEAST_SCHEDULES);
    rig_close(&rig, NULL);
}

TEST(a_refusal_advises_exactly_what_can_be_planned) {
    struct rig rig = rig_open("h100:6", NULL);
    struct collective_request request = {COLLECTIVE_BROADCAST, all_chips(&rig), 1, "torus"};
    assert_null(collective_plan(rig.planner, &request, &rig.err));
    assert_string_equal(strstr(rig.err.message, "; use"), "; use auto, direct, ring");
    rig_close(&rig, NULL);
}

TEST(regular_lists_become_coordinates) {
    static const uint32_t strided[] = {13, 4, 5, 12};
    static const uint32_t astride[] = {3, 4};
    struct group group = group_of_members(strided, COUNT_OF(strided));
    assert_null(group.members);
    assert_int_equal(group_chip_at(&group, 13, 0), 4);
    assert_int_equal(group_chip_at(&group, 4, 2), 12);
    assert_ptr_equal(group_of_members(astride, COUNT_OF(astride)).members, astride);
}

/* A true schedule behind functions that may spoil it. */
enum flaw {
    SHORT_ROUND,
    WRONG_PEER,
    SMALL_MESSAGE,
    WRONG_PIECE,
    ADDS_TWICE,
    OVERWRITES,
    NO_GATHER
};

struct spoilt {
    struct collective collective;
    const struct collective *sound;
    enum flaw flaw;
};

static struct rounds spoilt_rounds(const struct schedule *schedule, struct step at) {
    const struct spoilt *spoilt = (const struct spoilt *)schedule;
    struct rounds rounds = spoilt->sound->schedule.ops->rounds(&spoilt->sound->schedule, at);
    if (spoilt->flaw == SHORT_ROUND && at.chip == 2)
        rounds.receives = 0;
    return rounds;
}

static void spoilt_message(const struct schedule *schedule, struct step at, uint32_t index,
                           struct message *message) {
    const struct spoilt *spoilt = (const struct spoilt *)schedule;
    spoilt->sound->schedule.ops->message(&spoilt->sound->schedule, at, index, message);
    if (spoilt->flaw == WRONG_PEER)
        message->to = (at.chip + 2) % spoilt->collective.group.size;
    message->bytes -= spoilt->flaw == SMALL_MESSAGE;
}

static uint32_t spoilt_payload(const struct collective *collective, struct step at, uint32_t index,
                               struct payload payload[MAX_PAYLOADS]) {
    const struct spoilt *spoilt = (const struct spoilt *)collective;
    uint32_t count = spoilt->sound->data->payload(spoilt->sound, at, index, payload);
    if (spoilt->flaw == WRONG_PIECE && at.chip == 3 && at.round == 2)
        payload->first = (payload->first + 1) % collective->pieces;
    payload->adds = (payload->adds || spoilt->flaw == ADDS_TWICE) && spoilt->flaw != OVERWRITES;
    return count;
}

TEST(the_proof_catches_broken_schedules) {
    static const char *const complaints[] = {[SHORT_ROUND] =
                                                 "chip2 awaits 0 messages but is sent 1",
                                             [WRONG_PEER] = "ends with",
                                             [SMALL_MESSAGE] = "too small",
                                             [WRONG_PIECE] = "ends with",
                                             [ADDS_TWICE] = "twice",
                                             [OVERWRITES] = "without the contribution",
                                             [NO_GATHER] = "without the contribution"};
    struct rig rig = rig_open("torus:6", NULL);
    const struct collective *sound = (const struct collective *)rig_plan(
        &rig, (struct collective_request){COLLECTIVE_ALL_REDUCE, all_chips(&rig), 6000, "ring"});
    struct schedule_ops ops = {sound->schedule.ops->lanes, spoilt_rounds, spoilt_message};
    struct collective_data data = {.payload = spoilt_payload};
    for (size_t flaw = 0; flaw < COUNT_OF(complaints); flaw++) {
        struct spoilt spoilt = {*sound, sound, (enum flaw)flaw};
        spoilt.collective.schedule.ops = &ops;
        spoilt.collective.schedule.phases -= flaw == NO_GATHER;
        spoilt.collective.data = &data;
        assert_false(collective_verify(&spoilt.collective, rig.machine->chips, &rig.err));
        assert_int_equal(rig.err.kind, ERROR_RUN);
        assert_contains(rig.err.message, complaints[flaw]);
    }
    rig_close(&rig, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_schedule_verifies_along_every_set_of_axes),
        cmocka_unit_test(split_axes_and_listed_groups_verify),
        cmocka_unit_test(a_refusal_advises_exactly_what_can_be_planned),
        cmocka_unit_test(regular_lists_become_coordinates),
        cmocka_unit_test(the_proof_catches_broken_schedules),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
