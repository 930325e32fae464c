#include "sandbox/agents/agent.h"

#include "policy/base/program.h"
#include "policy/config/tool_rules.h"
#include "sandbox/agents/adapter.h"

#include <fnmatch.h>

enum { HOOK_SLACK_S = 30 };

/*
 * A name alone does not tell, since `pi` may be anything. It has to do for a preset that lists no
 * programs, and for a command that is missing. path is where the command was found, or NULL,
 * and real is that resolved.
 */
static bool is_program_of(const struct preset_file *preset, const char *command, const char *path,
			  const char *real)
{
	struct strlist patterns = STRLIST_INIT;
	bool found;

	preset_add_programs(preset, &patterns);
	found = (!real || !patterns.count) && text_is(path_name(command), preset->name);
	for (size_t i = 0; real && i < patterns.count; i++)
		found |= fnmatch(patterns.items[i], real, 0) == 0 ||
			 fnmatch(patterns.items[i], path, 0) == 0;
	strlist_release(&patterns);
	return found;
}

/* The preset of the agent that the command itself is, or NULL. */
static const struct preset_file *identify_command(const struct agent_request *request)
{
	const char *command = request->argv[0];
	const struct preset_file *preset = preset_files;

	if (strlist_has(&request->names, path_name(command)))
		return preset_find(path_name(command));
	char *path = program_find(command, getenv("PATH"), request->cwd);
	char *real = path ? realpath(path, NULL) : NULL;
	while (preset->name && !is_program_of(preset, command, path, real))
		preset++;
	free(real);
	free(path);
	return preset->name ? preset : NULL;
}

/* The words after one such as `@openai/codex@latest` or `opencode-ai`, or else after the first. */
static char *const *guess_arguments(char *const *argv, const char *name)
{
	for (char *const *word = argv; *word; word++) {
		const char *base = path_name(*word);

		if (text_starts(base, name) && strchr("-@.", base[strlen(name)]))
			return word + 1;
	}
	return argv + 1;
}

/* No agent starts without a temporary folder, and a read-only sandbox has none. */
static void add_temporary_folder(struct agent *agent, const struct preset *preset)
{
	char *folder = path_resolve(agent->preset.writable.items[0], "approvd-tmp");
	json_t *name;
	size_t i;

	strlist_take(&agent->env, mem_printf("TMPDIR=%s", folder));
	json_array_foreach (json_object_get(preset->json, "tmpdir_variables"), i, name)
		strlist_take(&agent->env, mem_printf("%s=%s", json_string_value(name), folder));
	strlist_take(&agent->folders, folder);
}

/* Release the setup with setup_release(). */
static void setup_init(struct agent_setup *setup, struct agent *agent, const char *name,
		       const char *cwd, const struct agent_options *options)
{
	*setup = (struct agent_setup){ .agent = agent,
				       .timeout_s = options->timeout_s,
				       .web_search = options->web_search,
				       .file_folder = options->file_folder };
	preset_init(&setup->preset, name, cwd);
	strlist_take(&setup->hook, program_own(NULL));
	strlist_add_all(&setup->hook, (char *[]){ "hook", (char *)name, "--injected", NULL });
}

static void setup_release(struct agent_setup *setup)
{
	preset_release(&setup->preset);
	strlist_release(&setup->hook);
}

/*
 * For an agent that the command will start, the adapter runs only for what the plan must hold. The
 * command's arguments may be passed on, so they are read too, for hosts and a prompt; but they may
 * as well be its own, so a fault in them is left to the launch.
 */
static int prepare_later_launch(struct agent_setup *setup, const struct adapter *adapter,
				char *const *argv, struct error *err)
{
	struct agent *agent = setup->agent;
	const struct agent before = *agent;

	agent->argv = agent->env = STRLIST_INIT;
	strlist_add(&agent->argv, agent->name);
	setup->args = (char *[]){ NULL };
	int rc = adapter->start(setup, err);
	if (rc == 0 && agent->wrapped) {
		const struct strlist notes = agent->notes;

		agent->notes = STRLIST_INIT;
		strlist_release(&agent->argv);
		strlist_add(&agent->argv, agent->name);
		setup->args = guess_arguments(argv, agent->name);
		adapter->start(setup, ERROR_IGNORED);
		strlist_release(&agent->notes);
		agent->notes = notes;
	}
	setup->args = NULL;
	strlist_release(&agent->argv);
	strlist_release(&agent->env);
	agent->argv = before.argv;
	agent->env = before.env;
	agent->unattended = before.unattended;
	return rc;
}

