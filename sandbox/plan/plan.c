#include "policy/known/programs.h"
#include "sandbox/plan/dotfiles.h"
#include "sandbox/plan/entries.h"
#include "sandbox/plan/found_controls.h"

static const enum plan_access rule_access[] = {
	[PATH_DENY] = PLAN_CLOSED,
	[PATH_READ] = PLAN_READ,
	[PATH_WRITE] = PLAN_WRITE,
};

static int check_rule(const struct plan *plan, const struct path_rule *rule,
		      const struct real_path *real, const char *home, struct error *err)
{
	const char *link = entries_find_planted_link(real, &plan->workspace);

	if (link)
		return error_set(
			err,
			"%s is a link in the workspace, where a command could have put it; "
			"if you mean %s, name that",
			link, real->path);
	if (rule->access == PATH_WRITE && !rule->named && path_within(home, real->path) &&
	    strcmp(real->path, plan->cwd) == 0 && plan_access(plan, real->path) != PLAN_WRITE)
		return error_set(err,
				 "the workspace %s is your home folder or above it; run in a "
				 "project's folder, or name it with --read-write",
				 real->path);
	return 0;
}

static int add_rule(struct plan *plan, const struct path_rule *rule, const char *home,
		    struct error *err)
{
	enum plan_access access = rule_access[rule->access];
	struct real_path real;
	int rc = 0;

	real_path_init(&real, NULL, rule->path);
	const struct plan_entry *same = entries_find(plan, real.path);
	if (plan->confined)
		rc = check_rule(plan, rule, &real, home, err);
	/* Two names for one place: the stricter holds, unless the user named the other. */
	if (!same || same->origin == ORIGIN_SYSTEM || rule->named ||
	    (same->origin != ORIGIN_FLAG && access < same->access))
		entries_put(plan, real.path, real.type, access,
			    rule->named ? ORIGIN_FLAG : ORIGIN_PROFILE);
	entries_show_links(plan, &real);
	real_path_release(&real);
	return rc;
}

/* What the mode, the profile and the flags say. Sets plan.workspace. */
static int add_rules(struct plan *plan, const struct config_paths *paths, const char *home,
		     struct error *err)
{
	for (size_t i = 0; i < paths->workspace.count; i++) {
		char *root = real_path_of(NULL, paths->workspace.items[i]);

		strlist_add_once(&plan->workspace, root);
		free(root);
	}
	for (size_t i = 0; i < paths->count; i++)
		if (paths->rules[i].access != PATH_DENY &&
		    add_rule(plan, &paths->rules[i], home, err) < 0)
			return -1;
	for (size_t i = 0; i < paths->count; i++)
		if (paths->rules[i].access == PATH_DENY && !paths->rules[i].glob)
			entries_restrict(plan, NULL, paths->rules[i].path, PLAN_CLOSED,
					 ORIGIN_PROFILE);
	return 0;
}

/* A program in a layer would be on the next run's PATH, and an edit to a project would vanish. */
static void keep_out_of_layer(struct plan *plan, const char *cache, const char *name)
{
	struct real_path part;

	real_path_init(&part, cache, name);
	if (part.type == S_IFDIR && plan_entry_for(plan, part.path)->origin == ORIGIN_CACHE)
		entries_put(plan, part.path, S_IFDIR, PLAN_READ, ORIGIN_PROFILE);
	real_path_release(&part);
}

/*
 * Adds an ORIGIN_CACHE entry for each package or build cache that would be read-only. Inside, it
 * reads as the host's copy and writes to a layer of the workspace's, so a build needs no review and
 * cannot poison the host's cache.
 */
static void add_caches(struct plan *plan, const char *home)
{
	for (size_t i = 0; tool_caches[i].path; i++) {
		const char *moved =
			tool_caches[i].variable ? getenv(tool_caches[i].variable) : NULL;
		struct real_path real;

		real_path_init(&real, home, moved && moved[0] == '/' ? moved : tool_caches[i].path);
		strlist_add(&plan->cache_paths, real.path);
		if (real.type == S_IFDIR && plan_entry_for(plan, real.path)->access == PLAN_READ &&
		    !entries_find(plan, real.path) && !path_within(home, real.path)) {
			entries_put(plan, real.path, S_IFDIR, PLAN_WRITE, ORIGIN_CACHE);
			keep_out_of_layer(plan, real.path, "bin");
			keep_out_of_layer(plan, real.path, "src");
		}
		real_path_release(&real);
	}
}

