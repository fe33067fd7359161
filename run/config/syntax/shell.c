#include "run/config/syntax/shell.h"
#include "run/config/syntax/branches.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS
#define BEFORE_COMMAND "export local readonly declare env then do { $"
#define COMMAND_FLAG "--command=" /* of xpk and gcloud */
#define KEYWORDS "if elif else fi case esac for done [ [[ }"

enum {
    MAX_VARIABLES = 4096,
    MAX_EXPANDED_BYTES = 4 << 20,
    MAX_NESTING = 16 /* of defaults, brackets, and commands in quotes */
};

struct shell_variable {
    const char *name;
    struct shell_words value; /* one word, unless it is an array */
};

struct shell {
    struct arena *arena;
    LIST_OF(struct shell_variable) variables;
    struct shell_words *words;
    struct branches branches;
    uint32_t line, command, nesting, turns;
    size_t expanded_bytes;
    const char *fault; /* the first, which ends the scan */
};

/* The words that one word of the script turns into. */
struct shell_fields {
    struct shell_words done;
    struct text open;
    bool is_open, from_branch, is_whole; /* a whole one is not split at blanks */
};

static void end_field(struct shell *shell, struct shell_fields *fields) {
    if (fields->is_open)
        LIST_ADD(fields->done,
                 ((struct shell_word){arena_format(shell->arena, "%s", text_string(&fields->open)),
                                      shell->line, .from_branch = fields->from_branch}));
    text_truncate(&fields->open, 0);
    fields->is_open = false;
}

static void add_to_field(struct shell *shell, struct shell_fields *fields, const char *text,
                         size_t length, bool splits) {
    if ((shell->expanded_bytes += length + 1) > MAX_EXPANDED_BYTES)
        shell->fault = "its variables expand to more than 4 MiB";
    for (size_t i = 0; i < length && !shell->fault; i++) {
        if (splits && !fields->is_whole && isspace((unsigned char)text[i])) {
            end_field(shell, fields);
        } else {
            text_add_bytes(&fields->open, text + i, 1);
            fields->is_open = true;
        }
    }
}

static struct shell_variable *find_variable(const struct shell *shell, const char *name,
                                            size_t length) {
    for (size_t i = 0; i < shell->variables.count; i++)
        if (strncmp(shell->variables.at[i].name, name, length) == 0 &&
            !shell->variables.at[i].name[length])
            return &shell->variables.at[i];
    return NULL;
}

static bool read_sum(const struct shell *shell, const char **at, int depth, int64_t *sum);

static bool read_operand(const struct shell *shell, const char **at, int depth, int64_t *value) {
    *at += strspn(*at, " ${");
    if (**at == '(') {
        ++*at;
        if (depth == MAX_NESTING || !read_sum(shell, at, depth + 1, value) || **at != ')')
            return false;
        ++*at;
    } else {
        size_t length = strspn(*at, NAME_LETTERS);
        const struct shell_variable *variable = find_variable(shell, *at, length);
        struct short_text digits = variable && variable->value.count
                                       ? short_printf("%s", variable->value.at[0].text)
                                       : short_printf("%.*s", (int)length, *at);
        if (!is_digits(digits.text))
            return false;
        *value = strtoll(digits.text, NULL, 10);
        *at += length;
    }
    *at += strspn(*at, " }");
    return true;
}

static bool read_sum(const struct shell *shell, const char **at, int depth, int64_t *sum) {
    int64_t term = 0, operand;
    *sum = 0;
    for (char operation = '+';; operation = *(*at)++) {
        if (!read_operand(shell, at, depth, &operand) || operand == INT64_MIN)
            return false;
        if (operation == '+' || operation == '-') {
            if (__builtin_add_overflow(*sum, term, sum))
                return false;
            term = operation == '+' ? operand : -operand;
        } else if (operation == '*' ? __builtin_mul_overflow(term, operand, &term) : operand <= 0) {
            return false;
        } else if (operation == '/') {
            term /= operand;
        }
        if (!**at || !strchr("+-*/", **at))
            return !__builtin_add_overflow(*sum, term, sum);
    }
}

/* Past the bracket that closes the one at `at`, or at the end of the text. */
static const char *past_brackets(const char *at) {
    char open = *at, close = open == '(' ? ')' : '}';
    for (size_t depth = 0; *at; at++)
        if (!(depth += (size_t)((*at == open) - (*at == close))))
            return at + 1;
    return at;
}