static int start_program(struct agent_setup *setup, const struct adapter *adapter,
			 const char *program, struct error *err)
{
	if (agent_version_read(&setup->version, &setup->preset, program) &&
	    agent_version_check(&setup->version, &setup->preset, adapter->format.name, err) < 0)
		return -1;
	return adapter->start(setup, err);
}

static int start_with_hook(struct agent_setup *setup, const struct adapter *adapter,
			   char *const *argv, struct error *err)
{
	struct agent *agent = setup->agent;

	strlist_add(&agent->preset.readable, setup->hook.items[0]);
	strlist_add(&agent->preset.controls, setup->hook.items[0]);
	if (preset_check_bans(&setup->preset, "managed", err) < 0)
		return -1;
	if (!text_is(agent->name, agent->own_name))
		return prepare_later_launch(setup, adapter, argv, err);
	strlist_release(&agent->argv);
	strlist_add(&agent->argv, argv[0]);
	setup->args = argv + 1;
	agent->unattended = false;
	return start_program(setup, adapter, argv[0], err);
}

static int apply_preset(struct agent *agent, const char *name, const struct agent_request *request,
			struct error *err)
{
	const struct adapter *adapter = adapter_find(name);
	const char *first = agent->name;
	struct agent_setup setup;
	int rc = 0;

	strlist_take(&agent->notes, mem_printf("using the %s preset", name));
	setup_init(&setup, agent, name, request->cwd, &agent->options);
	preset_apply(&setup.preset, agent);
	if (request->config->mode == SANDBOX_READ_ONLY && agent->preset.writable.count)
		add_temporary_folder(agent, &setup.preset);
	if (adapter) {
		agent->name = adapter->format.name;
		rc = start_with_hook(&setup, adapter, request->argv, err);
	}
	preset_add_project_hooks(&setup.preset, agent);
	if (rc == 0)
		rc = other_hooks_apply(&setup.preset, agent, request, err);
	if (first)
		agent->name = first;
	setup_release(&setup);
	return rc;
}

/* The command's own agent comes first. */
static int choose_presets(struct agent *agent, const struct agent_request *request,
			  struct error *err)
{
	const struct strlist *names = &request->names;
	const struct preset_file *own = strlist_has(names, "generic") || strlist_has(names, "other")
						? NULL
						: identify_command(request);

	if (own)
		strlist_add(&agent->names, own->name);
	for (size_t i = 0; i < names->count; i++) {
		if (preset_find(names->items[i]))
			strlist_add_once(&agent->names, names->items[i]);
		else if (!text_list_has("other generic", names->items[i]))
			return error_set(err,
					 "--agent must be " PRESET_NAMES
					 ", other or generic, not \"%s\"",
					 names->items[i]);
	}
	agent->own_name = own ? own->name : strlist_has(names, "other") ? "other" : NULL;
	/* With no hook, nothing tells an agent from its wrapper. */
	if (!agent->own_name && agent->names.count && !adapter_find(agent->names.items[0]))
		agent->own_name = agent->names.items[0];
	agent->wrapped = agent->names.count && !agent->own_name;
	agent->preset.name = agent->names.count ? agent->names.items[0] : NULL;
	agent->preset.detected = own && !names->count;
	return 0;
}

/* No hook sees a search that the vendor runs, so a rule that would ask about it turns it off. */
static enum web_search choose_web_search(const struct config *config)
{
	struct tool_rule rule;

	if (tool_rules_find(config->tool_rules, "web_search", &rule) &&
	    rule.decision != DECISION_ALLOW)
		return WEB_SEARCH_DISABLED;
	return config->web_search;
}