static int set_cwd(struct plan *plan, const char *cwd, struct error *err)
{
	plan->cwd = realpath(cwd ? cwd : ".", NULL);
	if (!plan->cwd)
		return error_errno(err, "cannot work in %s", cwd ? cwd : "the current folder");
	return 0;
}

bool plan_ports_has(const struct plan_ports *ports, int number)
{
	for (size_t i = 0; i < ports->count; i++)
		if (ports->numbers[i] == number)
			return true;
	return false;
}

int plan_ports_add(struct plan_ports *ports, int number, struct error *err)
{
	if (plan_ports_has(ports, number))
		return 0;
	if (ports->count == PLAN_MAX_PORTS)
		return error_set(err, "more than %d ports are allowed or published",
				 PLAN_MAX_PORTS);
	ports->numbers[ports->count++] = (uint16_t)number;
	return 0;
}

static int set_network(struct plan *plan, const struct config_network *network,
		       const struct plan_preset *preset, struct error *err)
{
	plan->network = plan->confined && network->mode != NETWORK_OPEN ? PLAN_NETWORK_PROXY
									: PLAN_NETWORK_HOST;
	plan->blocks_hosts = network->mode == NETWORK_BLOCKED;
	if (plan->network == PLAN_NETWORK_HOST)
		return 0;
	for (size_t i = 0; i < network->allow_port_count; i++)
		if (plan_ports_add(&plan->allow_ports, network->allow_ports[i], err) < 0)
			return -1;
	for (size_t i = 0; i < preset->ports.count; i++)
		if (plan_ports_add(&plan->allow_ports, preset->ports.numbers[i], err) < 0)
			return -1;
	for (size_t i = 0; i < network->publish_count; i++)
		if (plan_ports_add(&plan->publish_ports, network->publish[i], err) < 0)
			return -1;
	return 0;
}

static void set_variables(struct plan *plan, const struct config *config,
			  const struct plan_preset *preset)
{
	const char *credential;
	json_t *table;

	plan->withholds_secrets = plan->confined || config->mode != SANDBOX_FULL_ACCESS;
	strlist_add_all(&plan->kept_variables, config->pass_env.items);
	strlist_add_all(&plan->kept_variables, preset->env.items);
	json_object_foreach (json_object_get(config->json, "credentials"), credential, table)
		if (jsonx_get_text(table, "env"))
			strlist_add(&plan->dropped_variables, jsonx_get_text(table, "env"));
	for (size_t i = 0; i < config->provider_count; i++) {
		const char *header;
		json_t *name;

		if (config->providers[i].env_key)
			strlist_add(&plan->dropped_variables, config->providers[i].env_key);
		json_object_foreach ((json_t *)config->providers[i].env_http_headers, header, name)
			strlist_add(&plan->dropped_variables, json_string_value(name));
	}
}

/* A container cannot be told what to keep out, so such a policy would only seem to hold. */
static int check_external(const struct plan *plan, const struct config *config,
			  const struct config_paths *paths, struct error *err)
{
	bool restricts =
		config->network.mode == NETWORK_BLOCKED || config->mode == SANDBOX_READ_ONLY;

	for (size_t i = 0; i < paths->count; i++)
		restricts |= paths->rules[i].access == PATH_DENY;
	if (plan->external && restricts)
		return error_set(err,
				 "the external backend cannot enforce --block-net, read-only or "
				 "a profile's deny entries; leave those to the container");
	return 0;
}

static int check_entries(const struct plan *plan, struct error *err)
{
	if (plan->entry_count > PLAN_MAX_ENTRIES)
		return error_set(err,
				 "the policy covers more than %d separate paths; deny whole "
				 "folders in place of the files in them",
				 PLAN_MAX_ENTRIES);
	if (plan->confined && plan_access(plan, plan->cwd) == PLAN_CLOSED)
		return error_set(err, "the working folder %s is closed to the sandbox", plan->cwd);
	return 0;
}

