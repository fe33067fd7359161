/* convolution.c - an HLO convolution as a matmul. */
#include "traces/hlo/arithmetic.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_SPATIAL_DIMS = 10, /* each is labelled by one digit */
    MAX_WINDOW = 1 << 24,  /* of any size, stride, dilation or padding */
};

/* One spatial dimension of a convolution. */
struct convolution_window {
    int64_t input, output, taps, stride, low_padding, input_dilation, tap_dilation;
};

/* Of "stride=2x2" and the like in a window, the number for dimension `index`. */
static int64_t window_field(const char *window, const char *key, uint32_t index, int64_t fallback) {
    const char *at = window ? strstr(window, key) : NULL;
    if (!at)
        return fallback;
    at += strlen(key);
    for (; index && at[strcspn(at, "x }")] == 'x'; index--)
        at += strcspn(at, "x }") + 1;
    return index ? fallback : strtoll(at, NULL, 10);
}

static int64_t floor_modulo(int64_t value, int64_t modulus) {
    assert(modulus > 0);
    return (value % modulus + modulus) % modulus;
}

static int64_t floor_divide(int64_t value, int64_t divisor) {
    return (value - floor_modulo(value, divisor)) / divisor;
}

/* Euclid's algorithm: returns g = gcd(a, b), with a * factor = g modulo b. */
static int64_t common_divisor(int64_t a, int64_t b, int64_t *factor) {
    int64_t next_factor = 0;
    for (*factor = 1; b;) {
        int64_t remainder = a % b, remainder_factor = *factor - a / b * next_factor;
        a = b;
        b = remainder;
        *factor = next_factor;
        next_factor = remainder_factor;
    }
    return a;
}

/* The pairs of an output position p and a tap that land on a real input element, and not on
 * padding or between dilated ones: p * stride + shift is a multiple of the input's dilation, and
 * within it. TPU programs disguise plain dimensions as windows that are nearly all padding. */
static double count_pairs(const struct convolution_window *window) {
    int64_t factor, divisor = common_divisor(window->stride, window->input_dilation, &factor);
    int64_t period = window->input_dilation / divisor;
    int64_t last_element = (window->input - 1) * window->input_dilation;
    double pairs = 0;
    for (int64_t tap = 0; tap < window->taps; tap++) {
        int64_t shift = tap * window->tap_dilation - window->low_padding;
        if (shift % divisor)
            continue;
        int64_t residue = floor_modulo(-shift / divisor, period) * factor;
        int64_t first = max_i64(0, -floor_divide(shift, window->stride));
        int64_t last =
            min_i64(window->output - 1, floor_divide(last_element - shift, window->stride));
        first += floor_modulo(residue - first, period);
        int64_t positions = first <= last ? (last - first) / period + 1 : 0;
        pairs += (double)positions;
    }
    return pairs;
}

/* The input, the kernel and the output, in the order of "b01f_01io->b01f". */
enum {
    INPUT,
    KERNEL,
    OUTPUT,
    PART_COUNT
};

struct convolution {
    const struct hlo_shape *shapes[PART_COUNT];
    const char *labels[PART_COUNT];
};

static bool split_labels(struct convolution *convolution, const char *labels) {
    for (int part = 0; labels && part < PART_COUNT; part++) {
        size_t length = strcspn(labels, "_->");
        if (length != convolution->shapes[part]->rank)
            return false;
        convolution->labels[part] = labels;
        labels += length + strspn(labels + length, "_->");
    }
    return labels != NULL;
}

/* -1 if the part has no such dimension. */
static int64_t size_labelled(const struct convolution *convolution, int part, char label) {
    for (uint32_t dim = 0; dim < convolution->shapes[part]->rank; dim++)
        if (convolution->labels[part][dim] == label)
            return (int64_t)convolution->shapes[part]->dims[dim];
    return -1;
}

static bool read_window(const struct convolution *convolution, const char *text, uint32_t index,
                        struct convolution_window *window) {
    char label = (char)('0' + index);
    *window = (struct convolution_window){
        .input = size_labelled(convolution, INPUT, label),
        .output = size_labelled(convolution, OUTPUT, label),
        .taps = size_labelled(convolution, KERNEL, label),
        .stride = window_field(text, "stride=", index, 1),
        .low_padding = window_field(text, "pad=", index, 0),
        .input_dilation = window_field(text, "lhs_dilate=", index, 1),
        .tap_dilation = window_field(text, "rhs_dilate=", index, 1),
    };
    const int64_t sizes[] = {window->input, window->output, window->taps};
    const int64_t steps[] = {window->stride, window->input_dilation, window->tap_dilation};
    for (int i = 0; i < PART_COUNT; i++)
        if (sizes[i] < 0 || sizes[i] > MAX_WINDOW || steps[i] < 1 || steps[i] > MAX_WINDOW)
            return false;
    return window->low_padding >= -MAX_WINDOW && window->low_padding <= MAX_WINDOW;
}

/* cuDNN's backward calls keep the window and the labels of the forward convolution. */
static struct convolution forward_convolution(const struct instruction *instruction,
                                              const struct hlo_shape *first,
                                              const struct hlo_shape *second) {
    const struct hlo_shape *result = &instruction->shape;
    if (strstr(target_of(instruction), "BackwardInput"))
        return (struct convolution){{result, second, first}};
    if (strstr(target_of(instruction), "BackwardFilter"))
        return (struct convolution){{first, result, second}};
    return (struct convolution){{first, second, result}};
}

bool convolution_matmul(const struct instruction *instruction, const struct hlo_shape *first,
                        const struct hlo_shape *second, struct matmul *matmul, double *share,
                        struct error *err) {
    struct convolution convolution = forward_convolution(instruction, first, second);
    if (!split_labels(&convolution, attribute_of(instruction, "dim_labels")))
        return FAIL_INPUT(err, "the convolution's dim_labels do not fit its shapes");
    int64_t batch = size_labelled(&convolution, OUTPUT, 'b');
    int64_t outputs = size_labelled(&convolution, OUTPUT, 'f');
    int64_t inputs = size_labelled(&convolution, KERNEL, 'i');
    if (batch < 0 || outputs < 0 || inputs < 0)
        return FAIL_INPUT(err, "the convolution's dim_labels lack b, f or i");
    double positions = 1, pairs = 1;
    for (uint32_t i = 0; i < MAX_SPATIAL_DIMS && i + 2 < convolution.shapes[OUTPUT]->rank; i++) {
        struct convolution_window window;
        if (!read_window(&convolution, attribute_of(instruction, "window"), i, &window))
            return FAIL_INPUT(err, "the convolution's window is invalid, or larger than %d",
                              MAX_WINDOW);
        positions *= (double)window.output;
        pairs *= count_pairs(&window);
    }
    *share = 0;
    if (pairs == 0)
        return true;
    const char *group_text = attribute_of(instruction, "feature_group_count");
    uint64_t groups = 1;
    if (group_text && (!take_number(&group_text, &groups) || !groups || outputs % (int64_t)groups))
        return FAIL_INPUT(err, "feature_group_count does not divide the output's features");
    double depth = (double)inputs * pairs / positions;
    *matmul = (struct matmul){groups, (uint64_t)((double)batch * positions), (uint64_t)ceil(depth),
                              (uint64_t)outputs / groups, matmul->dtype};
    *share = depth / ceil(depth);
    return true;
}
