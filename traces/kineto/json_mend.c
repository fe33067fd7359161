#include "traces/kineto/json_mend.h"

#include <stdbool.h>
#include <string.h>

#define WORD_STARTS "iInN"
#define WORD_LETTERS WORD_STARTS "aflutyA/" /* of inf, Infinity, NaN, null and N/A */

static bool is_one_of(char letter, const char *letters) {
    return letter && strchr(letters, letter);
}

static void mend_outside(struct json_mender *mender, char *at) {
    if (is_one_of(*at, WORD_STARTS)) {
        bool has_minus = mender->place == MEND_AFTER_MINUS;
        *at = has_minus ? '0' : '[';
        mender->place = has_minus ? MEND_IN_WORD : MEND_WORD_BEGUN;
    } else if (*at == '"') {
        mender->place = MEND_IN_STRING;
    } else {
        mender->place = *at == '-' ? MEND_AFTER_MINUS : MEND_OUTSIDE;
    }
}

static void mend_byte(struct json_mender *mender, char *at) {
    switch (mender->place) {
    case MEND_IN_STRING:
        if (*at == '"')
            mender->place = MEND_OUTSIDE;
        else if (*at == '\\')
            mender->place = MEND_IN_ESCAPE;
        else if (*at == '\t')
            *at = ' ';
        break;
    case MEND_IN_ESCAPE:
        mender->place = MEND_IN_STRING;
        if (*at != '"' && *at != '\\')
            *at = '/';
        break;
    case MEND_WORD_BEGUN:
    case MEND_IN_WORD:
        if (is_one_of(*at, WORD_LETTERS)) {
            *at = mender->place == MEND_WORD_BEGUN ? ']' : ' ';
            mender->place = MEND_IN_WORD;
            break;
        }
        mend_outside(mender, at);
        break;
    default:
        mend_outside(mender, at);
    }
}

void mend_json(struct json_mender *mender, char *chunk, size_t bytes) {
    char *end = chunk + bytes;
    *end = '\0';
    for (char *at = chunk; at < end; at++) {
        if (mender->place == MEND_IN_STRING)
            at += strcspn(at, "\"\\\t");
        else if (mender->place == MEND_OUTSIDE)
            at += strcspn(at, "\"-" WORD_STARTS);
        if (at < end)
            mend_byte(mender, at);
    }
}