/* Credentials and matches of a pattern are only kept from being read. Folders come first. */
static void mark_guarded(struct plan *plan)
{
	for (size_t i = 0; i < plan->entry_count; i++) {
		struct plan_entry *entry = &plan->entries[i];
		const struct plan_entry *around = entries_around(plan, entry->path);

		entry->guarded =
			entry->access < PLAN_WRITE && entry->origin != ORIGIN_CREDENTIAL &&
			entry->origin != ORIGIN_GLOB && !path_within(entry->path, "/dev") &&
			(around->guarded || (around->access == PLAN_WRITE && around->type &&
					     around->origin != ORIGIN_CACHE));
	}
}

static bool has_writable_folder(const struct plan *plan)
{
	for (size_t i = 0; i < plan->entry_count; i++)
		if (plan->entries[i].access == PLAN_WRITE &&
		    plan->entries[i].origin != ORIGIN_SYSTEM)
			return true;
	return false;
}

/* Only the exec trap tells the agent from its commands. */
static void protect_own_files(struct plan *plan, const struct strlist *files)
{
	for (size_t i = 0; i < files->count && plan->confined && plan->trap_execs; i++) {
		struct real_path real;

		real_path_init(&real, NULL, files->items[i]);
		if (real.type == S_IFREG && plan_access(plan, real.path) == PLAN_WRITE &&
		    plan_entry_for(plan, real.path)->origin == ORIGIN_AGENT) {
			entries_put(plan, real.path, S_IFREG, PLAN_PROTECTED, ORIGIN_AGENT)
				->own_file = true;
			plan->trap_writes = true;
		}
		real_path_release(&real);
	}
}

static int set_files(struct plan *plan, const struct plan_request *request,
		     const struct plan_preset *preset, struct error *err)
{
	const struct config *config = request->config;
	char *named_home = path_home(), *home = real_path_of(NULL, named_home);
	struct config_paths paths;
	int rc = -1;

	config_paths_init(&paths, config, plan->cwd);
	entries_put(plan, "/", S_IFDIR, PLAN_CLOSED, ORIGIN_SYSTEM);
	if (check_external(plan, config, &paths, err) < 0 || add_rules(plan, &paths, home, err) < 0)
		goto out;
	entries_put(plan, "/dev", S_IFDIR, PLAN_WRITE, ORIGIN_SYSTEM);
	entries_put(plan, "/proc", S_IFDIR, PLAN_WRITE, ORIGIN_SYSTEM);
	if (plan->confined && config->mode != SANDBOX_READ_ONLY)
		add_caches(plan, home);
	if (plan->withholds_secrets) {
		closed_paths_add_credentials(plan, home, &request->protections->credentials);
		opened_paths_add_preset(plan, preset);
		opened_paths_add_sockets(plan, &config->network.unix_sockets);
		control_files_protect(plan, &paths, request->protections, preset);
		protect_own_files(plan, &preset->own_files);
		worktrees_add(plan, &preset->worktrees);
	}
	if (closed_paths_add_globs(plan, &paths, err) < 0)
		goto out;
	closed_paths_add_own(plan, config, preset);
	entries_sort(plan);
	mark_guarded(plan);
	plan->trap_controls = request->trap_controls && plan->confined && has_writable_folder(plan);
	if (plan->trap_controls)
		plan->found = found_controls_new();
	rc = check_entries(plan, err);
out:
	config_paths_release(&paths);
	free(named_home);
	free(home);
	return rc;
}

bool plan_confines(const struct config *config)
{
	return config->backend != BACKEND_EXTERNAL &&
	       (config->mode != SANDBOX_FULL_ACCESS || config->network.mode != NETWORK_OPEN);
}

int plan_new(struct plan **result, const struct plan_request *request, struct error *err)
{
	static const struct plan_preset generic = { 0 };
	const struct plan_preset *preset = request->preset ? request->preset : &generic;
	const struct config *config = request->config;
	struct plan *plan = mem_alloc(sizeof(*plan));

	plan->external = config->backend == BACKEND_EXTERNAL;
	plan->confined = plan_confines(config);
	if (request->dotfiles && (plan->dotfiles = *request->dotfiles)) {
		plan->dotfiles->index.arg = plan;
		*request->dotfiles = NULL;
	}
	if (config->backend != BACKEND_AUTO)
		plan->backend = config_backend_names[config->backend];
	plan->agent = mem_strdup(preset->name ? preset->name : "generic");
	plan->agent_detected = preset->detected;
	plan->inherit_pids = config->inherit_pid_namespace || !plan->confined;
	plan->wraps_agent = request->wraps_agent;
	plan->trap_execs = request->trap_execs && (plan->confined || request->needs_execs);
	plan->trap_changes = request->trap_changes;
	plan->trap_execs |= plan->trap_changes;
	plan->trap_writes = request->trap_writes && plan->confined;
	plan->trap_reads = request->trap_reads && plan->confined;
	set_variables(plan, config, preset);
	if (set_cwd(plan, request->cwd, err) < 0 ||
	    set_network(plan, &config->network, preset, err) < 0 ||
	    set_files(plan, request, preset, err) < 0) {
		plan_free(plan);
		return -1;
	}
	*result = plan;
	return 0;
}

