/*
 * How package managers find their subcommand: behind their own options, and under its aliases and
 * short forms. So a rule for `npm publish` can hold for `npm -w api pub`.
 */
#pragma once

#include "policy/base/strlist.h"
#include "policy/words.h"

enum { SUBCOMMAND_NAME_SIZE = 32 };

/*
 * Returns the index of the subcommand among the words of program, which has no folder, and fills
 * name with its full name. Returns 0 for another program, or if an option or word is not known.
 */
size_t subcommands_find(const char *program, const struct words *words,
			char name[SUBCOMMAND_NAME_SIZE]);
/* Adds program, and the other names under which it is installed, as pip3 is for pip. */
void subcommands_add_programs(const char *program, struct strlist *names);
/* Adds every word that program takes for the subcommand of that name, the name first. */
void subcommands_add_spellings(const char *program, const char *name, struct strlist *spellings);
