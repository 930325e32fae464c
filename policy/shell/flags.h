/*
 * Reads a command's words as getopt would. Its options are a table with one list for each kind of
 * option. In a list, "-abc" is three letters and "--name" is a long option.
 */
#pragma once

#include "policy/words.h"

enum flag_kind {
	/* These take no value. */
	OPT_SWITCH,
	OPT_WORD,         /* a name with one dash, as find's -print */
	OPT_EFFECT,       /* it changes what the command does */
	OPT_RUNS_NOTHING, /* with it, a wrapper runs no command */
	OPT_HIDDEN,       /* a search enters hidden files */
	OPT_NAMES_ONLY,   /* it lists names, and shows no content */
	/* These take a value only when it is attached. */
	OPT_OPTIONAL,
	OPT_OPTIONAL_PLACEHOLDER,
	/* These take a value. */
	OPT_VALUE,
	OPT_WORD_VALUE,   /* a name with one dash */
	OPT_WORD_FILE,    /* the same, whose value is a file that is read */
	OPT_EFFECT_VALUE, /* it changes what the command does */
	OPT_FOLDER,       /* the working folder */
	OPT_CODE,         /* code to run */
	OPT_PLACEHOLDER,  /* what stands for the input in a wrapped command */
	OPT_UNSET,        /* a variable to unset */
	OPT_FILE,         /* a file that is read */
	OPT_OUTPUT,       /* a file that is written */
	OPT_DATA,         /* text to send, in which an @ may name a file */
	OPT_FORM,         /* the same as NAME=VALUE, in which a < names one too */
	OPT_PATTERN,      /* a search pattern, or a filter's script */
	OPT_INCLUDE,      /* a pattern that selects files */
	OPT_EXCLUDE,      /* one that leaves them out */
	OPT_FILE_TYPE,
	OPT_LINE_RANGE, /* lines of a file, as in `git log -L` */
	OPT_TWO_VALUES, /* the caller steps over the second */
	OPT_KINDS,
};

enum flag_found { FLAG_END, FLAG_OPERAND, FLAG_OPTION, FLAG_UNLISTED };

struct flags {
	const struct words *words;
	const char *const *options; /* OPT_KINDS lists, any of which may be NULL; or NULL */
	const char *const *shared;  /* a second such table, or NULL */
	size_t at;                  /* the next word to read */
	bool abbreviates;           /* a long option may be cut short */
	bool only_operands;         /* "--" has passed */
	const char *cluster;

	/* What was found last. */
	enum flag_kind kind; /* OPT_SWITCH for what is no listed option */
	const char *entry;   /* where its list has the letter or the name */
	struct word value;   /* the operand, or the option's value; its text is NULL if none */
};

enum flag_found flags_next(struct flags *flags);