static bool stays_when_escalated(const struct plan_entry *entry)
{
	return entry->origin == ORIGIN_APPROVD || entry->origin == ORIGIN_GLOB ||
	       (entry->origin == ORIGIN_PROFILE && entry->access < PLAN_READ);
}

/* Folders come first, so that a path that is allowed within a denied one stays allowed. */
static void copy_restrictions(struct plan *plan, const struct plan *parent)
{
	entries_put(plan, "/", S_IFDIR, PLAN_WRITE, ORIGIN_SYSTEM);
	entries_put(plan, "/proc", S_IFDIR, PLAN_WRITE, ORIGIN_SYSTEM);
	for (size_t i = 0; i < parent->entry_count; i++) {
		const struct plan_entry *entry = &parent->entries[i];
		const struct plan_entry *around = entries_around(plan, entry->path);
		struct stat now;

		if (stays_when_escalated(entry) ||
		    (around->access == PLAN_CLOSED && around->origin != ORIGIN_APPROVD))
			entries_put(plan, entry->path,
				    lstat(entry->path, &now) == 0 ? now.st_mode & S_IFMT : 0,
				    entry->access, entry->origin);
	}
}

struct plan *plan_derive(const struct plan *parent)
{
	struct plan *plan = mem_alloc(sizeof(*plan));

	plan->confined = parent->confined;
	plan->backend = parent->backend;
	plan->parent = parent;
	plan->agent = mem_strdup(parent->agent);
	plan->inherit_pids = parent->inherit_pids;
	strlist_add_all(&plan->workspace, parent->workspace.items);
	return plan;
}

int plan_finish_derived(struct plan **result, struct plan *plan, const char *cwd, struct error *err)
{
	const struct plan *parent = plan->parent;
	struct config_paths patterns = { .rules = parent->globs,
					 .count = parent->glob_count,
					 .glob_max_depth = parent->glob_max_depth };

	if (set_cwd(plan, cwd, err) < 0 || closed_paths_add_globs(plan, &patterns, err) < 0 ||
	    check_entries(plan, err) < 0) {
		plan_free(plan);
		return -1;
	}
	entries_sort(plan);
	mark_guarded(plan);
	*result = plan;
	return 0;
}

int plan_new_escalated(struct plan **result, const struct plan *parent, const char *cwd,
		       struct error *err)
{
	struct plan *plan = plan_derive(parent);

	plan->escalated = true;
	plan->network = PLAN_NETWORK_HOST;
	copy_restrictions(plan, parent);
	return plan_finish_derived(result, plan, cwd, err);
}

void plan_free(struct plan *plan)
{
	if (!plan)
		return;
	for (size_t i = 0; i < plan->glob_count; i++) {
		free(plan->globs[i].path);
		free(plan->globs[i].glob);
	}
	free(plan->globs);
	for (size_t i = 0; i < plan->entry_count; i++) {
		free(plan->entries[i].path);
		free(plan->entries[i].source);
	}
	free(plan->entries);
	map_release(&plan->entry_index, NULL);
	found_controls_free(plan->found);
	dotfiles_free(plan->dotfiles);
	strlist_release(&plan->workspace);
	strlist_release(&plan->worktrees);
	strlist_release(&plan->logins);
	strlist_release(&plan->cache_paths);
	strlist_release(&plan->unix_sockets);
	strlist_release(&plan->kept_variables);
	strlist_release(&plan->dropped_variables);
	strlist_release(&plan->set_variables);
	strlist_release(&plan->decoy_variables);
	free(plan->agent);
	free(plan->cwd);
	free(plan->backend_program);
	free(plan->own_cache);
	free(plan);
}
