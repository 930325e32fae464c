/* Questions about one part of a script. */
#pragma once

#include "policy/known/programs.h"
#include "policy/shell/script.h"

/* The program's name without its folder; "" when the part has no words. */
const char *part_program(const struct part *part);
/* The text of a word; NULL past the last one. */
const char *part_word(const struct part *part, size_t index);
/* Whether the part has an option, by letter (also in a cluster) or name; either may be 0. */
bool part_has_option(const struct part *part, char letter, const char *name);
/* The absolute path that a word names, for the caller to free; NULL when it is not known. */
MUST_CHECK char *part_path(const struct part *part, const struct word *word);
/* Appends the assignments, words and redirections much as a shell would read them. */
void part_describe(const struct part *part, struct buf *out);
/* How many of the part's first words spell a name such as "git add"; 0 if they do not. */
size_t part_match_name(const struct part *part, const char *name);
/* Whether its program and next two words are in these lists. The last two may be NULL, for any. */
bool part_is_among(const struct part *part, const char *programs, const char *subcommands,
		   const char *verbs);
