#include "run/scenario/command.h"

#include "base/suggest.h"

#include <string.h>

const struct command *command_at(size_t index) {
    return index < COMMAND_COUNT ? &command_table[index] : NULL;
}

const struct command *command_find(const char *name, struct error *err) {
    const char *names[COMMAND_COUNT];
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        names[i] = command_table[i].name;
    size_t index;
    return find_name("command", name, names, COMMAND_COUNT, &index, err) ? &command_table[index]
                                                                         : NULL;
}

bool command_has_group(const struct command *command, const char *group) {
    return has_word(command->groups, group);
}

static bool share_a_word(const char *words, const char *others) {
    for (size_t length; words && *words; words += length + (words[length] == ' ')) {
        struct short_text word = {{0}};
        length = strcspn(words, " ");
        memcpy(word.text, words, length < sizeof word.text ? length : sizeof word.text - 1);
        if (has_word(others, word.text))
            return true;
    }
    return false;
}

/* How strongly a row belongs to a command. */
enum claim {
    CLAIM_NONE,
    CLAIM_BORROWED,
    CLAIM_BY_GROUP,
    CLAIM_OWN
};

static enum claim claim_on(const struct command *command, const struct command *wrapped,
                           const struct option *option) {
    if (has_word(option->groups, command->name))
        return CLAIM_OWN;
    if (has_word(command->excludes, option->name))
        return CLAIM_NONE;
    if (has_word(option->groups, "all") || share_a_word(option->groups, command->groups))
        return CLAIM_BY_GROUP;
    bool borrowed = wrapped ? claim_on(wrapped, NULL, option) != CLAIM_NONE
                            : share_a_word(option->groups, command->borrows);
    return borrowed ? CLAIM_BORROWED : CLAIM_NONE;
}

/* The table is searched for every option that is read, and most names differ in the first letter.
 */
static bool option_is_named(const struct option *option, const char *name) {
    return *option->name == *name && strcmp(option->name, name) == 0;
}

/* Of rows with the same name, only the strongest claim holds, and of those the first. */
static bool takes(const struct command *command, const struct command *wrapped,
                  const struct option *option) {
    enum claim claim = claim_on(command, wrapped, option);
    for (const struct option *rival = option_table; claim && rival->name; rival++) {
        if (rival == option || !option_is_named(rival, option->name))
            continue;
        enum claim rival_claim = claim_on(command, wrapped, rival);
        if (rival_claim > claim || (rival_claim == claim && rival < option))
            return false;
    }
    return claim != CLAIM_NONE;
}

const struct option *command_next_option(const struct command *command,
                                         const struct command *wrapped,
                                         const struct option *after) {
    for (const struct option *option = after ? after + 1 : option_table; option->name; option++)
        if (takes(command, wrapped, option))
            return option;
    return NULL;
}

const struct option *command_option(const struct command *command, const struct command *wrapped,
                                    const char *name) {
    for (const struct option *option = option_table; option->name; option++)
        if (option_is_named(option, name) && takes(command, wrapped, option))
            return option;
    return NULL;
}

bool command_requires(const struct command *command, const struct option *option) {
    return option->flags & OPTION_REQUIRED && claim_on(command, NULL, option) > CLAIM_BORROWED;
}
