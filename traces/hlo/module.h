/* module.h - an HLO module as parsed: computations, their instructions, and the attributes that
 * bear on time. All shapes are those of one device. */
#ifndef PODSIM_TRACES_HLO_MODULE_H
#define PODSIM_TRACES_HLO_MODULE_H

#include "traces/trace.h"

#define MAX_SHAPE_BYTES 0x1p50

enum {
    MAX_SHAPE_RANK = 64,
    MAX_TUPLE_DEPTH = 64,
    MAX_CALL_DEPTH = 256,
    MAX_INSTRUCTIONS = 1 << 24,
};

/* Of a tuple: the bytes of all its arrays, and the rest of its first. */
struct hlo_shape {
    double bytes;
    double hbm_bytes, host_bytes; /* the rest lies in on-chip memory */
    const uint64_t *dims;
    uint32_t rank;
    enum dtype dtype; /* f32 is DTYPE_TF32; other types of over 16 bits are DTYPE_FP32 */
};

struct attribute {
    const char *key, *value;
};

struct instruction {
    const char *opcode;
    const char *name; /* kept only for a custom call */
    struct hlo_shape shape;
    const uint32_t *operands; /* earlier instructions of its computation */
    const struct attribute *attributes;
    uint32_t operand_count, attribute_count;
    uint32_t line;
    bool runs_on_host;
    bool has_number;
    int64_t number; /* of a parameter, or of a constant that is one integer */
};

struct computation {
    const struct instruction *instructions;
    uint32_t count, root;
};

/* A zeroed struct is empty. */
struct hlo_module {
    const char *path;
    uint32_t partitions, replicas; /* 0 where the header does not say */
    bool is_scheduled;
    LIST_OF(struct computation) computations;
    struct numbering names; /* numbers the computations */
    uint32_t entry;
    struct numbering words; /* opcodes and keys */
    struct arena arena;
};

/* Free the module whether or not this succeeds. */
bool module_parse(struct hlo_module *module, const struct trace *trace, const char *path,
                  struct error *err);
void module_free(struct hlo_module *module);

/* NULL if it has none. */
const char *attribute_of(const struct instruction *instruction, const char *key);

/* The name of the function that a custom call runs; "" for any other instruction. */
const char *target_of(const struct instruction *instruction);

bool has_opcode(const struct instruction *instruction, const char *opcode);

/* `opcodes` are parted by spaces. */
bool has_opcode_among(const struct instruction *instruction, const char *opcodes);

static inline bool starts_copy(const struct instruction *instruction) {
    return has_opcode_among(
        instruction, "copy-start slice-start dynamic-slice-start dynamic-update-slice-start");
}

static inline const struct instruction *operand_of(const struct computation *computation,
                                                   const struct instruction *instruction,
                                                   uint32_t index) {
    return &computation->instructions[instruction->operands[index]];
}

double shape_elements(const struct hlo_shape *shape);

/* The computation whose name starts `name`, with or without its %. */
bool module_find(const struct hlo_module *module, const char *name, uint32_t *computation,
                 struct error *err);

/* The computation that an attribute such as `body` names. */
bool module_callee(const struct hlo_module *module, const struct instruction *instruction,
                   const char *key, uint32_t *computation, struct error *err);

/* Read the whole number at `*text`, and move past it. False if there is none, or it passes 2^53. */
bool take_number(const char **text, uint64_t *number);

/* The next whole number before `*text` reaches a closing bracket, passing over all else. */
bool take_listed_number(const char **text, uint64_t *number);

/* What follows `key` and its colon or equals sign in `text`, which is JSON, JSON in a string, an
 * MLIR dictionary or NULL; NULL if the key is not there. */
const char *value_of(const char *text, const char *key);

/* The same in the instruction's backend_config. */
const char *config_value(const struct instruction *instruction, const char *key);

/* The whole number that starts `text`, which may be NULL; otherwise `fallback`. */
uint64_t number_at(const char *text, uint64_t fallback);

static inline bool is_true(const char *text) {
    return text && starts_with(text, "true");
}

struct while_loop {
    const struct instruction *instruction;
    const struct computation *caller, *condition, *body;
};

/* From the compiler's known_trip_count, or else from a condition that compares a counter with a
 * constant. False where the count turns on data. */
bool loop_trip_count(const struct hlo_module *module, const struct while_loop *loop, double *trips);

#endif
