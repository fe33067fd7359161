#include "run/config/syntax/branches.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_TERM_WORDS = 6 /* more than any that can be decided */
};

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

static enum reach negated(enum reach reach) {
    return (enum reach)(REACH_ALWAYS - reach);
}

/* A variable or an argument that the script does not set, as ${NAME:-default} takes it too.
 * Slurm sets its own. */
static bool is_unset(const struct shell_word *word) {
    return *word->text == '$' && !word->from_branch && !strpbrk(word->text + 1, "$(/ :") &&
           !strstr(word->text, "SLURM");
}

/* "A = B", "-n A" or "A" within `brackets`; without any, the command `true` or `false`. */
static enum reach decide_term(const struct shell_word *at, size_t count, const char *brackets) {
    if (count > 1 && same_text(at[0].text, "!"))
        return negated(decide_term(at + 1, count - 1, brackets));
    if (count == 0 || count > 3 || (count == 2 && !has_word("-n -z", at[0].text)))
        return REACH_MAYBE;
    const struct shell_word *last = &at[count - 1];
    if (!brackets)
        return count == 1 && is_known(last) && has_word("true false", last->text)
                   ? reach_if(same_text(last->text, "true"))
                   : REACH_MAYBE;
    if (count == 3)
        return is_known(at) && is_known(last)
                   ? compare(at[0].text, at[1].text, last->text, same_text(brackets, "[["))
                   : REACH_MAYBE;
    if (!is_known(last) && !is_unset(last))
        return REACH_MAYBE;
    return reach_if((is_unset(last) || !*last->text) == (count == 2 && at[0].text[1] == 'z'));
}

/* Terms that are joined all by "and", or all by "or". */
static enum reach decide(const struct shell_words *test) {
    enum reach all = REACH_ALWAYS, any = REACH_NEVER;
    bool has_and = false, has_or = false;
    const char *brackets = NULL;
    struct shell_word term[MAX_TERM_WORDS];
    size_t count = 0;
    for (size_t i = 0; i <= test->count; i++) {
        const char *word = i < test->count ? test->at[i].text : "]";
        if (has_word("[ [[", word)) {
            brackets = word;
        } else if (!has_word("] ]] && || -a -o", word)) {
            term[count < MAX_TERM_WORDS ? count++ : count - 1] = test->at[i];
        } else {
            if (count > 0) {
                all = least(all, decide_term(term, count, brackets));
                any = greatest(any, decide_term(term, count, brackets));
            }
            has_and |= has_word("&& -a", word);
            has_or |= has_word("|| -o", word);
            brackets = *word == ']' ? NULL : brackets;
            count = 0;
        }
    }
    return all == any ? all : has_and == has_or ? REACH_MAYBE : has_and ? all : any;
}

static void enter_arm(struct branches *branches, enum reach holds) {
    if (branches->depth == 0)
        return;
    struct open_branch *branch = &branches->open[branches->depth - 1];
    branch->arm = least(holds, negated(branch->earlier_arms));
    branch->earlier_arms = greatest(branch->earlier_arms, holds);
}

bool branches_open(struct branches *branches, enum branch_end end) {
    if (branches->depth == MAX_BRANCH_DEPTH)
        return false;
    branches->open[branches->depth++] = (struct open_branch){.arm = REACH_ALWAYS, .end = end};
    return true;
}

bool branches_end_at(const struct branches *branches, enum branch_end end) {
    return branches->depth > 0 && branches->open[branches->depth - 1].end == end;
}

void branches_close(struct branches *branches, enum branch_end end) {
    branches->depth -= branches_end_at(branches, end);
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
