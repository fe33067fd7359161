/* branches.h - whether a script reaches the arm of an `if`, a `case` or `[ ] &&` that it is in. */
#ifndef PODSIM_RUN_CONFIG_SYNTAX_BRANCHES_H
#define PODSIM_RUN_CONFIG_SYNTAX_BRANCHES_H

#include "run/config/syntax/words.h"

enum {
    MAX_BRANCH_DEPTH = 32
};

/* In this order, "and" is the least and "or" the greatest. */
enum reach {
    REACH_NEVER,
    REACH_MAYBE,
    REACH_ALWAYS
};

enum branch_end {
    END_AT_KEYWORD,
    END_WITH_COMMAND, /* [ A = B ] && command */
    END_AT_BRACE      /* [ A = B ] && { commands; } */
};

/* Zeroed, it is outside all branches. Calls that find none open do nothing. */
struct branches {
    struct open_branch {
        enum reach arm, earlier_arms;
        enum branch_end end;
        struct shell_word subject; /* of a `case` */
    } open[MAX_BRANCH_DEPTH];
    size_t depth;
};

bool branches_open(struct branches *branches, enum branch_end end); /* false if they are too deep */
bool branches_end_at(const struct branches *branches, enum branch_end end); /* the innermost */
void branches_close(struct branches *branches, enum branch_end end);        /* if it ends so */

/* Enter the arm of `if` or `elif` with these words, or of `else` with NULL. */
void branches_test(struct branches *branches, const struct shell_words *test);

/* Name the word of a `case`; enter one of its arms. */
void branches_select(struct branches *branches, struct shell_word subject);
void branches_match(struct branches *branches, const struct shell_words *patterns);

enum reach branches_reach(const struct branches *branches);

#endif
