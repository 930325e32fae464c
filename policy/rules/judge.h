/*
 * A policy is a configuration and its rules. It settles what needs no reviewer: what is forbidden,
 * what allow rules cover, and routine reads. Once loaded it never changes; safe from any thread.
 */
#pragma once

#include "policy/record.h"
#include "policy/verdict.h"

struct config;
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
	/* DECIDER_RULE; or DECIDER_ROUTINE for a routine read, or what stays inside and no rule
	 * holds. */
	enum decider decider;
	bool prompted; /* this policy in particular asks for the review: a rule, distrust or a
			  denied path */
	char reason[1024];
	char rule[512]; /* file:line, or "" */
};

/* Reads the built-in rules, the administrator's, and the rules files beside the config file. */
MUST_CHECK int policy_load(struct policy **result, const struct config *config, struct error *err);
void policy_free(struct policy *policy);

/*
 * Judges a record of any kind, without I/O. It applies the rules, denied hosts and paths, the
 * approval policy and its categories, a project's trust level, the limits on terminal input, and
 * the record's restriction and confined flag. record->ask is left to the caller.
 */
void policy_judge(const struct policy *policy, const struct record *record,
		  struct judgement *judgement);