int agent_new(struct agent **result, const struct agent_request *request, struct error *err)
{
	const struct config_review *review = &request->config->review;
	struct agent *agent = mem_alloc(sizeof(*agent));
	int rc = choose_presets(agent, request, err);

	agent->options = (struct agent_options){
		.timeout_s = (review->timeout_ms + review->person_timeout_ms) / 1000 + HOOK_SLACK_S,
		.web_search = choose_web_search(request->config),
		.file_folder = path_state("agents"),
	};
	agent->unattended = true;
	strlist_add_all(&agent->argv, request->argv);
	if (rc == 0 && !adapter_find(agent->preset.name) && (request->kontext || request->numbat))
		rc = error_set(err, "--%s needs an agent's hooks; name the agent with --agent",
			       request->kontext ? "kontext" : "numbat");
	for (size_t i = 0; rc == 0 && i < agent->names.count; i++)
		rc = apply_preset(agent, agent->names.items[i], request, err);
	agent->has_hook = agent->wrapped || adapter_find(agent->own_name);
	if (!agent->has_hook) {
		agent->name = agent->own_name;
		/* Only its input tells whether an agent with no hook will wait for its user. */
		agent->unattended = !agent->name || !isatty(STDIN_FILENO);
	}
	if (rc < 0)
		agent_free(agent);
	else
		*result = agent;
	return rc;
}

int agent_new_inside(struct agent **result, const struct agent_exec *exec,
		     const struct agent_options *options, struct error *err)
{
	const struct adapter *adapter = adapter_find(exec->name);
	char *cwd = getcwd(NULL, 0);
	struct agent_setup setup;
	struct agent *agent;

	if (!cwd)
		return error_errno(err, "cannot find the current folder");
	agent = mem_alloc(sizeof(*agent));
	agent->name = exec->name;
	setup_init(&setup, agent, exec->name, cwd, options);
	setup.inside = true;
	setup.args = exec->argv + exec->first_argument;
	/* The adapter may read the program's file, which argv[0] need not lead to. */
	strlist_add(&agent->argv, exec->program);
	for (size_t i = 1; i < exec->first_argument; i++)
		strlist_add(&agent->argv, exec->argv[i]);
	int rc = start_program(&setup, adapter, exec->program, err);
	free(agent->argv.items[0]);
	agent->argv.items[0] = mem_strdup(exec->argv[0]);
	setup_release(&setup);
	free(cwd);
	if (rc < 0)
		agent_free(agent);
	else
		*result = agent;
	return rc;
}

void agent_free(struct agent *agent)
{
	if (!agent)
		return;
	strlist_release(&agent->preset.writable);
	strlist_release(&agent->preset.layered);
	strlist_release(&agent->preset.readable);
	strlist_release(&agent->preset.controls);
	strlist_release(&agent->preset.closed);
	strlist_release(&agent->preset.logins);
	strlist_release(&agent->preset.own_files);
	strlist_release(&agent->preset.worktrees);
	strlist_release(&agent->preset.env);
	strlist_release(&agent->preset.sockets);
	strlist_release(&agent->names);
	free(agent->options.file_folder);
	strlist_release(&agent->argv);
	strlist_release(&agent->env);
	strlist_release(&agent->hosts);
	strlist_release(&agent->hook_lines);
	strlist_release(&agent->own_shells);
	json_decref(agent->hooks);
	json_decref(agent->keys);
	strlist_release(&agent->key_endings);
	strlist_release(&agent->model_urls);
	strlist_release(&agent->notes);
	strlist_release(&agent->folders);
	strlist_release(&agent->links);
	strlist_release(&agent->link_targets);
	file_edits_release(&agent->files);
	free(agent->prompt);
	free(agent);
}

/* Another run may be using the link, or making the same one. */
static int make_link(const char *path, const char *target, struct error *err)
{
	char *found = path_read_link(path);
	bool is_right = text_is(found, target);

	free(found);
	if (is_right)
		return 0;
	unlink(path);
	return symlink(target, path) < 0 && errno != EEXIST
		       ? error_errno(err, "cannot make %s", path)
		       : 0;
}

int agent_prepare(struct agent *agent, struct error *err)
{
	for (size_t i = 0; i < agent->folders.count; i++)
		if (path_make_folders(agent->folders.items[i], err) < 0)
			return -1;
	for (size_t i = 0; i < agent->links.count; i++)
		if (make_link(agent->links.items[i], agent->link_targets.items[i], err) < 0)
			return -1;
	return file_edits_apply(&agent->files, err);
}
