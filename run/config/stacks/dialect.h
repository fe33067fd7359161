/* dialect.h - how one software stack spells a job: read into podsim's options, and written back. */
#ifndef PODSIM_RUN_CONFIG_STACKS_DIALECT_H
#define PODSIM_RUN_CONFIG_STACKS_DIALECT_H

#include "run/config/syntax/settings.h"
#include "run/result/result.h"

/* One reading. After a failure every step does nothing, so a dialect need not check each. */
struct translation {
    struct arena *arena;
    const char *path;
    struct job_settings settings;
    const struct scenario *given; /* its options win */
    struct scenario *scenario;    /* starts as a copy of that */
    bool is_flat;                 /* keys match whole, not by their ends */
    bool is_study;                /* which chooses layouts and stacks for itself */
    bool in_prefill;              /* the prefill servers are read, and give only their layout */
    uint64_t replicas;            /* of one server */
    struct text left_to_study;    /* the options that it therefore does not take */
    struct error *err;
    bool failed;
};

/* A layout in a stack's flags. */
struct stack_flags {
    const struct result *result;
    struct arena *arena;
    const char *layout; /* the key of the one that is being written */
    struct text line;
    struct text lacking; /* podsim's options for which the stack has no flag */
};

struct dialect {
    const char *stacks; /* parted by spaces, as are the lists below */
    enum command_id command;
    const char *signs; /* keys that tell of it */
    /* Keys that change speed or memory in ways that podsim does not model, unless they are off.
     * "key=a|b" is harmless at those values too. */
    const char *unmodelled;
    const char *prefill_role, *decode_role; /* the flags of servers in split pools */
    void (*read)(struct translation *job);
    void (*write)(struct stack_flags *flags, const char *stack);
};

extern const struct dialect maxtext_dialect, megatron_dialect, torchtitan_dialect, vllm_dialect,
    sglang_dialect, trtllm_dialect;

/* Reading. `keys` are the spellings of one setting. The least nested wins, and then the last. One
 * that is null is absent. */
const struct job_setting *job_lookup(struct translation *job, const char *keys);
const char *job_text(struct translation *job, const char *keys, const char *fallback);
bool job_switch(struct translation *job, const char *keys);
double job_number(struct translation *job, const char *keys, double fallback);
uint64_t job_count(struct translation *job, const char *keys,
                   uint64_t fallback); /* for 0, -1 too */
bool setting_is_on(const struct job_setting *setting);

/* Here `keys` are different settings. NULL if all are off. */
const struct job_setting *job_first_on(struct translation *job, const char *keys);

/* Set an option, unless it was given. Those of the layout are left out of a study. */
void job_put(struct translation *job, const char *option, const char *text);

/* Likewise; 0 sets nothing. Both give the value that is then in force. */
uint64_t job_put_count(struct translation *job, const char *option, uint64_t count);
uint64_t job_take_count(struct translation *job, const char *option, const char *keys,
                        uint64_t fallback);

/* Give `option` the chips that `others` leave, and return them; 0 if that is not known or whole. */
uint64_t job_put_rest(struct translation *job, const char *option, uint64_t chips, double others);

/* Set the batch, if it is known and whole. Gives the one in force, or 0. */
uint64_t job_put_batch(struct translation *job, double sequences);

#define PYTHON_RECIPE                                                                              \
    "a recipe in Python, which podsim cannot read; write its lengths, batch and degrees as "       \
    "overrides or flags"

/* Warn that the setting, if there is one, is taken otherwise than it is meant. */
void job_warn(struct translation *job, const char *keys, const char *how);
void job_fail(struct translation *job, const struct job_setting *at, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* All chips, and those of one node or slice. Both are 0 where the scenario has no one size. */
struct job_size {
    uint64_t chips, domain_chips;
};

struct job_size job_size(struct translation *job);

/* Writing. */
#define UNEVEN_STAGES " (the uneven split of the layers)"

/* The value of an option in "layout_options", or else in the scenario; NULL if it is in neither. */
const char *flags_option(const struct stack_flags *flags, const char *name);
uint64_t flags_degree(const struct stack_flags *flags,
                      const char *name); /* of "layout"; 0 if none */
bool flags_layout_is(const struct stack_flags *flags, const char *name, const char *text);
void flags_add(struct stack_flags *flags, const char *format, ...) PRINTF_LIKE(2, 3);
void flags_lack(struct stack_flags *flags, const char *name); /* a member of "layout" */

#endif