static const char *scan_word(struct shell *shell, const char *at, struct shell_fields *fields,
                             const char *ends);
static struct shell_variable *assign(struct shell *shell, const char *name, size_t length,
                                     bool appends);

static void add_default(struct shell *shell, const char *text, size_t length,
                        struct shell_fields *fields, bool splits) {
    const char *at = arena_format(shell->arena, "%.*s", (int)length, text);
    if (++shell->nesting > MAX_NESTING)
        shell->fault = "its variables are nested too deeply";
    while (!shell->fault &&
           *(at = scan_word(shell, at, fields, splits && !fields->is_whole ? " " : ""))) {
        end_field(shell, fields);
        at++;
    }
    shell->nesting--;
}

/* `at` is a dollar sign. */
static const char *expand(struct shell *shell, const char *at, struct shell_fields *fields,
                          bool splits) {
    bool is_braced = at[1] == '{';
    const char *name = at + 1 + is_braced;
    size_t length = strspn(name, NAME_LETTERS);
    const char *after = name + length,
               *end = is_braced || at[1] == '(' ? past_brackets(at + 1) : after;
    const struct shell_variable *variable = find_variable(shell, name, length);
    const char *operation = after + (*after == ':'), *sum_at = at + 2;
    bool has_default = is_braced && (*operation == '-' || *operation == '=') && operation + 1 < end;
    bool is_unset = !variable || !variable->value.count || !*variable->value.at[0].text ||
                    *variable->value.at[0].text == '$';
    int64_t sum;
    if (starts_with(at, "$((") && read_operand(shell, &sum_at, 0, &sum)) {
        struct short_text digits = short_printf("%" PRId64, sum);
        add_to_field(shell, fields, digits.text, strlen(digits.text), false);
    } else if (is_braced && *operation == '+' && operation + 1 < end) {
        if (!is_unset)
            add_default(shell, operation + 1, (size_t)(end - operation - 2), fields, splits);
    } else if (has_default && is_unset) {
        size_t start = fields->open.length;
        add_default(shell, operation + 1, (size_t)(end - operation - 2), fields, splits);
        if (*operation == '=' && branches_reach(&shell->branches) != REACH_NEVER &&
            start <= fields->open.length)
            LIST_ADD(assign(shell, name, length, false)->value,
                     ((struct shell_word){
                         arena_format(shell->arena, "%s", text_string(&fields->open) + start),
                         shell->line}));
    } else if (variable && (!is_braced || has_default || *after == '}' ||
                            starts_with(after, "[@]") || starts_with(after, "[*]"))) {
        for (size_t i = 0; i < variable->value.count; i++) {
            const struct shell_word *word = &variable->value.at[i];
            if (i > 0 && fields->is_whole)
                add_to_field(shell, fields, " ", 1, false);
            else if (i > 0)
                end_field(shell, fields);
            fields->from_branch = word->from_branch || (i == 0 && fields->from_branch);
            add_to_field(shell, fields, word->text, strlen(word->text), splits);
        }
    } else {
        add_to_field(shell, fields, at, (size_t)(end - at), false);
    }
    return end;
}

/* Pasted lines often have blanks after their backslash. */
static size_t continuation_length(const char *at) {
    size_t blanks = *at == '\\' ? strspn(at + 1, " \t") : 0;
    if (*at != '\\' || (at[1 + blanks] && at[1 + blanks] != '\n'))
        return 0;
    return 1 + blanks + (at[1 + blanks] == '\n');
}

static const char *scan_word(struct shell *shell, const char *at, struct shell_fields *fields,
                             const char *ends) {
    char quote = 0;
    uint32_t quote_line = 0;
    while (*at && !shell->fault && (quote || !strchr(ends, *at))) {
        if (quote != '\'' && continuation_length(at)) {
            at += continuation_length(at);
            shell->line++;
            if (!quote && *ends && starts_with(at, "--"))
                break;
        } else if (quote ? *at == quote : *at == '\'' || *at == '"') {
            quote = (char)(quote ? 0 : *at);
            quote_line = shell->line;
            fields->is_open = true;
            at++;
        } else if (*at == '$' && quote != '\'') {
            at = expand(shell, at, fields, !quote);
        } else {
            at += *at == '\\' && (!quote || (quote == '"' && strchr("\"\\$`", at[1])));
            shell->line += *at == '\n';
            add_to_field(shell, fields, at++, 1, false);
        }
    }
    if (quote && !shell->fault) {
        shell->fault = "a quote is never closed";
        shell->line = quote_line;
    }
    return at;
}

