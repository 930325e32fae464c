#include "policy/rules/judge.h"
#include "policy/rules/rules.h"
#include "policy/shell/script.h"
#include "sandbox/cli/commands.h"

struct check_request {
	struct strlist files;
	const char *shell;
	const char *folder;
	bool json, pretty, resolve;
	char **argv;
};

static int make_record(struct record *record, const struct check_request *request,
		       struct error *err)
{
	char *here = getcwd(NULL, 0), *cwd;

	if (!here)
		return error_errno(err, "cannot find the working folder");
	cwd = path_resolve(here, request->folder ? request->folder : ".");
	json_t *json =
		json_pack("{s:{s:s,s:o,s:o}}", "action", "kind", "command", "command",
			  request->shell ? jsonx_text(request->shell) : jsonx_texts(request->argv),
			  "cwd", jsonx_text(cwd));
	int rc = record_init(record, json, err);
	json_decref(json);
	free(cwd);
	free(here);
	return rc;
}

static void print_part(const struct assessed_part *assessed)
{
	static const char *const labels[] = {
		[COVERAGE_WRAPPER] = "nothing of its own",
		[COVERAGE_ROUTINE] = "routine read",
		[COVERAGE_ALLOWED] = "allow",
		[COVERAGE_NONE] = "not covered",
		[COVERAGE_POSSIBLE] = "might match a rule",
		[COVERAGE_PROMPT] = "prompt",
		[COVERAGE_FORBIDDEN] = "forbidden",
	};
	const struct rule *rule = assessed->rule;
	struct buf text = BUF_INIT;
	int indent = 2;

	for (const struct part *outer = assessed->part->wrapper; outer; outer = outer->wrapper)
		indent += 2;
	part_describe(assessed->part, &text);
	text_print(stdout, "%*s%s", indent, "", buf_text(&text));
	buf_set_len(&text, 0);
	buf_printf(&text, "-> %s", labels[assessed->coverage]);
	if (rule)
		buf_printf(&text, "%s %s:%d", assessed->coverage == COVERAGE_NONE ? " by" : ":",
			   rule->file, rule->line);
	if (assessed->coverage == COVERAGE_NONE)
		buf_printf(&text, ": %s%s", rule ? "" : "no rule matches, and ", assessed->why);
	else if (rule && rule->justification)
		buf_printf(&text, " (%s)", rule->justification);
	text_print(stdout, "%*s%s", indent + 2, "", buf_text(&text));
	buf_release(&text);
}

static void explain(struct judge *judge)
{
	struct judgement judgement;

	judge_decide(judge, &judgement);
	const char *label = judgement.decider == DECIDER_ROUTINE
				    ? "routine"
				    : record_decision_names[judgement.decision];
	if (judgement.decision == DECISION_REVIEW && judge->assessment.coverage != COVERAGE_PROMPT)
		label = "review";
	text_print(stdout, "%s: %s", label, judgement.reason);
	for (size_t i = 0; i < judge->script.count; i++)
		print_part(&judge->assessment.parts[i]);
}

static int check(const struct policy *policy, const struct check_request *request,
		 struct error *err)
{
	struct judge judge;
	struct record record;

	if (make_record(&record, request, err) < 0)
		return -1;
	judge_init(&judge, policy, &record);
	if (request->pretty) {
		json_t *report = execpolicy_report(&judge, request->resolve);

		json_dumpf(report, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
		putchar('\n');
		json_decref(report);
	} else if (request->json) {
		jsonx_output(execpolicy_report(&judge, request->resolve));
	} else {
		explain(&judge);
	}
	judge_release(&judge);
	record_release(&record);
	return 0;
}

static int check_with_files(const struct check_request *request, struct error *err)
{
	struct policy policy = { .rules = rules_new(), .home = path_home(), .rules_alone = true };
	struct config config = {
		.asks = { [CATEGORY_SANDBOX_APPROVAL] = true, [CATEGORY_RULES] = true }
	};
	int rc = 0;

	policy.config = &config;
	for (size_t i = 0; i < request->files.count && rc == 0; i++)
		rc = load_rules_file(policy.rules, request->files.items[i], NULL, err);
	if (rc == 0)
		rc = check(&policy, request, err);
	rules_free(policy.rules);
	free(policy.home);
	return rc;
}

static int check_with_config(const struct check_request *request,
			     const struct config_source *source, struct error *err)
{
	struct config *config = NULL;
	struct policy *policy = NULL;
	int rc = -1;

	if (config_load(&config, source, err) == 0 && policy_load(&policy, config, err) == 0)
		rc = check(policy, request, err);
	policy_free(policy);
	config_free(config);
	return rc;
}

int check_main(struct command_line *line, struct error *err)
{
	struct check_request request = { 0 };
	const struct option_row rows[] = {
		CONFIG_OPTIONS(&line->source),
		{ "rules", 'r', .list = &request.files },
		{ "shell", 0, .value = &request.shell },
		{ "cd", 'C', .value = &request.folder },
		{ "json", 0, .flag = &request.json },
		{ "pretty", 0, .flag = &request.pretty },
		{ "resolve-host-executables", 0, .flag = &request.resolve },
		{ 0 },
	};
	int first = options_parse(rows, OPTIONS_FIRST, line->argc, line->argv, err), rc = -1;

	if (first >= 0 && (first < line->argc) == (request.shell != NULL)) {
		error_fill(err, 0, "check needs one command: -- ARGV... or --shell STRING");
	} else if (first >= 0) {
		request.argv = line->argv + first;
		rc = request.files.count ? check_with_files(&request, err)
					 : check_with_config(&request, &line->source, err);
	}
	strlist_release(&request.files);
	return rc;
}
