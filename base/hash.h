/* hash.h - hashing, which is also podsim's only source of randomness: a draw is the hash of the
 * seed and a model identity, so it is the same on every rank and in any order. */
#ifndef PODSIM_BASE_HASH_H
#define PODSIM_BASE_HASH_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Fold `value` into `hash`. The multipliers are SplitMix64's (Steele, Lea and Flood, 2014). */
static inline uint64_t hash_add(uint64_t hash, uint64_t value) {
    uint64_t bits = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15U + value + 1;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t bytes) {
    for (size_t i = 0; i < bytes; i++)
        hash = hash_add(hash, ((const unsigned char *)data)[i]);
    return hash;
}

/* Eight times as fast, but it depends on the machine's byte order: not for results. */
static inline uint64_t hash_block(const void *data, size_t bytes) {
    const char *at = data;
    uint64_t hash = bytes;
    for (uint64_t word; bytes >= sizeof word; bytes -= sizeof word, at += sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = hash_add(hash, word);
    }
    return hash_bytes(hash, at, bytes);
}

/* A number in [0, 1), uniform over hashes. */
static inline double hash_fraction(uint64_t hash) {
    return (double)(hash >> 11) * 0x1p-53;
}

/* A positive number, exponential over hashes with a mean of 1. */
static inline double hash_exponential(uint64_t hash) {
    return -log(fmax(hash_fraction(hash), 0x1p-54));
}

#endif
