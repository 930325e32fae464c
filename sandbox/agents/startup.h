/* What an adapter works with while it sets up one run. */
#pragma once

#include "sandbox/agents/preset.h"

struct startup {
	struct agent *agent; /* its argv holds the words up to the agent's name */
	const struct config *config;
	struct preset preset;
	char *const *args; /* the words after that, which the adapter passes on */
	/* The command is a wrapper that does not name the agent, so its first words are its own. */
	bool wrapped;
	struct strlist hook; /* the argv of approvd's hook */
	int64_t timeout_s;   /* longer than any review takes */
};

/* Whether args[i] is the end of the options: "--", or the end of args. */
bool startup_ends(char *const *args, size_t i);
/*
 * The value of the option at args[*i], if it has this name or letter (which may be 0); *i is then
 * moved to the option's last word. Otherwise NULL.
 */
const char *startup_value(char *const *args, size_t *i, const char *name, char letter);
/* Whether one of the options is in names, a list split by spaces. Returns it, or NULL. */
const char *startup_find(const struct startup *startup, const char *names);
/* Adds the words that are neither an option nor the value of one in valued, a list as above. */
void startup_add_operands(const struct startup *startup, const char *valued,
			  struct strlist *operands);
/* Fails if an option is in names. */
MUST_CHECK int startup_refuse(const struct startup *startup, const char *names, struct error *err);

/*
 * Plans a file that the agent can read and not write, named by its content so that runs at once
 * agree on it. Returns its path, which the agent owns, or NULL.
 */
const char *startup_add_file(struct startup *startup, const char *ending, const char *text,
			     struct error *err);

/* The path of this program, for the caller to free. */
MUST_CHECK char *startup_program(void);
