/* The programs that only read, each with the options under which that holds. */
#pragma once

#include "policy/shell/flags.h"
#include "policy/shell/script.h"

enum operands {
	OPERANDS_NONE,
	OPERANDS_TEXT,  /* they name no file */
	OPERANDS_NAMES, /* files whose names and sizes are read */
	OPERANDS_FILES, /* files whose content is read */
	OPERANDS_TREES, /* the same, or folders that are searched; by default the working folder */
	OPERANDS_SEARCHED, /* files, or folders whose hidden files are read too */
	OPERANDS_GIT,      /* revisions, and paths whose content is read */
	OPERANDS_GIT_NAMES,
	OPERANDS_LISTED, /* text, and only after an option of kind OPT_NAMES_ONLY */
};

enum readonly_trait {
	READONLY_ANY_GLOB = 1,      /* no option does harm, so a pattern may match a name like -x */
	READONLY_ONE_OPERAND = 2,   /* a second one would be written */
	READONLY_TEXT_FIRST = 4,    /* a pattern or script comes first, unless an option gave it */
	READONLY_OPTIONS_FIRST = 8, /* what follows an operand is never an option */
};

struct readonly_command {
	const char *names;
	const char *subcommands; /* one of these words comes next, or NULL */
	const char *verbs;       /* and then one of these, or NULL */
	enum operands operands;
	unsigned traits;
	const char *options[OPT_KINDS];
	const char *const *shared; /* more options, in a table of the same form; or NULL */
	bool (*text_is_safe)(const char *text); /* judges the script, or else each text operand */
};

/* The row for a part, or NULL. */
const struct readonly_command *readonly_commands_find(const struct part *part);

/* Whether a jq filter only prints what it is given. */
bool readonly_jq_is_safe(const char *script);
