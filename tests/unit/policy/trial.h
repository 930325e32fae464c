/* A policy made from two texts, and records to try on it. For the tests and benchmarks of rules. */
#pragma once

#include "policy/config/config.h"
#include "policy/rules/judge.h"

#define TRIAL_CWD "/home/dev/app"

struct trial {
	struct config *config;
	struct policy *policy;
};

static inline void trial_require(int rc, const struct error *err)
{
	if (rc < 0) {
		error_report(err);
		abort();
	}
}

static inline void trial_write(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	if (!file || fputs(text, file) < 0 || fclose(file) != 0)
		abort();
}

static inline void trial_init(struct trial *trial, const char *toml, const char *rules)
{
	char folder[] = "/tmp/approvd-trial-XXXXXX";
	char *config = mem_printf("%s/config.toml", (const char *)mem_checked(mkdtemp(folder)));
	char *inner = mem_printf("%s/rules", folder), *file = mem_printf("%s/test.rules", inner);
	struct error err;

	mkdir(inner, 0700);
	trial_write(config, toml);
	trial_write(file, rules);
	trial_require(config_load(&trial->config, &(struct config_source){ .file = config }, &err),
		      &err);
	trial_require(policy_load(&trial->policy, trial->config, &err), &err);
	remove(file);
	remove(inner);
	remove(config);
	remove(folder);
	free(file);
	free(inner);
	free(config);
}

static inline void trial_release(struct trial *trial)
{
	policy_free(trial->policy);
	config_free(trial->config);
}

/* Takes json. */
static inline void trial_record(struct record *record, json_t *json)
{
	struct error err;

	trial_require(record_init(record, json, &err), &err);
	json_decref(json);
}

static inline json_t *trial_command(const char *command, const char *cwd)
{
	return json_pack("{s:{s:s,s:o,s:s}}", "action", "kind", "command", "command",
			 jsonx_text(command), "cwd", cwd);
}

/* Takes json. */
static inline struct judgement trial_judge(const struct trial *trial, json_t *json)
{
	struct judgement judgement;
	struct record record;

	trial_record(&record, json);
	policy_judge(trial->policy, &record, &judgement);
	record_release(&record);
	return judgement;
}

/* A judgement's decision and decider, as one value to compare. */
enum trial_result { TRIAL_FORBID, TRIAL_REVIEW, TRIAL_ALLOW, TRIAL_ROUTINE };

static inline enum trial_result trial_result(struct judgement judgement)
{
	if (judgement.decision == DECISION_ALLOW)
		return judgement.decider == DECIDER_ROUTINE ? TRIAL_ROUTINE : TRIAL_ALLOW;
	return judgement.decision == DECISION_REVIEW ? TRIAL_REVIEW : TRIAL_FORBID;
}

/* A new array of the objects in a file of JSON lines. */
static inline json_t *trial_lines(const char *folder, const char *name)
{
	char *path = mem_printf("%s/%s", folder, name);
	json_t *lines = json_array();
	struct buf text = BUF_INIT;
	struct error err;

	trial_require(buf_read_file(&text, path, 16 << 20, &err), &err);
	for (const char *at = buf_text(&text); *at; at += strspn(at, "\n")) {
		size_t len = strcspn(at, "\n");

		trial_require(json_array_append_new(lines, jsonx_parse(at, len, &err)), &err);
		at += len;
	}
	buf_release(&text);
	free(path);
	return lines;
}
