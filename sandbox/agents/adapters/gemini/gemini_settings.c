/*
 * No flag gives Gemini CLI settings, and it reads system settings only from a file that root owns.
 * So a run has a GEMINI_CLI_HOME of its own: a copy of the settings, and links to all the rest.
 */
#include "sandbox/agents/adapters/gemini/gemini.h"

#include <dirent.h>
#include <fnmatch.h>

/* In the user's own folder. The preset keeps it read-only, so nothing inside can plant a link. */
#define HOMES "approvd"

/* Lists add up, so that no layer drops another's hooks or excluded tools. */
static void merge(json_t *settings, json_t *layer)
{
	const char *key;
	json_t *value;

	json_object_foreach (layer, key, value) {
		json_t *old = json_object_get(settings, key);

		if (json_is_object(old) && json_is_object(value))
			merge(old, value);
		else if (text_list_has("allowed core args", key) ||
			 json_array_extend(old, value) < 0)
			json_object_set(settings, key, value);
	}
}

static void expand_home(json_t *paths)
{
	json_t *item;
	size_t i;

	json_array_foreach (paths, i, item) {
		if (!json_is_string(item) || !text_starts(json_string_value(item), "~/"))
			continue;
		char *path = path_expand(NULL, json_string_value(item));

		json_array_set_new(paths, i, jsonx_text(path));
		free(path);
	}
}

/* In a user namespace root's files seem to be nobody's, and Gemini CLI would pass over them. */
json_t *gemini_settings_load(const struct preset *preset, struct error *err)
{
	struct strlist files = STRLIST_INIT;
	json_t *settings = json_object();

	preset_add_paths(preset, "default_settings", &files);
	strlist_take(&files, path_resolve(preset->folder, "settings.json"));
	preset_add_paths(preset, "managed", &files);
	for (size_t i = 0; i < files.count && settings; i++) {
		json_t *layer = access(files.items[i], F_OK) < 0
					? json_object()
					: settings_read(files.items[i], err);

		merge(settings, layer);
		if (!layer) {
			json_decref(settings);
			settings = NULL;
		}
		json_decref(layer);
	}
	expand_home(json_object_get(settings, "policyPaths"));
	expand_home(json_object_get(settings, "adminPolicyPaths"));
	expand_home(jsonx_get_in(settings, "context", "includeDirectories"));
	strlist_release(&files);
	return settings;
}

/* A "$" starts a variable, which a project's .env can set. */
static bool may_name_hook(const json_t *names)
{
	struct buf text = BUF_INIT;

	if (names)
		jsonx_dump(&text, names);
	bool may = strstr(buf_text(&text), "approvd") || strchr(buf_text(&text), '$');
	buf_release(&text);
	return may;
}

int gemini_settings_check(const json_t *settings, const char *path, struct error *err)
{
	const json_t *hooks = json_object_get(settings, "hooks");
	const json_t *config = json_object_get(settings, "hooksConfig");
	const json_t *enabled = json_object_get(config, "enabled");
	const char *key = NULL;

	/* A value of another type replaces all that the layers below it have there. */
	if (hooks && !json_is_object(hooks))
		key = "hooks";
	else if (config && !json_is_object(config))
		key = "hooksConfig";
	else if (enabled && !json_is_true(enabled))
		key = "hooksConfig.enabled";
	else if (may_name_hook(json_object_get(config, "disabled")))
		key = "hooksConfig.disabled";
	return key ? error_set(err, "%s in %s would switch off approvd's hook; take it out", key,
			       path)
		   : 0;
}

static void add_link(struct agent_setup *setup, const char *folder, const char *name)
{
	char *link = path_resolve(folder, name), *target = path_resolve(setup->preset.folder, name);

	if (!text_list_has(". .. settings.json " HOMES, name) && !text_ends(name, ".lock")) {
		adapter_add_link(setup, link, target);
		if (strlist_has(&setup->agent->preset.controls, target))
			strlist_add(&setup->agent->preset.controls, link);
	}
	free(link);
	free(target);
}

/* Also to what is still missing, or the sandbox could make a file of that name in the link's place.
 */
static void add_links(struct agent_setup *setup, const char *folder)
{
	struct strlist known = STRLIST_INIT;
	DIR *own = opendir(setup->preset.folder);

	for (const struct dirent *entry; own && (entry = readdir(own));)
		add_link(setup, folder, entry->d_name);
	if (own)
		closedir(own);
	preset_add_paths(&setup->preset, "controls", &known);
	preset_add_paths(&setup->preset, "credentials", &known);
	strlist_add_all(&known, (char *[]){ "tmp", "history", NULL });
	for (size_t i = 0; i < known.count; i++)
		if (known.items[i][0] != '/' || path_within(known.items[i], setup->preset.folder))
			add_link(setup, folder, path_name(known.items[i]));
	strlist_release(&known);
}

/* Takes text. */
static int plan_home(struct agent_setup *setup, const char *home, char *text, struct error *err)
{
	struct agent *agent = setup->agent;
	char *folder = path_resolve(home, ".gemini"), *path = path_resolve(folder, "settings.json");
	char *skills = path_resolve(home, ".agents");
	char *own_skills = path_resolve(setup->preset.folder, "../.agents");
	struct file_edit *edit = file_edits_open(&agent->files, path, err);
	int rc = edit ? 0 : -1;

	if (edit && setup->inside && !text_is(edit->before, text))
		rc = error_set(err,
			       "gemini's settings or GEMINI_CLI_HOME have changed since the run "
			       "began, so it would run without approvd's hook");
	if (edit)
		file_edit_set(edit, text);
	else
		free(text);
	add_links(setup, folder);
	adapter_add_link(setup, skills, own_skills);
	strlist_add(&agent->folders, folder);
	strlist_take(&agent->preset.writable, folder);
	strlist_take(&agent->preset.controls, path);
	free(own_skills);
	free(skills);
	return rc;
}

int gemini_settings_add_home(struct agent_setup *setup, const json_t *settings, struct error *err)
{
	struct buf text = BUF_INIT;
	char hex[HASH_HEX_SIZE];

	/* One Gemini CLI has started another, which shares its home. */
	if (setup->inside && fnmatch("*/.gemini/" HOMES "/*/.gemini", setup->preset.folder, 0) == 0)
		return 0;
	jsonx_dump(&text, settings);
	hash_bytes(text.data, text.len, hex);
	char *home = mem_printf("%s/" HOMES "/%.16s", setup->preset.folder, hex);
	int rc = plan_home(setup, home, buf_take(&text), err);
	strlist_take(&setup->agent->env, mem_printf("GEMINI_CLI_HOME=%s", home));
	free(home);
	return rc;
}
