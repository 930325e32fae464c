/* One record before one policy: its command read and assessed once, for whoever needs the parts. */
#pragma once

#include "policy/rules/assessment.h"
#include "policy/rules/judge.h"

/* It points into itself, so it must not be moved. */
struct hearing {
	const struct policy *policy;
	const struct record *record;
	struct workspace workspace;
	struct assessor assessor;
	struct script
		script; /* the command, the one behind the action, or what a terminal is sent */
	struct assessment assessment;
	bool distrusted; /* the project's trust_level */
	/* What the evidence holds against taking the command at its word, or NULL. */
	const char *irregular;
};

void hearing_init(struct hearing *hearing, const struct policy *policy,
		  const struct record *record);
void hearing_release(struct hearing *hearing);
/* As policy_judge(). */
void hearing_judge(struct hearing *hearing, struct judgement *judgement);
