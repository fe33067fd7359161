#include "run/serving/requests.h"

#include "base/hash.h"
#include "base/interruption.h"
#include "base/memory.h"

#include <stdlib.h>

static const double TWO_PI = 6.283185307179586;

/* Less than this is steady, to within rounding. */
static const double LEAST_BURSTINESS = 1e-6;

static uint64_t next_draw(uint64_t *state) {
    return *state = hash_add(*state, 0);
}

/* Box and Muller (1958). */
static double draw_normal(uint64_t *state) {
    double radius = sqrt(2 * hash_exponential(next_draw(state)));
    return radius * cos(TWO_PI * hash_fraction(next_draw(state)));
}

/* Marsaglia and Tsang (2000), which needs a shape of at least 1: a smaller one is drawn from the
 * shape one greater, and scaled. */
static double draw_gamma(uint64_t *state, double shape) {
    double scale = shape < 1 ? exp(-hash_exponential(next_draw(state)) / shape) : 1;
    double centre = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
    for (;;) {
        double normal = draw_normal(state), root = 1 + normal / (3 * sqrt(centre));
        double cube = root * root * root;
        if (cube > 0 && -hash_exponential(next_draw(state)) <
                            normal * normal / 2 + centre * (1 - cube + log(cube)))
            return scale * centre * cube;
    }
}

/* `place` is from -1, the shortest, to 1. */
static uint32_t spread_length(uint32_t mean, double spread, double place) {
    return (uint32_t)fmax(1, mean + round(mean * spread * place));
}

struct request requests_longest(const struct request_list *list) {
    return (struct request){
        .input_tokens = spread_length(list->pattern.input_tokens, list->length_spread, 1),
        .output_tokens = spread_length(list->pattern.output_tokens, list->length_spread, 1)};
}

/* Each pair of requests lies either side of the means, so that even a few have those. */
static struct request draw_lengths(const struct request_list *list, size_t index, uint64_t seed) {
    struct request request = list->pattern;
    uint32_t *lengths[] = {&request.input_tokens, &request.output_tokens};
    uint64_t state = hash_add(~seed, index / 2);
    for (size_t i = 0; list->length_spread > 0 && i < COUNT_OF(lengths); i++) {
        double place = 2 * hash_fraction(next_draw(&state)) - 1;
        *lengths[i] = spread_length(*lengths[i], list->length_spread, index % 2 ? -place : place);
    }
    return request;
}

bool requests_generate(struct request_list *list, size_t count, double burstiness, uint64_t seed,
                       struct error *err) {
    uint64_t recipe = hash_bytes(hash_add(seed, count), &burstiness, sizeof burstiness);
    if (list->count == count && list->recipe == recipe)
        return true;
    list->recipe = recipe;
    list->at = reserve(list->at, &list->capacity, count, sizeof *list->at);
    list->count = 0;
    double time = 0;
    for (size_t i = 0; i < count; i++) {
        if (!interruption_check_at(i, err))
            return false;
        uint64_t state = hash_add(seed, i);
        list->at[i] = draw_lengths(list, i, seed);
        list->at[i].arrival_s = time;
        time +=
            burstiness < LEAST_BURSTINESS ? 1 : draw_gamma(&state, 1 / (burstiness * burstiness));
    }
    for (size_t i = 0; time > 0 && i < count; i++)
        list->at[i].arrival_s = list->at[i].arrival_s / time * (double)count;
    list->count = count;
    return true;
}

void requests_free(struct request_list *list) {
    free(list->at);
    free(list->prefixes.at);
    *list = (struct request_list){0};
}

struct request_means requests_means(const struct request_list *list) {
    struct request longest = requests_longest(list);
    struct request_means means = {.longest_tokens =
                                      list->pattern.input_tokens ? request_tokens(&longest) : 0};
    for (const struct request *request = list->at; request < list->at + list->count; request++) {
        means.input_tokens += request->input_tokens;
        means.output_tokens += request->output_tokens;
        if (request_tokens(request) > means.longest_tokens)
            means.longest_tokens = request_tokens(request);
    }
    means.input_tokens /= (double)list->count;
    means.output_tokens /= (double)list->count;
    return means;
}
