#include "sandbox/agents/preset.h"

#include "embedded/sandbox.h"
#include "policy/domain.h"

#include <glob.h>

const struct preset_file preset_files[] = { embedded_sandbox_agents_presets{ 0 } };

const struct preset_file *preset_find(const char *name)
{
	for (const struct preset_file *file = preset_files; file->name; file++)
		if (text_is(file->name, name))
			return file;
	return NULL;
}

/* Borrowed, and never changed. A launch reads each several times, and to parse one takes 30 µs. */
static json_t *parsed(const struct preset_file *file)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct map by_name;

	pthread_mutex_lock(&lock);
	json_t *json = map_get(&by_name, file->name);
	if (!json)
		map_put(&by_name, file->name, json = mem_checked(json_loads(file->json, 0, NULL)));
	pthread_mutex_unlock(&lock);
	return json;
}

void preset_add_programs(const struct preset_file *file, struct strlist *patterns)
{
	jsonx_add_texts(patterns, json_object_get(parsed(file), "programs"));
}

static char *expand_one(const struct preset *preset, char *choice)
{
	if (choice[0] == '~' || choice[0] == '/')
		return path_expand(NULL, choice);
	char *rest = choice, *start = strsep(&rest, "/");
	const char *base = start[0] == '@' ? preset->folder : preset->cwd;
	if (start[0] == '$')
		base = getenv(start + 1);
	return base && base[0] == '/' ? path_resolve(base, rest ? rest : ".") : NULL;
}

char *preset_expand_path(const struct preset *preset, const char *choices)
{
	char *copy = choices ? mem_strdup(choices) : NULL, *rest = copy, *path = NULL;

	while (rest && !path)
		path = expand_one(preset, strsep(&rest, "|"));
	free(copy);
	return path;
}

void preset_init(struct preset *preset, const char *name, const char *cwd)
{
	*preset = (struct preset){ .json = json_incref(parsed(preset_find(name))),
				   .cwd = cwd,
				   .handlers = json_array() };
	preset->folder = preset_expand_path(preset, jsonx_get_text(preset->json, "folder"));
}

void preset_release(struct preset *preset)
{
	json_decref(preset->json);
	json_decref(preset->handlers);
	free(preset->folder);
}

void preset_add_paths(const struct preset *preset, const char *key, struct strlist *paths)
{
	json_t *item;
	size_t i;

	json_array_foreach (json_object_get(preset->json, key), i, item) {
		char *path = preset_expand_path(preset, json_string_value(item));
		glob_t found;

		if (path && !strchr(json_string_value(item), '*')) {
			strlist_add_once(paths, path);
		} else if (path && glob(path, 0, NULL, &found) == 0) {
			strlist_add_all(paths, found.gl_pathv);
			globfree(&found);
		}
		free(path);
	}
}

static void add_worktrees(const struct preset *preset, struct plan_preset *needs)
{
	char *pattern = preset_expand_path(preset, jsonx_get_text(preset->json, "worktrees"));

	if (pattern)
		strlist_take(&needs->worktrees, pattern);
}

static const json_t *find_project_files(const struct preset *preset, bool is_own_run)
{
	const json_t *locked = json_object_get(preset->json, "locked_project_files");
	const char *first = json_string_value(json_array_get(locked, 0));
	char *path = is_own_run && first && preset->cwd ? path_resolve(preset->cwd, first) : NULL;
	bool exists = path && access(path, F_OK) == 0;

	free(path);
	return exists ? locked : json_object_get(preset->json, "project_files");
}

static void add_protections(struct plan_protections *all, const struct preset *preset,
			    bool is_own_run)
{
	preset_add_paths(preset, "credentials", &all->credentials);
	jsonx_add_texts(&all->control_names, find_project_files(preset, is_own_run));
}

int preset_make_plan(struct plan **result, const struct plan_request *request, struct error *err)
{
	struct plan_protections all = { 0 };
	struct plan_request whole = *request;

	for (const struct preset_file *file = preset_files; file->name; file++) {
		struct preset preset;

		preset_init(&preset, file->name, request->cwd);
		add_protections(&all, &preset,
				request->preset && text_is(request->preset->name, file->name));
		preset_release(&preset);
	}
	whole.protections = &all;
	int rc = plan_new(result, &whole, err);
	strlist_release(&all.credentials);
	strlist_release(&all.control_names);
	return rc;
}