static const char *skip_blanks(struct shell *shell, const char *at) {
    for (;;) {
        at += strspn(at, " \t`");
        if (*at == '#')
            return at + strcspn(at, "\n");
        if (!continuation_length(at))
            return at;
        at += continuation_length(at);
        shell->line++;
    }
}

/* Add the words that the one at `at` turns into. */
static const char *read_word(struct shell *shell, const char *at, bool is_whole,
                             struct shell_words *words) {
    struct shell_fields fields = {.done = *words, .is_whole = is_whole, .is_open = is_whole};
    at = scan_word(shell, at, &fields, " \t\n;&|()");
    end_field(shell, &fields);
    text_free(&fields.open);
    *words = fields.done;
    return at;
}

static struct shell_variable *assign(struct shell *shell, const char *name, size_t length,
                                     bool appends) {
    struct shell_variable *variable = find_variable(shell, name, length);
    if (!variable) {
        if (shell->variables.count == MAX_VARIABLES)
            shell->fault = "it sets more than 4,096 variables";
        LIST_ADD(shell->variables,
                 ((struct shell_variable){arena_format(shell->arena, "%.*s", (int)length, name)}));
        variable = &shell->variables.at[shell->variables.count - 1];
    }
    if (!appends)
        variable->value.count = 0;
    return variable;
}

static const char *read_assignment(struct shell *shell, const char *name, size_t length) {
    bool appends = name[length] == '+';
    const char *at = name + length + appends + 1;
    struct shell_words value = {0};
    size_t words_before = shell->words->count;
    if (*at == '(') {
        for (at++; *(at = skip_blanks(shell, at)) && *at != ')' && !shell->fault;)
            if (strchr("\n;&|(", *at))
                shell->line += *at++ == '\n';
            else
                at = read_word(shell, at, false, &value);
    } else {
        at = read_word(shell, at, true, &value);
        /* MaxText's overrides have this very form. */
        LIST_ADD(*shell->words,
                 ((struct shell_word){
                     arena_format(shell->arena, "%.*s=%s", (int)length, name, value.at[0].text),
                     shell->line}));
    }
    enum reach reach = branches_reach(&shell->branches);
    /* As where a script parses its options: TP=$2 must not wipe out the default before it. */
    if (reach == REACH_NEVER || (reach == REACH_MAYBE && !appends && value.count == 1 &&
                                 *value.at[0].text == '$' && find_variable(shell, name, length))) {
        shell->words->count = words_before;
        free(value.at);
        return at;
    }
    struct shell_variable *variable = assign(shell, name, length, appends);
    for (size_t i = 0; i < value.count; i++) {
        value.at[i].from_branch |= reach == REACH_MAYBE;
        LIST_ADD(variable->value, value.at[i]);
    }
    free(value.at);
    return at;
}

static void scan_script(struct shell *shell, const char *at);

static void scan_within(struct shell *shell, const char *script) {
    shell->nesting += MAX_NESTING / 2;
    scan_script(shell, script);
    shell->nesting -= MAX_NESTING / 2;
}

/* As in `bash -c "..."`. */
static bool is_quoted_command(const char *text) {
    const char *blank = strpbrk(text, " \n");
    return blank && *text != '{' &&
           (strstr(blank, " --") || (*text != '-' && strstr(text, "python")));
}

static void add_arguments(struct shell *shell, const struct shell_words *found) {
    for (size_t i = 0; i < found->count; i++) {
        struct shell_word word = found->at[i];
        word.command = shell->command;
        word.copies = shell->turns ? shell->turns : 1;
        const char *script =
            word.text + (starts_with(word.text, COMMAND_FLAG) ? strlen(COMMAND_FLAG) : 0);
        if (shell->nesting < MAX_NESTING && is_quoted_command(script)) {
            scan_within(shell, script);
            shell->line = word.line;
        } else {
            LIST_ADD(*shell->words, word);
        }
    }
}

