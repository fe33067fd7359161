/* Seeded random programs on random machines. The engine must match the reference engine, and
 * itself when folded; flows must carry its bytes. Under mpirun it must match itself on one rank. */
#include "base/hash.h"
#include "base/text.h"
#include "tests/unit/support/reference_engine.h"
#include "tests/unit/support/rig.h"
#include "tests/unit/support/test.h"

#include <stdlib.h>

enum {
    MAX_MESH_AXES = 6,
    STREAMS = 4
};

static const struct {
    const char *system;
    uint32_t slices;
    const char *override;
    uint32_t sites;
} machines[] = {
    {"torus:1"},
    {"torus:2"},
    {"torus:7"},
    {"torus:12"},
    {"torus:2x2x2"},
    {"torus:4x6"},
    {"torus:3x2x4"},
    {"torus:4x4", 1, "link.latency=0us"},
    {"mesh:3x4"},
    {"mesh:2x2x3"},
    {"switch:12"},
    {"switch:16"},
    {"tpu-v5e:2x4", 3},
    {"h100:8"},
    {"h100:12"},
    {"h100:24"},
    {"a100:16", 1, "nic.count=4"},
    {"mi300x:16"},
    {"dgx1-v100:16"},
    {"h100-nvl:8"},
    {"l40s:16"},
    {"dragonfly:2x2x4"},
    {"dragonfly:1x3x4", 1, "network.routing=valiant"},
    {"h100:16", 1, "network.topology=rail-only"},
    {"torus:2x2x2x3", 1, "link.axis_factors=1,0.5,2"},
    {"torus:2x2", 4, "site.latency=5us", 2},
    {"h100:32", 1, "site.latency=5us", 2},
    {"mi300x:24", 1, "network.topology=dragonfly", 3},
    {"mi300x:16", 1, "network.planes=2"},
    {"examples/graph.yaml"},
    {"tests/cases/graph-lattice.yaml"},
    {"tests/cases/graph-nodes.yaml"},
    {"tests/cases/graph-tree.yaml"},
    /* From here on, too large for the reference engine. */
    {"tpu-v4:4x4x8:twisted"},
    {"torus:2x2x2x2x2x2"},
    {"tpu-8i:64"},
    {"a100:96", 1, "network.switch_ports=4", 2},
    {"tpu-v4:4x8x8:twisted"},
    {"tpu-v5p:4x4x4", 2},
    {"tpu-v5e:8x16"},
    {"torus:6x4x8"},
    {"h100:128", 1, "node.chips=2"},
    {"gb200-nvl72:144"},
    {"h100:512"},
    {"h100:512", 1, "network.planes=4"},
};

enum {
    SMALL_MACHINES = 29
};

static uint32_t draw(uint64_t *dice, uint32_t sides) {
    *dice = hash_add(*dice, sides);
    return (uint32_t)(*dice % sides);
}

/* Cut the chip id into coordinates at random. */
static struct coordinates random_mesh(uint64_t *dice, uint32_t chips) {
    struct coordinates mesh = {0};
    for (uint32_t stride = 1; stride < chips; stride = coordinate_end(mesh.at[mesh.count - 1])) {
        uint32_t left = chips / stride;
        uint32_t size =
            mesh.count + 1 == MAX_MESH_AXES ? left : 2 + draw(dice, min_u32(left, 9) - 1);
        while (left % size)
            size++;
        coordinates_add(&mesh, (struct coordinate){stride, size});
    }
    return mesh;
}

