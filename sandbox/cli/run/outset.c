#include "sandbox/cli/run/outset.h"

#include "policy/base/mem.h"
#include "policy/config/model_choice.h"
#include "policy/rules/judge.h"
#include "sandbox/agents/agent.h"
#include "sandbox/supervisor/link.h"

#include <sys/stat.h>
#include <unistd.h>

static int find_workspace(struct outset *outset, const char *given, struct error *err)
{
	struct stat status;

	outset->cwd = realpath(given ? given : ".", NULL);
	if (!outset->cwd || stat(outset->cwd, &status) < 0)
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

static bool asks_model(const struct outset *outset)
{
	return outset->asking == ASK_MODEL || outset->asking == ASK_MODEL_THEN_PERSON;
}

static int choose_agent(struct outset *outset, const struct run_request *request, struct error *err)
{
	struct agent_request wanted = {
		.config = outset->config,
		.name = request->source.trial ? "generic" : request->agent,
		.argv = request->argv,
		.cwd = outset->cwd,
		.kontext = request->kontext,
		.numbat = request->numbat,
	};

	if (agent_new(&outset->agent, &wanted, err) < 0)
		return -1;
	strlist_add_all(&outset->notes, outset->agent->notes.items);
	return request->dry_run ? 0 : agent_prepare(outset->agent, err);
}

/* Having no model is announced at the start, but naming one wrongly in [auto_review] is a fault. */
static int check_model(const struct outset *outset, struct error *err)
{
	const struct config *config = outset->config;
	struct model_choice choices[MODEL_CHOICE_MAX];

	if (config->endpoint || !asks_model(outset) || !config->review.model_provider)
		return 0;
	return model_choice_list(config, outset->agent->name, choices, err) < 0 ? -1 : 0;
}

static int make_plan(struct outset *outset, const struct run_request *request, struct error *err)
{
	struct plan_request wanted = {
		.config = outset->config,
		.preset = &outset->agent->preset,
		.cwd = outset->cwd,
		.trap_reads = request->log_denials,
		.trap_writes = outset->asking != ASK_NOBODY || request->log_denials,
	};

	return plan_new(&outset->plan, &wanted, err);
}

static void note_reviewer(struct outset *outset)
{
	struct buf line = BUF_INIT;

	if (outset->asking != ASK_NOBODY && outset->config->endpoint)
		buf_printf(&line, "reviews by %s", outset->config->endpoint);
	else if (asks_model(outset))
		model_choice_describe(outset->config, outset->agent->name, &line);
	else if (outset->asking == ASK_NOBODY && outset->config->approval != APPROVAL_NEVER &&
		 outset->plan->confined)
		buf_add_text(&line,
			     "there is no terminal to ask on, so nothing crosses the boundary; "
			     "--approve-for-me lets a model decide");
	if (line.len)
		strlist_take(&outset->notes, buf_take(&line));
}

static void make_link(struct outset *outset, const struct run_request *request)
{
	outset->link =
		link_new(outset->config, &request->source, outset->agent->name, outset->plan);
	note_reviewer(outset);
}

static void make_env(struct outset *outset)
{
	const struct strlist *added = &outset->agent->env;

	unsetenv("APPROVD_TOKEN");
	for (char **variable = environ; *variable; variable++) {
		size_t name_len = strcspn(*variable, "=") + 1;
		bool replaced = false;

		for (size_t i = 0; i < added->count; i++)
			replaced |= strncmp(*variable, added->items[i], name_len) == 0;
		if (!replaced)
			strlist_add(&outset->env, *variable);
	}
	strlist_add_all(&outset->env, added->items);
}

int outset_init(struct outset *outset, const struct run_request *request, bool has_terminal,
		struct error *err)
{
	if (find_workspace(outset, request->cwd, err) < 0 ||
	    config_load(&outset->config, &request->source, err) < 0 ||
	    policy_load(&outset->policy, outset->config, err) < 0)
		return -1;
	outset->asking =
		request->source.trial ? ASK_NOBODY : choose_asking(outset->config, has_terminal);
	if (choose_agent(outset, request, err) < 0 || check_model(outset, err) < 0 ||
	    make_plan(outset, request, err) < 0)
		return -1;
	if (outset->config->backend == BACKEND_EXTERNAL)
		strlist_add(&outset->notes,
			    "the external backend confines nothing: the container must");
	if (!request->source.trial && !request->dry_run)
		make_link(outset, request);
	make_env(outset);
	return 0;
}

void outset_release(struct outset *outset)
{
	strlist_release(&outset->notes);
	strlist_release(&outset->env);
	link_free(outset->link);
	plan_free(outset->plan);
	agent_free(outset->agent);
	policy_free(outset->policy);
	config_free(outset->config);
	free(outset->cwd);
}
