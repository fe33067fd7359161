#include "run/accuracy/expected_error.h"

#include "base/files/embedded.h"
#include "base/text.h"
#include "hardware/system.h"
#include "topology/machine.h"
#include "workloads/models/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MANY_CHIPS = 128 /* from here on, a collective's steps outweigh its launch */
};

/* From here on the links alone set a collective's time. */
#define HUGE_COLLECTIVE_BYTES (256 * 0x1p20)

#define LONG_KERNEL_S 30e-6 /* ten times a kernel's latency */

void likeness_note_model(struct result *result, const struct model *model) {
    const char *class = model->kind == MODEL_RECOMMENDER ? "recommender" : "images";
    if (model->kind == MODEL_TRANSFORMER && !model->transformer.sample_tokens)
        class = model->transformer.experts > 1 ? "language/experts" : "language/dense";
    json_object_set_new(result->notes, "model_class", json_string(class));
}

static struct short_text class_of_collective(const struct result *result, const char *family,
                                             const char *span) {
    const struct machine *machine = result->machine;
    double size_bytes = scenario_number(result->scenario, "size");
    return short_printf("%s%s/%s/%s/%s%s", size_bytes < LARGE_COLLECTIVE_BYTES ? "small" : "large",
                        machine->slices > 1 ? "-across-slices" : "", family, span,
                        machine->chips < MANY_CHIPS ? "few-chips" : "many-chips",
                        size_bytes < HUGE_COLLECTIVE_BYTES ? "" : "/huge");
}

static struct short_text class_of(const struct result *result, const char *family) {
    const struct machine *machine = result->machine;
    const char *span = machine->chips > machine_domain_chips(machine) ? "network" : "local";
    switch (scenario_command_id(result->scenario)) {
    case COMMAND_COLLECTIVE:
        return class_of_collective(result, family, span);
    case COMMAND_MATMUL:
        return short_printf("matmul/%s/%s/%s",
                            result->metrics.time_s < LONG_KERNEL_S ? "short" : "long",
                            scenario_text(result->scenario, "dtype"), family);
    case COMMAND_TRAIN:
    case COMMAND_INFER:
        return short_printf("%s/%s/%s", member_text(result->notes, "model_class"), family, span);
    default:
        return (struct short_text){0};
    }
}

/* All measurements are of GPUs and TPUs that are on sale, in one data centre. */
static bool is_of_measured_kind(const struct machine *machine) {
    const struct system *system = machine->system;
    bool is_tpu = system->chip.kind == CHIP_SYSTOLIC && same_text(system->link_kind, "ici");
    return (is_tpu || system->chip.kind == CHIP_GPU) && !system->is_announced &&
           system->collectives.library != LIBRARY_IDEAL && machine->sites == 1;
}

static bool runs_unmeasured_algorithm(const struct result *result) {
    const char *algorithm = result_text(result, "algorithm");
    return algorithm && (same_text(algorithm, "msccl") || same_text(algorithm, "sharp"));
}

struct likeness likeness_of(const struct result *result) {
    if (!result->machine || !is_of_measured_kind(result->machine) ||
        scenario_has(result->scenario, "fault") || runs_unmeasured_algorithm(result))
        return (struct likeness){0};
    const struct system *system = result->machine->system;
    const char *family = system->chip.kind == CHIP_GPU ? "gpu" : "tpu";
    return (struct likeness){
        class_of(result, family),
        short_printf("%s-%.0f", family, system->chip.flops_per_s[DTYPE_BF16] / 1e12)};
}

struct class_error {
    double median, p90;
    long rows; /* 0 if the table has no such class */
};

/* Every run comes here, so the generated table is searched as the text that it is. */
static struct class_error look_up(const struct embedded_file *table, const char *class,
                                  size_t length) {
    struct short_text start = short_printf("\n%.*s,", (int)length, class);
    char *at = strstr(table->data, start.text);
    struct class_error error = {0};
    if (at) {
        error.median = strtod(at + strlen(start.text), &at);
        error.p90 = strtod(at + 1, &at);
        error.rows = strtol(at + 1, NULL, 10);
    }
    return error;
}

static struct class_error narrowest_known(const struct embedded_file *table, const char *class) {
    struct class_error narrowest = {0};
    for (size_t length = 0; class[length];) {
        length += 1 + strcspn(class + length + 1, "/");
        struct class_error error = look_up(table, class, length);
        narrowest = error.rows ? error : narrowest;
    }
    return narrowest;
}

/* To three decimals, as in the table. */
static double in_quadrature(double a, double b) {
    return round(hypot(a, b) * 1e3) / 1e3;
}

/* Add what was seen where a chip's only source was left out. */
static void widen_for_new_chip(const struct embedded_file *table, const char *class,
                               struct class_error *error) {
    struct short_text name = short_printf("%.*s/" NEW_CHIP_CLASS, (int)strcspn(class, "/"), class);
    struct class_error of_new = look_up(table, name.text, strlen(name.text));
    of_new = of_new.rows ? of_new : *error;
    error->median = in_quadrature(error->median, of_new.median);
    error->p90 = in_quadrature(error->p90, of_new.p90);
}

void result_set_expected_error(struct result *result) {
    const struct embedded_file *table = embedded_find(
        short_printf(EXPECTED_ERROR_FOLDER "%s.csv", scenario_command(result->scenario)->name)
            .text);
    struct likeness like = likeness_of(result);
    struct class_error error =
        table ? narrowest_known(table, like.class.text) : (struct class_error){0};
    if (!error.rows) {
        result_set_json(result, "expected_error", NULL);
        return;
    }
    if (!look_up(table, like.chip.text, strlen(like.chip.text)).rows) {
        widen_for_new_chip(table, like.class.text, &error);
        json_object_set_new(result->notes, "chip_is_unmeasured", json_true());
    }
    result_set_json(result, "expected_error",
                    json_pack("{sf sf sI}", "median", error.median, "p90", error.p90, "rows",
                              (json_int_t)error.rows));
}
