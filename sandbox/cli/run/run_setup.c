/* Reads the command line of a run, and settles its configuration, agent, plan and reviewer. */
#include "sandbox/cli/run/run.h"

#include "policy/config/upstream_env.h"
#include "policy/mask.h"
#include "policy/rules/policy.h"
#include "policy/rules/rules.h"
#include "sandbox/agents/adapter.h"
#include "sandbox/agents/cloud_login.h"
#include "sandbox/cli/commands.h"
#include "sandbox/cli/credentials/launch_decoys.h"
#include "sandbox/cli/local_reviewer.h"
#include "sandbox/cli/run/rule_filter.h"
#include "sandbox/plan/dotfiles.h"
#include "sandbox/supervisor/exec/exec_filter.h"

static int find_workspace(struct run_setup *setup, const char *given, struct error *err)
{
	struct stat status;

	setup->cwd = realpath(given ? given : ".", NULL);
	if (!setup->cwd || stat(setup->cwd, &status) < 0)
		return error_errno(err, "cannot work in %s", given ? given : "the current folder");
	return S_ISDIR(status.st_mode) ? 0 : error_set(err, "-C %s is not a folder", given);
}

/* An endpoint has its own approvers, whom this terminal cannot stand in for. */
static enum asking choose_asking(const struct config *config, bool has_terminal)
{
	if (config->approval == APPROVAL_NEVER)
		return ASK_NOBODY;
	if (config->reviewer == REVIEWER_AUTO)
		return has_terminal && !config->endpoint ? ASK_MODEL_THEN_PERSON : ASK_MODEL;
	if (config->endpoint)
		return ASK_MODEL;
	return has_terminal ? ASK_PERSON : ASK_NOBODY;
}

static bool asks_model(const struct run_setup *setup)
{
	return setup->asking == ASK_MODEL || setup->asking == ASK_MODEL_THEN_PERSON;
}

static int choose_agent(struct run_setup *setup, const struct run_request *request,
			struct error *err)
{
	struct agent_request wanted = request->agent;

	wanted.config = setup->config;
	wanted.cwd = setup->cwd;
	if (agent_new(&setup->agent, &wanted, err) < 0)
		return -1;
	if (setup->agent->preset.name)
		setup->config->agent_api =
			agent_api_find(setup->agent->preset.name, request->agent.argv, setup->cwd);
	return request->dry_run ? 0 : agent_prepare(setup->agent, err);
}

/* Having no model is announced at the start, but naming one wrongly in [auto_review] is a fault. */
static int check_model(const struct run_setup *setup, struct error *err)
{
	const struct config *config = setup->config;
	struct model_choice choices[MODEL_CHOICE_MAX];

	if (config->endpoint || !asks_model(setup) || !config->review.model_provider)
		return 0;
	return model_choice_list(config, setup->agent->preset.name, choices, err) < 0 ? -1 : 0;
}

static bool needs_execs(const struct run_setup *setup)
{
	return !exec_filter_is_empty(setup->filter) || setup->agent->wrapped ||
	       (setup->agent->name && !setup->agent->has_hook &&
		!config_is_unchecked(setup->config));
}

static int make_plan(struct run_setup *setup, const struct run_request *request, struct error *err)
{
	struct plan_request wanted = {
		.config = setup->config,
		.preset = &setup->agent->preset,
		.cwd = setup->cwd,
		.trap_reads = request->log_denials,
		.trap_writes = setup->asking != ASK_NOBODY || request->log_denials,
		.trap_execs = !request->source->trial || request->log_denials,
		.trap_changes = !request->source->trial && setup->config->undo.enabled,
		.trap_controls = true,
		.dotfiles = &setup->dotfiles,
		.needs_execs = needs_execs(setup),
		.wraps_agent = setup->agent->wrapped,
	};

	if ((setup->config->network.mode != NETWORK_OPEN ||
	     setup->config->mode != SANDBOX_FULL_ACCESS) &&
	    !request->dry_run && ca_files_init(&setup->ca_files, &setup->agent->preset, err) < 0)
		strlist_take(
			&setup->agent->notes,
			mem_printf(
				"git, and hosts that have a credential, will fail over HTTPS: %s",
				err->text));
	if (preset_make_plan(&setup->plan, &wanted, err) < 0)
		return -1;
	if (setup->ca_files.folder && setup->plan->confined)
		ca_files_announce(&setup->ca_files, setup->plan);
	return 0;
}

static void note_reviewer(struct run_setup *setup)
{
	struct buf line = BUF_INIT, masked = BUF_INIT;

	if (setup->asking != ASK_NOBODY && setup->config->endpoint)
		buf_printf(&line, "reviews by %s", setup->config->endpoint);
	else if (asks_model(setup))
		model_choice_describe(setup->config, setup->agent->preset.name, &line);
	else if (setup->asking == ASK_NOBODY && setup->config->approval != APPROVAL_NEVER &&
		 setup->plan->confined)
		buf_add_text(&line,
			     "there is no terminal to ask on, so nothing crosses the boundary; "
			     "--approve-for-me lets a model decide");
	if (line.len) {
		mask_text(&masked, line.data, line.len);
		strlist_take(&setup->agent->notes, buf_take(&masked));
	}
	buf_release(&line);
}

