/*
 * Settles what needs no reviewer: what is forbidden, what allow rules cover, routine reads, and
 * what an earlier allow covers. No I/O; safe from any thread.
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

/* judge_tool.c: whether [tools] or web_search speaks of an action, and if so what it says. */
bool judge_tool(const struct policy *policy, const struct action *action,
		struct judgement *judgement);

/*
 * execpolicy_report.c: a new {"matchedRules": [...], "decision"}, as `codex execpolicy check` would
 * report it. For an argv it has what Codex finds, and beyond that only the prompt and forbidden
 * rules that Codex misses. For a shell string it has the matches of every part, and "allow" only if
 * they cover all of it. resolve is Codex's --resolve-host-executables.
 */
MUST_CHECK json_t *execpolicy_report(const struct judge *judge, bool resolve);

/*
 * reuse.c: whether any earlier allow may settle the record: not if it is destructive, may send a
 * file whose hash is not in the evidence, or may run workspace code outside the sandbox.
 *
 * Adds one key, a hex digest, for each part of a command that is not routine: its subcommand,
 * folder, assignments, evidence, and the arguments that can raise the risk. Store them all on a
 * low-risk allow; a later command is covered when all of its keys are stored. With none, only an
 * exact repeat counts. The caller scopes them by policy, thread, turn and user words.
 */
bool reuse_keys(const struct policy *policy, const struct record *record, struct strlist *keys);
