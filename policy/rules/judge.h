/*
 * Settles what needs no reviewer: what is forbidden, what allow rules cover, and routine reads.
 * No I/O; safe from any thread.
 */
#pragma once

#include "policy/rules/assessment.h"
#include "policy/rules/policy.h"

/*
 * Judges a record of any kind. It applies the rules, denied hosts and paths, the approval policy
 * and its categories, a project's trust level, the limits on terminal input, and the record's
 * restriction and confined flag. record->ask is left to the caller.
 */
void policy_judge(const struct policy *policy, const struct record *record,
		  struct judgement *judgement);

/* The same in steps, for a caller that needs the command's parts. It must not be moved. */
struct judge {
	const struct policy *policy;
	const struct record *record;
	struct workspace workspace;
	struct assessor assessor;
	/* The command, the one behind the action, or what a terminal is sent. */
	struct script script;
	struct assessment assessment;
	bool trusted; /* the project's trust_level is not "untrusted" */
};

void judge_init(struct judge *judge, const struct policy *policy, const struct record *record);
void judge_release(struct judge *judge);
void judge_decide(struct judge *judge, struct judgement *judgement);
