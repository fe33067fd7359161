#include "run/config/syntax/branches.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static enum reach least(enum reach a, enum reach b) {
    return a < b ? a : b;
}

static enum reach greatest(enum reach a, enum reach b) {
    return a > b ? a : b;
}

static enum reach reach_if(bool holds) {
    return holds ? REACH_ALWAYS : REACH_NEVER;
}

static bool is_known(const struct shell_word *word) {
    return word->text && !word->from_branch && !strchr(word->text, '$');
}

static enum reach compare(const char *left, const char *operation, const char *right,
                          bool by_pattern) {
    if (has_word("= == !=", operation))
        return reach_if((by_pattern ? fnmatch(right, left, 0) == 0 : same_text(left, right)) ==
                        (*operation == '='));
    if (!has_word("-eq -ne -lt -le -gt -ge", operation) || !is_digits(left) || !is_digits(right))
        return REACH_MAYBE;
    double a = strtod(left, NULL), b = strtod(right, NULL);
    return reach_if(has_word(a < b   ? "-lt -le -ne"
                             : a > b ? "-gt -ge -ne"
                                     : "-eq -le -ge",
                             operation));
}

/* "[ A = B ]" or "[ -n A ]", in single or double brackets. */
static enum reach decide(const struct shell_words *test) {
    const struct shell_word *at = test->at;
    for (size_t i = 0; i < test->count; i++)
        if (!is_known(&at[i]))
            return REACH_MAYBE;
    if (test->count < 4 || !has_word("[ [[", at[0].text))
        return REACH_MAYBE;
    if (test->count == 4 && has_word("-n -z", at[1].text))
        return reach_if(!*at[2].text == same_text(at[1].text, "-z"));
    return test->count == 5
               ? compare(at[1].text, at[2].text, at[3].text, same_text(at[0].text, "[["))
               : REACH_MAYBE;
}

static void enter_arm(struct branches *branches, enum reach holds) {
    if (branches->depth == 0)
        return;
    struct open_branch *branch = &branches->open[branches->depth - 1];
    branch->arm = least(holds, (enum reach)(REACH_ALWAYS - branch->earlier_arms));
    branch->earlier_arms = greatest(branch->earlier_arms, holds);
}

bool branches_open(struct branches *branches) {
    if (branches->depth == MAX_BRANCH_DEPTH)
        return false;
    branches->open[branches->depth++] = (struct open_branch){.arm = REACH_ALWAYS};
    return true;
}

void branches_close(struct branches *branches) {
    branches->depth -= branches->depth > 0;
}

void branches_test(struct branches *branches, const struct shell_words *test) {
    enter_arm(branches, test ? decide(test) : REACH_ALWAYS);
}

void branches_select(struct branches *branches, struct shell_word subject) {
    if (branches->depth > 0)
        branches->open[branches->depth - 1].subject = subject;
}

void branches_match(struct branches *branches, const struct shell_words *patterns) {
    enum reach holds = REACH_NEVER;
    for (size_t i = 0; branches->depth > 0 && i < patterns->count; i++) {
        const struct shell_word *subject = &branches->open[branches->depth - 1].subject;
        holds = greatest(holds, is_known(subject) && is_known(&patterns->at[i])
                                    ? compare(subject->text, "=", patterns->at[i].text, true)
                                    : REACH_MAYBE);
    }
    enter_arm(branches, holds);
}

enum reach branches_reach(const struct branches *branches) {
    enum reach reach = REACH_ALWAYS;
    for (size_t i = 0; i < branches->depth; i++)
        reach = least(reach, branches->open[i].arm);
    return reach;
}
