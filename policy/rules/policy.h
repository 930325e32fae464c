/*
 * A policy is a configuration and its rules. Once loaded it never changes; safe from any thread.
 * Nothing here reads shell. A whole record is for policy/rules/judge.h.
 */
#pragma once

#include "policy/record.h"
#include "policy/verdict.h"

struct config;
struct rule;
struct rules;

struct policy {
	const struct config *config; /* borrowed; it must outlive the policy */
	struct rules *rules;         /* rules_describe() of policy/rules/rules.h lists them */
	struct rules *destructive;   /* the built-in ones */
	char *home;
	bool rules_alone; /* nothing is routine: for trying out rules files */
	/* "sha256:...", over the rules and the configuration */
	char hash[sizeof("sha256:") - 1 + HASH_HEX_SIZE];
};

/* A plain value. The reason may quote a path of the action, unmasked. */
struct judgement {
	enum decision decision;
	/* DECIDER_RULE; DECIDER_ROUTINE for a routine read, or for what stays in the sandbox. */
	enum decider decider;
	bool prompted; /* a rule, distrust or a denied path asks for this review in particular */
	bool may_be_forbidden; /* the rule that asks for it would forbid a sure match */
	char reason[1024];
	char rule[512]; /* file:line, or "" */
};

/* The file that a judgement names for a built-in rule. */
#define POLICY_BUILTIN_FILE "builtin.rules"

/* Reads the built-in rules, the administrator's, and the rules files beside the config file. */
MUST_CHECK int policy_load(struct policy **result, const struct config *config, struct error *err);
void policy_free(struct policy *policy);

/* What the network rules and settings say of a host. */
enum decision policy_decide_host(const struct policy *policy, const char *host);
/* The same with its reason. Returns judgement->decision. */
enum decision policy_judge_host(const struct policy *policy, const char *host,
				struct judgement *judgement);

/* Fills all but `prompted`, adding the justification of rule, which may be NULL. Returns true. */
PRINTF_LIKE(4, 5)
bool judgement_set(struct judgement *judgement, enum decision decision, const struct rule *rule,
		   const char *format, ...);
