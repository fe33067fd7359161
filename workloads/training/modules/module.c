#include "workloads/training/modules/module.h"

#include <assert.h>

/* Values moved for each one that is cast to 8 bits: read, then written plain and transposed at
 * half the size. */
#define CAST_VALUES 2.0

/* Values moved for each weight when its gradient joins the step's sum: two read, one written. */
#define ACCUMULATE_VALUES 3.0

enum {
    BACKWARD_KERNELS = 2 /* assumed, for each forward one */
};

double job_value_bytes(const struct training_job *job) {
    return dtype_bytes(dtype_of_activations(job->dtype));
}

double vector_s(const struct training_job *job, const struct chip *chip, double values) {
    return vector_kernel(chip, values * job_value_bytes(job) * job->stack.vector_traffic).time_s;
}

struct operation *draft_next(struct draft *draft) {
    assert(draft->count < MAX_OPERATIONS);
    return &draft->operations[draft->count++];
}

void draft_vector(const struct draft *draft, struct operation *operation, double forward_values,
                  double backward_values) {
    operation->compute_s[FORWARD] += vector_s(draft->job, draft->chip, forward_values);
    operation->compute_s[BACKWARD] += vector_s(draft->job, draft->chip, backward_values);
    operation->kernels++;
}

static double matmul_s(const struct draft *draft, struct matmul matmul) {
    return matmul_kernel(draft->chip, matmul).time_s /
           (draft->chip->training_efficiency * draft->job->stack.matmul_speed);
}

/* Sums over a whole micro-batch of tokens need more range than int8 has. */
static struct matmul weight_gradient_of(struct matmul forward) {
    if (forward.dtype == DTYPE_INT8)
        forward.dtype = dtype_of_activations(forward.dtype);
    return matmul_weight_gradient(forward);
}

void draft_matmul(const struct draft *draft, struct operation *operation, struct matmul matmul,
                  bool trained) {
    double rows = (double)matmul.batch * (double)matmul.m;
    double weights = (double)matmul.batch * (double)matmul.k * (double)matmul.n;
    operation->kernels++;
    operation->compute_s[FORWARD] += matmul_s(draft, matmul);
    operation->compute_s[BACKWARD] += matmul_s(draft, matmul_input_gradient(matmul));
    if (trained)
        operation->compute_s[BACKWARD] +=
            matmul_s(draft, weight_gradient_of(matmul)) +
            vector_s(draft->job, draft->chip, ACCUMULATE_VALUES * weights);
    if (matmul.dtype != dtype_of_activations(matmul.dtype))
        draft_vector(draft, operation, CAST_VALUES * rows * (double)matmul.k,
                     CAST_VALUES * rows * (double)matmul.n);
}

static void pass_add(struct pass *pass, struct piece piece) {
    pass->compute_s += piece.compute_s * piece.repeats;
    pass->exchanges += piece.exchange.bytes > 0 ? piece.repeats : 0;
    if (piece.exchange.bytes > 0 && piece.exchange.group == GROUP_EXPERT) {
        pass->dispatch = piece.exchange;
        pass->dispatches += piece.repeats;
    }
    struct piece *last = pass->count > 0 ? &pass->pieces[pass->count - 1] : NULL;
    if (piece.exchange.bytes == 0 && last && last->exchange.bytes == 0) {
        last->compute_s += piece.compute_s;
    } else if (piece.exchange.bytes > 0 || piece.compute_s > 0) {
        assert(pass->count < MAX_PIECES);
        pass->pieces[pass->count++] = piece;
    }
}

static void run_operation(const struct draft *draft, const struct operation *operation,
                          enum direction direction, struct pass *pass) {
    struct exchange exchange = operation->exchange[direction];
    double compute_s = operation->compute_s[direction];
    double beside_s = exchange.bytes > 0 ? compute_s * operation->beside : 0;
    uint32_t rounds = exchange.bytes > 0 && operation->rounds > 0 ? operation->rounds : 1;
    struct piece alone = {.compute_s = compute_s - beside_s, .repeats = 1};
    struct piece together = {
        .compute_s = beside_s / rounds, .exchange = exchange, .repeats = rounds};
    bool exchange_first = operation->exchange_first == (direction == FORWARD);
    pass_add(pass, exchange_first ? together : alone);
    pass_add(pass, exchange_first ? alone : together);

    uint32_t kernels = operation->kernels * (direction == BACKWARD ? BACKWARD_KERNELS : 1);
    pass->host_s += kernels * draft->job->stack.launch_s;
}

static bool is_recomputed(const struct draft *draft, uint32_t index, enum recompute recompute) {
    if (recompute == RECOMPUTE_FULL)
        return index + 1 < draft->count || !draft->job->stack.prunes_recomputation;
    return recompute == RECOMPUTE_SELECTIVE && draft->operations[index].selective;
}

void draft_finish(const struct draft *draft, enum recompute recompute, double input_bytes,
                  struct module *module) {
    double all_bytes = 0;
    module->kept_bytes = recompute == RECOMPUTE_FULL ? input_bytes : 0;
    for (uint32_t i = 0; i < draft->count; i++) {
        const struct operation *operation = &draft->operations[i];
        run_operation(draft, operation, FORWARD, &module->passes[FORWARD]);
        all_bytes += operation->kept_bytes;
        if (is_recomputed(draft, i, recompute))
            run_operation(draft, operation, FORWARD, &module->passes[BACKWARD]);
        else
            module->kept_bytes += operation->kept_bytes;
    }
    for (uint32_t i = draft->count; i-- > 0;)
        run_operation(draft, &draft->operations[i], BACKWARD, &module->passes[BACKWARD]);
    module->working_bytes = all_bytes - module->kept_bytes;
}
