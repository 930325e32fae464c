/* The programs that run another command, each with the options that come before it. */
#pragma once

#include "policy/shell/flags.h"
#include "policy/shell/script.h"

enum wrapper_trait {
	TRANSPARENT = 1,    /* it adds no power and no effect to what it runs */
	ASSIGNS = 2,        /* NAME=VALUE may come before the command */
	SAME_SHELL = 4,     /* a cd or export within it lasts */
	JOINS = 8,          /* the rest is joined and given to a shell */
	APPENDS = 16,       /* arguments are added from the input */
	RUNNER = 32,        /* a project's own tool: an allow rule for it covers what it runs */
	ONLY_CODE = 64,     /* its operands are no command */
	AFTER_DASHES = 128, /* if there is a "--", the command follows it */
	AFTER_C = 256,      /* the same for -c or --command */
};

struct wrapper {
	const char *name; /* one word or more */
	const char *options[OPT_KINDS];
	size_t operands; /* that come before the command */
	unsigned traits;
};

/*
 * The row for a part, or NULL. The user's own, which may be NULL, come first. Sets *named to the
 * count of words that name it.
 */
const struct wrapper *wrapper_table_find(const struct strlist *declared, const struct part *part,
					 size_t *named);
