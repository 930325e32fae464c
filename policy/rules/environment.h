/* Which assignments leave a command what it seems to be. */
#pragma once

#include "policy/rules/workspace.h"

/* Ordered. */
enum effect {
	EFFECT_CHANGES, /* it can change what runs, or where that reads, writes or connects */
	EFFECT_SETTING, /* a plain setting of the program: an allow rule still covers it */
	EFFECT_NONE,    /* a routine read stays one */
};

/* The effect of one of the part's assignments. A bare name is a variable that is unset. */
enum effect environment_effect(struct workspace *workspace, const struct part *part,
			       const struct word *assignment);
/* Whether NAME=value, found in a process's environment, is of a kind that changes what runs. */
bool environment_steers(const char *variable);