static const struct schedule *random_schedule(struct rig *rig, uint64_t *dice,
                                              const struct coordinates *mesh) {
    struct coordinates coordinates = {0};
    for (uint32_t i = 0; i < mesh->count; i++)
        if (draw(dice, 2) && coordinates_size(&coordinates) * mesh->at[i].size <= 256)
            coordinates_add(&coordinates, mesh->at[i]);
    struct group group = group_of_coordinates(&coordinates);
    uint64_t bytes = draw(dice, 1U << draw(dice, 27));
    uint32_t op = draw(dice, COLLECTIVE_OP_COUNT);
    if (op == COLLECTIVE_SEND_RECV)
        return transfer_along(rig->planner, &group, (int32_t)draw(dice, 5) - 2, SIDE_BOTH, bytes);
    for (;;) {
        struct collective_request request = {op, group, bytes,
                                             algorithm_names[draw(dice, ALGORITHM_COUNT)]};
        const struct collective *plan = collective_plan(rig->planner, &request, &rig->err);
        if (plan)
            return &plan->schedule;
    }
}

/* Transfers on a stream keep their order, as a library demands, or they could deadlock. */
static void add_random_op(struct rig *rig, uint64_t *dice, const struct coordinates *mesh,
                          uint32_t roles, uint32_t last_on_stream[STREAMS]) {
    struct op op = {.kind = draw(dice, 4), .stream = draw(dice, STREAMS)};
    if (op.kind >= OP_TRANSFER) {
        op.schedule = random_schedule(rig, dice, mesh);
        op.tag = program_new_tags(rig->program, 1);
    }
    uint64_t shape = *dice;
    uint32_t number = 0;
    for (uint32_t role = 0; role < roles; role++) {
        uint64_t same_dice = shape;
        op.duration_ps = op.schedule ? 0 : draw(dice, 1U << draw(dice, 30));
        number = program_add(rig->program, role, op);
        for (uint32_t earlier = 0; earlier < number; earlier++)
            if (!draw(&same_dice, 4) || earlier == last_on_stream[op.stream])
                program_after(rig->program, role, number, earlier);
    }
    if (op.schedule && op.stream != NO_STREAM)
        last_on_stream[op.stream] = number;
}

static struct rig random_rig(uint64_t seed, uint32_t machine_count, bool is_healthy) {
    uint64_t dice = seed;
    size_t index = seed % machine_count;
    const char *fault = draw(&dice, 2) ? "random-links=1" : "chip0=50%";
    bool has_spare_links = starts_with(machines[index].system, "torus:4");
    const char *overrides[] = {"packet.size=64KiB",
                               seed % 4 ? "packet.buffer=200KiB" : "packet.buffer=64KiB",
                               machines[index].override};
    struct rig rig = rig_open_request(&(struct machine_request){
        machines[index].system, overrides, COUNT_OF(overrides) - !machines[index].override, &fault,
        !is_healthy && has_spare_links, machines[index].slices, machines[index].sites,
        is_healthy ? 0 : 0.1 * draw(&dice, 2), seed});
    struct coordinates mesh = random_mesh(&dice, rig.machine->chips);
    struct coordinates role_coordinates = {0};
    if (mesh.count && !draw(&dice, 3))
        coordinates_add(&role_coordinates, mesh.at[draw(&dice, mesh.count)]);
    program_roles_by_coordinates(rig.program, &role_coordinates);
    uint32_t last_on_stream[STREAMS] = {NO_OP, NO_OP, NO_OP, NO_OP};
    for (uint32_t ops = 1 + draw(&dice, 7); ops > 0; ops--)
        add_random_op(&rig, &dice, &mesh, coordinates_size(&role_coordinates), last_on_stream);
    assert_true(program_finish(rig.program, &rig.err));
    return rig;
}

static struct run *must_run(struct rig *rig, struct run_options options, uint64_t seed) {
    struct run *run = run_simulate(rig->machine->fabric, rig->program, &options, &rig->err);
    if (!run)
        fail_msg("seed %u on %s: %s", (unsigned)seed, rig->machine->name, rig->err.message);
    return run;
}

static void match_link_bytes(void *context, const struct link_stats *link) {
    const struct reference_result *reference = context;
    assert_int_equal(link->bytes, reference->links[link->name.node][link->name.port].bytes);
}

