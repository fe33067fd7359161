/* attention.h - the time of scores, softmax and weighted sum, without the projections. */
#ifndef PODSIM_HARDWARE_KERNELS_ATTENTION_H
#define PODSIM_HARDWARE_KERNELS_ATTENTION_H

#include "hardware/kernels/kernel.h"

/* One chip's share. The queries are the last `queries` of the `keys` positions: as many in
 * training, fewer in a later chunk of a prompt, one in decoding. */
struct attention {
    double sequences;
    uint32_t heads, kv_heads;
    uint32_t key_dim, value_dim;
    uint32_t cached_values; /* of one position, over this chip's heads; 0 is keys and values */
    double queries, keys;   /* of one sequence */
    uint64_t window;        /* a query sees at most this many keys; 0 is all */
    bool causal;
    bool naive;          /* the whole matrix of scores goes through HBM, masked or not */
    enum dtype dtype;    /* of the model's matmuls; attention itself runs in 16 bits or more */
    enum dtype kv_dtype; /* of keys and values in memory */
    bool chunked;        /* the window does not slide: a query sees its own chunk so far */
    bool recurrent;      /* each head has a state of key_dim by value_dim, and no keys */
    double fixed_pairs;  /* for each sequence, where they do not follow from its length; or 0 */
};

/* That of a recurrent head's state, which sums up a whole sequence. */
#define STATE_DTYPE DTYPE_FP32

/* The pairs of a query and a key that the mask leaves in one head of one sequence. A causal
 * square counts as half, as is usual. */
double attention_pairs(const struct attention *attention);

/* Their `flops` count only those pairs, and the backward pass as twice the forward: the scores
 * that a flash kernel computes again take time but are not useful. */
struct kernel attention_forward(const struct chip *chip, const struct attention *attention);
struct kernel attention_backward(const struct chip *chip, const struct attention *attention);

/* One new token for each sequence against its KV cache of `keys` positions. */
struct kernel attention_decode(const struct chip *chip, const struct attention *attention);

#endif
