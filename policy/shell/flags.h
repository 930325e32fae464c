/*
 * Reads a command's words as getopt would, from a list of its options. The list is entries between
 * spaces: "-abc" is three letters, "--name" a long option and "+name" a long one with one dash. A
 * last byte that is no letter or digit is the entry's kind: "?" takes a value only when attached,
 * "^" and "~" take none, and any other takes one. What a kind means is up to the caller.
 */
#pragma once

#include "policy/shell/script.h"

enum flag_found { FLAG_END, FLAG_OPERAND, FLAG_OPTION, FLAG_UNLISTED };

struct flags {
	const struct words *words;
	const char *list;
	size_t at;          /* the next word to read */
	bool abbreviates;   /* a long option may be cut short */
	bool only_operands; /* "--" has passed */
	const char *cluster;

	/* What was found last. */
	char kind;         /* 0 for an entry without one */
	const char *entry; /* where the list has the letter or the name */
	struct word
		value; /* the operand, or the option's value; its text is NULL if there is none */
};

enum flag_found flags_next(struct flags *flags);