/* The words up to one of `ends`. */
static const char *read_words(struct shell *shell, const char *at, const char *ends,
                              struct shell_words *words) {
    while (!shell->fault && !strchr(ends, *(at = skip_blanks(shell, at))))
        if (strchr("\n;&|()", *at))
            shell->line += *at++ == '\n';
        else
            at = read_word(shell, at, false, words);
    return at;
}

static const char *skip_lines(struct shell *shell, const char *at) {
    for (; *(at = skip_blanks(shell, at)) == '\n'; at++)
        shell->line++;
    return at;
}

static bool is_junction(const char *at) {
    return starts_with(at, "&&") || starts_with(at, "||");
}

/* The words of a test, with "&&" and "||". One that `guards` a command ends before the last. */
static const char *read_test(struct shell *shell, const char *at, bool guards,
                             struct shell_words *words) {
    while (!shell->fault && !strchr("\n;", *(at = skip_blanks(shell, at)))) {
        if (is_junction(at)) {
            if (guards && has_word("] ]]", words->at[words->count - 1].text) &&
                at[2 + strspn(at + 2, " \t\\\n")] != '[')
                break;
            LIST_ADD(*words, ((struct shell_word){*at == '&' ? "&&" : "||"}));
            at = skip_lines(shell, at + 2);
        } else {
            at = strchr("&|()", *at) ? at + 1 : read_word(shell, at, true, words);
        }
    }
    return at;
}

static void open_branch(struct shell *shell, enum branch_end end) {
    if (!branches_open(&shell->branches, end))
        shell->fault = "its branches are nested too deeply";
}

/* [ A = B ] && command, or || command. */
static const char *read_guard(struct shell *shell, const char *bracket, const char *at) {
    struct shell_words test = {0};
    LIST_ADD(test, ((struct shell_word){bracket}));
    at = read_test(shell, at, true, &test);
    if (is_junction(at)) {
        bool is_inverse = *at == '|';
        at = skip_lines(shell, at + 2);
        open_branch(shell, *at == '{' ? END_AT_BRACE : END_WITH_COMMAND);
        branches_test(&shell->branches, &test);
        if (is_inverse)
            branches_test(&shell->branches, NULL);
    }
    free(test.at);
    return at;
}

/* After `case WORD in` or ";;": patterns and their bracket, unless `esac` comes. */
static const char *read_patterns(struct shell *shell, const char *at) {
    at = skip_lines(shell, at);
    if (starts_with(at, "esac"))
        return at;
    struct shell_words patterns = {0};
    at = read_words(shell, at, ")", &patterns);
    branches_match(&shell->branches, &patterns);
    free(patterns.at);
    return at;
}

/* Of "NAME in A B C" or "NAME in {1..N}"; 0 for any other loop. */
static uint32_t count_turns(const struct shell_words *words) {
    if (words->count < 3 || !same_text(words->at[1].text, "in") || *words->at[2].text == '$')
        return 0;
    const char *range = words->at[2].text, *dots = strstr(range, "..");
    if (*range != '{' || !dots)
        return (uint32_t)words->count - 2;
    return (uint32_t)(strtoul(dots + strlen(".."), NULL, 10) - strtoul(range + 1, NULL, 10) + 1);
}

/* Act on a word that opens, turns or closes a branch or a loop, and read what belongs to it. */
static const char *follow_keyword(struct shell *shell, const char *keyword, const char *at) {
    struct shell_words words = {0};
    if (has_word("if case", keyword))
        open_branch(shell, END_AT_KEYWORD);
    if (*keyword == '[') {
        at = read_guard(shell, keyword, at);
    } else if (has_word("if elif", keyword)) {
        at = read_test(shell, at, false, &words);
        branches_test(&shell->branches, &words);
    } else if (same_text(keyword, "else")) {
        branches_test(&shell->branches, NULL);
    } else if (same_text(keyword, "case")) {
        at = skip_blanks(shell, read_word(shell, skip_blanks(shell, at), true, &words));
        branches_select(&shell->branches, words.at[0]);
        at = read_patterns(shell, at + (starts_with(at, "in") ? strlen("in") : 0));
    } else if (has_word("fi esac }", keyword)) {
        branches_close(&shell->branches, *keyword == '}' ? END_AT_BRACE : END_AT_KEYWORD);
    } else if (same_text(keyword, "for")) {
        at = read_words(shell, at, "\n;", &words);
        shell->turns = count_turns(&words);
    } else if (same_text(keyword, "done")) {
        shell->turns = 0;
    }
    free(words.at);
    return at;
}

