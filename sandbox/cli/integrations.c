/* approvd integrations: the one command that edits an agent's own settings. */
#include "policy/base/program.h"
#include "sandbox/agents/adapter.h"
#include "sandbox/cli/commands.h"
#include "sandbox/cli/proof/hook_proof.h"

#define NAMES ADAPTER_NAMES ", kontext and numbat"

struct integration_request {
	const struct config_source *source;
	const char *agent;
	bool shadow;
	bool dry_run;
	bool setup;
	const char *name;
};

/* A broken configuration would have the hook refuse every call, so it is tried first. */
static int make_hook(const struct integration_request *request, struct strlist *hook,
		     struct error *err)
{
	const struct config_source *source = request->source;
	struct config *config = NULL;

	if (config_load(&config, source, err) < 0)
		return -1;
	config_free(config);
	strlist_take(hook, program_own(NULL));
	strlist_add(hook, "hook");
	strlist_add(hook, request->name);
	if (request->shadow)
		strlist_add(hook, "--shadow");
	/* Without options the hook is the same wherever it was set up. */
	if (source->file || source->overrides.count || source->db || source->endpoint)
		config_source_add_args(source, hook);
	return 0;
}

/* Comes before the edits are made, so that a hook which would not be heard is never installed. */
static int prove(const struct integration_request *request, const struct file_edits *edits,
		 struct hook_proof *proof, struct error *err)
{
	hook_proof_init(proof, request->name, request->source, edits);
	if (proof->result == PROOF_FAILED)
		return error_set(err, "%s is NOT guarded, and its settings were left alone: %s",
				 request->name, proof->detail.text);
	return 0;
}

static void report_proof(const struct hook_proof *proof)
{
	if (proof->result == PROOF_HEARD)
		text_print(stderr, "approvd: proved: %s", proof->detail.text);
	else
		text_print(stderr, "approvd: the hook is unproved until approvd doctor passes: %s",
			   proof->detail.text);
}

static int edit_settings(const struct integration_request *request, const struct adapter *adapter,
			 struct error *err)
{
	struct strlist hook = STRLIST_INIT;
	struct file_edits edits = { 0 };
	struct buf shown = BUF_INIT;
	struct hook_proof proof = { 0 };
	bool proves = request->setup && !request->dry_run;
	struct preset preset;
	int rc = -1;

	preset_init(&preset, adapter->format.name, NULL);
	if ((request->setup && (preset_check_bans(&preset, "managed", err) < 0 ||
				make_hook(request, &hook, err) < 0)) ||
	    adapter->install(&edits, preset.folder, request->setup ? &hook : NULL, err) < 0 ||
	    (proves && prove(request, &edits, &proof, err) < 0) ||
	    (!request->dry_run && file_edits_apply(&edits, err) < 0))
		goto out;
	if (!file_edits_describe(&edits, &shown))
		buf_printf(&shown, "Nothing to change: the hook is %s for %s.\n",
			   request->setup ? "already set up" : "not set up", adapter->format.name);
	rc = buf_write_fd(&shown, STDOUT_FILENO, "stdout", err);
	if (proves)
		report_proof(&proof);
out:
	hook_proof_release(&proof);
	preset_release(&preset);
	strlist_release(&hook);
	file_edits_release(&edits);
	buf_release(&shown);
	return rc;
}

/* Runs the command by which Kontext or Numbat sets up, or removes, its own hook. */
static int hand_over(const struct integration_request *request, struct error *err)
{
	bool is_kontext = text_is(request->name, "kontext"), setup = request->setup;
	char *findings = path_in_home(".numbat/findings.ndjson");
	char *kontext[] = { "kontext", "setup", setup ? NULL : "--uninstall", NULL };
	char *numbat[] = { "numbat",
			   "hook",
			   setup ? "install" : "uninstall",
			   "--agent",
			   (char *)request->agent,
			   setup ? "--output=file" : NULL,
			   "--output-file",
			   findings,
			   NULL };
	char **argv = is_kontext ? kontext : numbat;
	int rc = 0;

	if (!adapter_find(request->agent)) {
		rc = error_set(err, "%s needs --agent " ADAPTER_NAMES_OR, request->name);
	} else if (is_kontext && !text_list_has("claude codex", request->agent)) {
		rc = error_set(err, "kontext has hooks for claude and codex only");
	} else if (request->dry_run) {
		char *line = text_shell_line(argv);

		puts(line);
		free(line);
	} else {
		execvp(argv[0], argv);
		rc = errno == ENOENT
			     ? error_set(err, "%s is not on the PATH; install it first", argv[0])
			     : error_errno(err, "cannot run %s", argv[0]);
	}
	free(findings);
	return rc;
}

int integrations_main(struct command_line *line, struct error *err)
{
	struct integration_request request = { .source = &line->source };
	const struct option_row rows[] = {
		CONFIG_OPTIONS(&line->source),
		{ "agent", 0, .value = &request.agent },
		{ "shadow", 0, .flag = &request.shadow },
		{ "dry-run", 0, .flag = &request.dry_run },
		{ 0 },
	};
	int first = options_parse(rows, OPTIONS_ANYWHERE, line->argc, line->argv, err);

	if (first < 0)
		return -1;
	if (line->argc - first != 2 || !text_list_has("setup remove", line->argv[first]))
		return error_set(err, "integrations needs setup or remove, and one of " NAMES);
	request.setup = text_is(line->argv[first], "setup");
	request.name = line->argv[first + 1];
	if (text_list_has("kontext numbat", request.name))
		return hand_over(&request, err);
	if (!adapter_find(request.name))
		return error_set(err, "there is no integration \"%s\"; there are " NAMES,
				 request.name);
	if (request.agent)
		return error_set(err, "--agent goes with kontext and numbat");
	return edit_settings(&request, adapter_find(request.name), err);
}