/* Its settings can hold the tokens of MCP servers. */
static void add_logins(struct preset *preset, struct plan_preset *own)
{
	preset_add_paths(preset, "credentials", &own->logins);
	own->login_count = own->logins.count;
	preset_add_paths(preset, "settings", &own->logins);
	preset_add_paths(preset, "backups", &own->logins);
}

int preset_make_evidence_plan(struct plan **result, const struct config *config, const char *name,
			      const char *cwd, struct error *err)
{
	struct plan_preset own = { 0 };
	struct plan_request request = { .config = config, .preset = &own, .cwd = cwd };
	struct preset preset;
	int rc = 1;

	if (name) {
		preset_init(&preset, name, cwd);
		preset_add_paths(&preset, "controls", &own.controls);
		add_logins(&preset, &own);
		add_worktrees(&preset, &own);
		preset_release(&preset);
	}
	if (preset_make_plan(result, &request, err) < 0) {
		request.cwd = P_tmpdir;
		rc = preset_make_plan(result, &request, err);
	}
	strlist_release(&own.logins);
	strlist_release(&own.controls);
	strlist_release(&own.worktrees);
	return rc;
}

static bool lists(const struct preset *preset, const char *key, const char *name)
{
	return jsonx_has_text(json_object_get(preset->json, key), name);
}

void preset_merge_settings(const struct preset *preset, const char *key, json_t *settings)
{
	struct strlist files = STRLIST_INIT;

	preset_add_paths(preset, key, &files);
	for (size_t i = 0; i < files.count; i++) /* the agent reports a broken file itself */
		settings_merge(settings, settings_read(files.items[i], ERROR_IGNORED));
	strlist_release(&files);
}

int preset_check_bans(const struct preset *preset, const char *files_key, struct error *err)
{
	const char *feature = jsonx_get_text(preset->json, "hook_feature"), *key;
	struct strlist files = STRLIST_INIT;
	int rc = 0;

	preset_add_paths(preset, files_key, &files);
	for (size_t i = 0; i < files.count && rc == 0; i++) {
		json_t *settings = settings_read(files.items[i], err), *value;

		json_object_foreach (settings, key, value)
			if (rc == 0 && json_is_true(value) && lists(preset, "hook_bans", key))
				rc = error_set(err, "%s sets %s, so approvd's hook would never run",
					       files.items[i], key);
		if (rc == 0 && json_is_false(jsonx_get_in(settings, "features", feature)))
			rc = error_set(err,
				       "%s sets features.%s, so approvd's hook would never run",
				       files.items[i], feature);
		json_decref(settings);
	}
	strlist_release(&files);
	return rc;
}

/* A port on the loopback is open to every process inside, so only a model gets one. */
static void add_url(struct agent *agent, const char *url, bool is_model)
{
	struct host_port site;

	if (!host_port_of_website(&site, url))
		return;
	if (is_model)
		strlist_add_once(&agent->model_urls, url);
	if (!text_list_has("localhost 127.0.0.1 ::1", site.host))
		strlist_add_once(&agent->hosts, site.host);
	else if (is_model)
		plan_ports_add(&agent->preset.ports, site.port, ERROR_IGNORED);
}

static void add_named_variables(struct agent *agent, const char *text, const char *mark)
{
	while (mark && (text = strstr(text, mark))) {
		text += strlen(mark);
		strlist_take(&agent->preset.env, mem_strndup(text, strcspn(text, "}")));
	}
}

/* hosts may be NULL. With no proxy, the variable keeps its real value. */
static void add_key(struct agent *agent, const char *variable, json_t *hosts)
{
	if (!agent->keys)
		agent->keys = json_object();
	if (!json_object_get(agent->keys, variable))
		json_object_set_new(agent->keys, variable, json_array());
	json_array_extend(json_object_get(agent->keys, variable), hosts);
	strlist_add_once(&agent->preset.env, variable);
}

static void add_named_key(const struct preset *preset, struct agent *agent, const char *text)
{
	const char *mark = jsonx_get_text(preset->json, "variable_mark");

	if (!text || (mark && !(text = strstr(text, mark))))
		return;
	text += mark ? strlen(mark) : 0;
	char *variable = mem_strndup(text, strcspn(text, "}"));
	if (getenv(variable))
		add_key(agent, variable, NULL);
	free(variable);
}