/* The engine's ticks on crowded links cost it well under 1% of a message's time. */
static void match_chip(void *context, const struct chip_stats *chip) {
    const struct reference_result *reference = context;
    assert_near(chip->finish_ps, reference->finish_ps[chip->chip], 0.01);
    assert_true(chip->idle_ps >= 0);
}

static uint64_t seed_count(uint64_t usual) {
    const char *more = getenv("PODSIM_SEEDS");
    return more ? strtoull(more, NULL, 10) : usual;
}

TEST(matches_the_reference_engine) {
    for (uint64_t seed = 0; seed < seed_count(150); seed++) {
        struct rig rig = random_rig(seed, SMALL_MACHINES, seed % 2);
        struct run *run = must_run(&rig, (struct run_options){0}, seed);
        struct reference_result reference =
            reference_simulate(rig.machine->fabric, rig.program, REFERENCE_FAIR_TO_CONNECTIONS,
                               program_arena(rig.program));
        run_each_chip(run, match_chip, &reference);
        run_each_link(run, match_link_bytes, &reference);
        rig_close(&rig, run);
    }
}

static void add_link(void *sum, const struct link_stats *link) {
    uint64_t hash = hash_bytes(0, &link->name, sizeof link->name);
    hash = hash_add(hash_add(hash_add(hash, link->bytes), link->busy_ps), link->max_queue_bytes);
    *(uint64_t *)sum += hash_bytes(hash, &link->wait_s, sizeof link->wait_s);
}

static void add_chip(void *sum, const struct chip_stats *chip) {
    *(uint64_t *)sum += hash_add(hash_add(chip->chip, chip->compute_ps), chip->exposed_comm_ps);
}

static void add_sample(void *sum, const struct link_sample *sample) {
    *(uint64_t *)sum += hash_bytes(0, sample, sizeof *sample);
}

/* Of all that a run reports. */
static uint64_t fingerprint(const struct run *run, struct ranks *ranks) {
    struct link_stats busiest[BUSIEST_LINKS];
    const struct label_stats *label = run_label_stats(run, 0);
    uint64_t sum = hash_add(run_totals(run)->digest, (uint64_t)run_totals(run)->link_bytes);
    sum = hash_add(hash_add(sum, (uint64_t)label->duration_ps), (uint64_t)label->sent_bytes);
    for (uint32_t i = run_busiest_links(run, busiest); i-- > 0;)
        add_link(&sum, &busiest[i]);
    run_each_link(run, add_link, &sum);
    run_each_chip(run, add_chip, &sum);
    run_each_sample(run, add_sample, &sum);
    ranks_broadcast(ranks, 0, &sum, sizeof sum);
    return sum;
}

/* Returns whether the other run folded. */
static bool check_against_full_run(uint64_t seed, bool is_healthy, struct run_options options) {
    struct rig rig =
        random_rig(seed, options.fidelity == FIDELITY_PACKET ? SMALL_MACHINES : COUNT_OF(machines),
                   is_healthy);
    options.sample_ps = seed % 3 ? 0 : 200 * US;
    struct run *full = must_run(
        &rig, (struct run_options){.fidelity = options.fidelity, .sample_ps = options.sample_ps},
        seed);
    struct run *other = must_run(&rig, options, seed);
    bool folded = run_totals(other)->engine.folded;
    if (fingerprint(full, NULL) != fingerprint(other, options.ranks))
        fail_msg("seed %u on %s differs from the full run", (unsigned)seed, rig.machine->name);
    run_free(other);
    rig_close(&rig, full);
    return folded;
}

TEST(folded_runs_match_full_ones) {
    uint64_t folded = 0;
    for (uint64_t seed = 0; seed < seed_count(300); seed++)
        folded += check_against_full_run(seed, true, (struct run_options){.fold = true});
    assert_true(folded > seed_count(300) / 3);
}