/* A dry run prints no other note, but this one changes whether the run would work. */
static void note_cloud_login(struct run_setup *setup, bool dry_run)
{
	char *advice = cloud_login_advise(setup->agent, setup->config, setup->plan);

	if (advice && dry_run)
		text_print(stderr, "approvd: %s", advice);
	if (advice)
		strlist_take(&setup->agent->notes, advice);
}

/* git passes by the run's proxy for the hosts in no_proxy, which serves nobody if no other is set.
 */
static bool drops_no_proxy(const struct plan *plan)
{
	struct upstream_env upstream;

	upstream_env_init(&upstream);
	const bool has_other = upstream.for_requests.variable;
	upstream_env_release(&upstream);
	return plan->confined && !has_other;
}

static void make_env(struct run_setup *setup)
{
	const struct strlist *added = &setup->agent->env;

	unsetenv("APPROVD_TOKEN");
	for (char **variable = environ; *variable; variable++) {
		size_t name_len = strcspn(*variable, "=") + 1;
		bool replaced = strncasecmp(*variable, "no_proxy=", name_len) == 0 &&
				drops_no_proxy(setup->plan);

		for (size_t i = 0; i < added->count; i++)
			replaced |= strncmp(*variable, added->items[i], name_len) == 0;
		if (!replaced)
			strlist_add(&setup->env, *variable);
	}
	strlist_add_all(&setup->env, added->items);
}

int run_setup_init(struct run_setup *setup, const struct run_request *request, bool has_terminal,
		   struct error *err)
{
	if (find_workspace(setup, request->agent.cwd, err) < 0 ||
	    config_load(&setup->config, request->source, err) < 0)
		return -1;
	if (plan_confines(setup->config))
		setup->dotfiles = dotfiles_new();
	if (policy_load(&setup->policy, setup->config, err) < 0)
		return -1;
	setup->filter = exec_filter_new(setup->cwd);
	if (!request->source->trial)
		rule_filter_fill(setup->filter, setup->policy->rules);
	setup->asking =
		request->source->trial ? ASK_NOBODY : choose_asking(setup->config, has_terminal);
	if (choose_agent(setup, request, err) < 0 || check_model(setup, err) < 0 ||
	    make_plan(setup, request, err) < 0 || launch_decoys_choose(setup, err) < 0)
		return -1;
	note_cloud_login(setup, request->dry_run);
	if (setup->plan->external)
		strlist_add(&setup->agent->notes,
			    "the external backend confines nothing: the container must");
	if (!request->source->trial && !request->dry_run) {
		setup->client = local_reviewer_choose(setup->config, request->source,
						      setup->agent->preset.name, setup->plan);
		note_reviewer(setup);
	}
	make_env(setup);
	return 0;
}

void run_setup_release(struct run_setup *setup)
{
	ca_files_release(&setup->ca_files);
	strlist_release(&setup->env);
	json_decref(setup->credentials);
	local_reviewer_free(setup->client);
	plan_free(setup->plan);
	dotfiles_free(setup->dotfiles);
	agent_free(setup->agent);
	exec_filter_free(setup->filter);
	policy_free(setup->policy);
	config_free(setup->config);
	free(setup->cwd);
}

/* clang-format off */
#define SHARED_OPTIONS(r) \
	CONFIG_OPTIONS((r)->source), \
	CONFIG_BOUNDARY_OPTIONS((r)->source), \
	{ "cd", 'C', .value = &(r)->agent.cwd }, \
	{ "dry-run", 0, .flag = &(r)->dry_run }
/* clang-format on */

static int execute(struct run_request *request, const struct option_row *rows,
		   const struct command_line *line, struct error *err)
{
	int first = options_parse(rows, OPTIONS_FIRST, line->argc, line->argv, err), status = -1;

	if (first == line->argc) {
		error_fill(err, 0, "no command to run: approvd %s [OPTIONS] -- CMD...",
			   line->argv[0]);
	} else if (first >= 0) {
		request->agent.argv = line->argv + first;
		status = run_execute(request, err);
	}
	strlist_release(&request->agent.names);
	return status;
}

int run_main(struct command_line *line, struct error *err)
{
	struct run_request request = { .source = &line->source };
	const struct option_row rows[] = {
		SHARED_OPTIONS(&request),
		CONFIG_APPROVAL_OPTIONS(request.source),
		{ "goal", 0, .value = &request.goal },
		{ "agent", 0, .list = &request.agent.names },
		{ "profile", 0, .list = &request.agent.names },
		{ "kontext", 0, .flag = &request.agent.kontext },
		{ "numbat", 0, .flag = &request.agent.numbat },
		{ 0 },
	};

	return execute(&request, rows, line, err);
}

int sandbox_main(struct command_line *line, struct error *err)
{
	struct run_request request = { .source = &line->source };
	const struct option_row rows[] = {
		SHARED_OPTIONS(&request),
		{ "log-denials", 0, .flag = &request.log_denials },
		{ "include-managed-config", 0, .flag = &line->source.include_managed },
		{ 0 },
	};

	line->source.trial = true;
	strlist_add(&request.agent.names, "generic");
	return execute(&request, rows, line, err);
}