/* Of a provider with no URL only the agent knows the host, so its key cannot be swapped. */
static void add_provider_keys(const struct preset *preset, struct agent *agent, json_t *provider)
{
	const char *name, *header;
	json_t *member, *inner;
	bool has_url = false;

	json_object_foreach (provider, name, member)
		has_url |=
			lists(preset, "model_urls", name) &&
			host_port_of_website(&(struct host_port){ 0 }, json_string_value(member));
	json_object_foreach (provider, name, member) {
		if (!has_url || !lists(preset, "key_settings", name))
			continue;
		add_named_key(preset, agent, json_string_value(member));
		json_object_foreach (member, header, inner)
			add_named_key(preset, agent, json_string_value(inner));
	}
}

/* Settings for other projects do not apply to this one. */
static bool is_elsewhere(const struct preset *preset, const char *parent, const char *key)
{
	return text_is(parent, "projects") && !(key[0] == '/' && path_within(preset->cwd, key));
}

static void scan(struct preset *preset, struct agent *agent, json_t *value, const char *key,
		 const char *parent)
{
	const char *text = json_string_value(value), *name;
	json_t *member;
	size_t i;

	if (text) {
		if (lists(preset, "model_urls", key) || text_is(key, "url"))
			add_url(agent, text, !text_is(key, "url"));
		if (lists(preset, "env_keys", key) || lists(preset, "env_keys", parent))
			strlist_add_once(&agent->preset.env, text);
		if (lists(preset, "key_endings", parent))
			strlist_add(&agent->key_endings, text);
		add_named_variables(agent, text, jsonx_get_text(preset->json, "variable_mark"));
	}
	add_provider_keys(preset, agent, value);
	if (jsonx_get_text(value, "command"))
		json_array_append(preset->handlers, value);
	json_object_foreach (value, name, member)
		if (!is_elsewhere(preset, key, name))
			scan(preset, agent, member, name, key);
	json_array_foreach (value, i, member)
		scan(preset, agent, member, key, parent);
}

void preset_apply_settings(struct preset *preset, struct agent *agent, json_t *settings)
{
	scan(preset, agent, settings, NULL, NULL);
	settings_hooks_add(agent, preset, settings, true);
}

void preset_add_project_hooks(const struct preset *preset, struct agent *agent)
{
	struct strlist files = STRLIST_INIT;

	preset_add_paths(preset, "project_settings", &files);
	for (size_t i = 0; i < files.count; i++) {
		json_t *settings = settings_read(files.items[i], ERROR_IGNORED);

		settings_hooks_add(agent, preset, settings, false);
		json_decref(settings);
	}
	strlist_release(&files);
}

static void apply_files(struct preset *preset, struct agent *agent)
{
	struct strlist files = STRLIST_INIT;

	preset_add_paths(preset, "settings", &files);
	for (size_t i = 0; i < files.count; i++) {
		/* The agent reports a broken file itself. Passing over one opens nothing. */
		json_t *settings = text_starts(path_name(files.items[i]), "package")
					   ? NULL
					   : settings_read(files.items[i], ERROR_IGNORED);

		if (settings) {
			strlist_add_once(&agent->preset.controls, files.items[i]);
			preset_apply_settings(preset, agent, settings);
		}
		json_decref(settings);
	}
	strlist_release(&files);
}

void preset_apply(struct preset *preset, struct agent *agent)
{
	const char *variable;
	json_t *name, *hosts;
	size_t i;

	preset_add_paths(preset, "writable", &agent->preset.writable);
	preset_add_paths(preset, "writable", &agent->folders);
	preset_add_paths(preset, "layered", &agent->preset.layered);
	preset_add_paths(preset, "layered", &agent->folders);
	preset_add_paths(preset, "needs", &agent->folders);
	preset_add_paths(preset, "controls", &agent->preset.controls);
	preset_add_paths(preset, "own_files", &agent->preset.own_files);
	add_logins(preset, &agent->preset);
	preset_add_paths(preset, "closed", &agent->preset.closed);
	add_worktrees(preset, &agent->preset);
	jsonx_add_texts(&agent->preset.env, json_object_get(preset->json, "env"));
	json_object_foreach (json_object_get(preset->json, "keys"), variable, hosts)
		add_key(agent, variable, hosts);
	jsonx_add_texts(&agent->hosts, json_object_get(preset->json, "hosts"));
	jsonx_add_texts(&agent->own_shells, json_object_get(preset->json, "own_shells"));
	json_array_foreach (json_object_get(preset->json, "model_urls"), i, name)
		add_url(agent, getenv(json_string_value(name)), true);
	apply_files(preset, agent);
}