TEST(packets_finish_and_fold_exactly) {
    uint64_t folded = 0;
    for (uint64_t seed = 0; seed < seed_count(150); seed++)
        folded += check_against_full_run(
            seed, seed % 5, (struct run_options){.fold = true, .fidelity = FIDELITY_PACKET});
    assert_true(folded > seed_count(150) / 10);
}

static void add_link_bytes(void *sum, const struct link_stats *link) {
    *(uint64_t *)sum += hash_add(hash_bytes(0, &link->name, sizeof link->name), link->bytes);
}

static void add_sample_bytes(void *sum, const struct link_sample *sample) {
    *(uint128 *)sum += sample->bytes;
}

static void check_link_fits(void *time_ps, const struct link_stats *link) {
    assert_true((double)link->busy_ps <= (double)*(int64_t *)time_ps * (1 + 1e-6));
}

static void check_parts_add_up(void *time_ps, const struct chip_stats *chip) {
    assert_true(chip->compute_ps >= 0 && chip->exposed_comm_ps >= 0 && chip->idle_ps >= 0);
    assert_true(chip->compute_ps + chip->exposed_comm_ps <= chip->finish_ps);
    assert_int_equal(chip->compute_ps + chip->exposed_comm_ps + chip->idle_ps, *(int64_t *)time_ps);
}

TEST(flows_carry_the_bytes_of_chunks_within_their_time) {
    for (uint64_t seed = 0; seed < seed_count(150); seed++) {
        struct rig rig = random_rig(seed, seed % 2 ? COUNT_OF(machines) : SMALL_MACHINES, seed % 2);
        struct run *chunks = must_run(&rig, (struct run_options){.fold = true}, seed);
        struct run *flows = must_run(
            &rig, (struct run_options){.fidelity = FIDELITY_FLOW, .sample_ps = 200 * US}, seed);
        struct run_totals totals = *run_totals(flows);
        uint64_t of_chunks = 0, of_flows = 0;
        uint128 sampled_bytes = 0;
        run_each_link(chunks, add_link_bytes, &of_chunks);
        run_each_link(flows, add_link_bytes, &of_flows);
        run_each_sample(flows, add_sample_bytes, &sampled_bytes);
        if (totals.engine.fidelity != FIDELITY_FLOW || of_flows != of_chunks ||
            sampled_bytes != totals.link_bytes ||
            run_label_stats(flows, 0)->sent_bytes != run_label_stats(chunks, 0)->sent_bytes ||
            run_label_stats(flows, 0)->count != run_label_stats(chunks, 0)->count)
            fail_msg("seed %u on %s: flows differ from chunks", (unsigned)seed, rig.machine->name);
        run_each_link(flows, check_link_fits, &totals.time_ps);
        run_each_chip(flows, check_parts_add_up, &totals.time_ps);
        run_free(flows);
        rig_close(&rig, chunks);
    }
}

static void many_ranks_match_one(void **state) {
    for (uint64_t seed = 0; seed < seed_count(COUNT_OF(machines)); seed++)
        check_against_full_run(
            seed, seed % 2,
            (struct run_options){*state, .fold = seed % 4 == 1,
                                 .fidelity = seed % 5 == 2 ? FIDELITY_PACKET : FIDELITY_CHUNK});
}

int main(void) {
    struct ranks *ranks;
    if (!ranks_start(&ranks, &(struct error){0}))
        return 1;
    const struct CMUnitTest alone[] = {
        cmocka_unit_test(matches_the_reference_engine),
        cmocka_unit_test(folded_runs_match_full_ones),
        cmocka_unit_test(packets_finish_and_fold_exactly),
        cmocka_unit_test(flows_carry_the_bytes_of_chunks_within_their_time)};
    const struct CMUnitTest launched[] = {cmocka_unit_test_prestate(many_ranks_match_one, ranks)};
    int failures = ranks ? cmocka_run_group_tests(launched, NULL, NULL)
                         : cmocka_run_group_tests(alone, NULL, NULL);
    ranks_stop(ranks);
    return failures;
}