/* `at` starts a here-document that `mark` ends. It counts only if it seems to be a script. */
static const char *read_document(struct shell *shell, const char *at, const char *mark) {
    const char *end = at;
    uint32_t line = shell->line;
    while (*end && !same_text(arena_trim(shell->arena, end, strcspn(end, "\n")), mark)) {
        end += strcspn(end, "\n");
        end += *end == '\n';
        line++;
    }
    const char *body = arena_format(shell->arena, "%.*s", (int)(end - at), at);
    if (shell->nesting < MAX_NESTING &&
        (strstr(body, ".py ") || strstr(body, " -m ") || strstr(body, "serve "))) {
        scan_within(shell, body);
    }
    shell->line = line;
    return end + strcspn(end, "\n");
}

static const char *end_command(struct shell *shell, const char *at) {
    shell->line += *at == '\n';
    if (starts_with(at, "||") && branches_end_at(&shell->branches, END_WITH_COMMAND))
        branches_test(&shell->branches, NULL);
    while (strchr("\n;", *at) && branches_end_at(&shell->branches, END_WITH_COMMAND))
        branches_close(&shell->branches, END_WITH_COMMAND);
    return starts_with(at, ";;") ? read_patterns(shell, at + 2) : at + 1;
}

static void scan_script(struct shell *shell, const char *at) {
    bool has_begun = false, is_passed_over = false;
    struct shell_words marks = {0}; /* of the here-documents that follow this line */
    while (!shell->fault && *(at = skip_blanks(shell, at))) {
        size_t length = strspn(at, NAME_LETTERS);
        if (strchr("\n;&|()", *at)) {
            bool ends_line = *at == '\n';
            at = end_command(shell, at);
            if (ends_line && marks.count)
                at = read_document(shell, at, marks.at[--marks.count].text);
            has_begun = false;
        } else if (starts_with(at, "<<") && at[2] != '<') {
            at = read_word(shell, skip_blanks(shell, at + 2 + (at[2] == '-')), true, &marks);
        } else if (!has_begun && length && at[length + (at[length] == '+')] == '=') {
            at = read_assignment(shell, at, length);
        } else {
            struct shell_words found = {0};
            at = read_word(shell, at, false, &found);
            const char *first = found.count ? found.at[0].text : "$";
            if (!has_begun && has_word(KEYWORDS, first)) {
                at = follow_keyword(shell, first, at);
            } else if (!has_begun && !has_word(BEFORE_COMMAND, first)) {
                has_begun = true;
                is_passed_over = has_word("echo printf", first) ||
                                 branches_reach(&shell->branches) == REACH_NEVER;
                shell->command += !shell->command || (*first != '-' && !strchr(first, '='));
            }
            if (has_begun && !is_passed_over)
                add_arguments(shell, &found);
            free(found.at);
        }
    }
    free(marks.at);
}

/* What web pages and word processors make of dashes, quotes and blanks. */
static const char *undo_typography(struct arena *arena, const char *script) {
    static const char *const swaps[][2] = {{"\u2013", "--"},     {"\u2014", "--"}, {"\u2018", "'"},
                                           {"\u2019", "'"},      {"\u201c", "\""}, {"\u201d", "\""},
                                           {NO_BREAK_SPACE, " "}};
    char *plain = arena_format(arena, "%s", script), *to = plain;
    while (*script) {
        size_t i = (unsigned char)*script < 0x80 ? COUNT_OF(swaps) : 0;
        while (i < COUNT_OF(swaps) && !starts_with(script, swaps[i][0]))
            i++;
        if (i < COUNT_OF(swaps)) {
            to = stpcpy(to, swaps[i][1]);
            script += strlen(swaps[i][0]);
        } else {
            *to++ = *script++;
        }
    }
    *to = '\0';
    return plain;
}

bool shell_split(struct arena *arena, const char *file, const char *script,
                 struct shell_words *words, struct error *err) {
    struct shell shell = {.arena = arena, .words = words, .line = 1};
    scan_script(&shell, undo_typography(arena, script));
    for (size_t i = 0; i < shell.variables.count; i++)
        free(shell.variables.at[i].value.at);
    free(shell.variables.at);
    return !shell.fault || FAIL_INPUT(err, "%s:%u: %s", file, shell.line, shell.fault);
}
