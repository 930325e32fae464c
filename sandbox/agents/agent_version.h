/* An agent's version, and whether approvd knows how that major version takes a hook. */
#pragma once

#include "sandbox/agents/preset.h"

/* Zeroed is not known. */
struct agent_version {
	char text[32]; /* such as "2.1.358" */
	long major;
};

/* Takes the first word of the form 1.2.3 in what `AGENT --version` printed. False if none is. */
bool agent_version_parse(struct agent_version *version, const char *output);
/*
 * Finds the version without starting the program: in the package.json of the npm package that holds
 * it, or else after the preset's mark in its file. False if it is in neither.
 */
bool agent_version_read(struct agent_version *version, const struct preset *preset,
			const char *program);
/* Fails unless the preset lists its major. */
MUST_CHECK int agent_version_check(const struct agent_version *version, const struct preset *preset,
				   const char *name, struct error *err);
