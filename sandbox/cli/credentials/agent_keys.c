#include "sandbox/cli/credentials/agent_keys.h"

#include "sandbox/agents/preset.h"
#include "sandbox/cli/credentials/formats.h"
#include "sandbox/cli/credentials/logins.h"
#include "sandbox/plan/dotfile.h"
#include "sandbox/plan/entries.h"

/* A shorter key is a local model's stand-in word, which may be elsewhere in the file too. */
enum { KEY_LEAST_BYTES = 16, KEY_ENDING_BYTES = 20 };

struct key_file {
	const struct agent *agent;
	const struct preset *preset;
	json_t *keys; /* value -> its vendor's hosts */
	json_t *urls;
	bool renews;
};

/* A cloud's host has a region in it, from a variable that env, which may be NULL, can set. */
static json_t *add_row(json_t *declared, const struct agent *agent, const json_t *vendor,
		       const json_t *env)
{
	json_t *hosts = jsonx_texts(agent->model_urls.items), *host;
	json_t *row = json_pack("{ss so}", "name", agent->preset.name, "hosts", hosts);
	struct logins scratch = { .settings_env = env };
	size_t i;

	json_array_foreach (vendor, i, host)
		json_array_append_new(
			hosts, json_sprintf("https://%s",
					    logins_expand(&scratch, json_string_value(host))));
	logins_release(&scratch);
	json_array_append_new(declared, row);
	return row;
}

void agent_keys_declare(json_t *declared, const struct agent *agent, const struct config *config)
{
	const json_t *env = json_object_get(config->agent_api, "env");
	const char *name;
	json_t *vendor;

	json_object_foreach (agent->keys, name, vendor)
		if (getenv(name))
			jsonx_set_text(add_row(declared, agent, vendor, env), "env", name);
}

void agent_keys_keep_ending(const struct agent *agent, const char *real, char *decoy)
{
	size_t len = strlen(real), start = len > KEY_ENDING_BYTES ? len - KEY_ENDING_BYTES : 0;

	if (strlist_has(&agent->key_endings, real + start))
		memcpy(decoy + start, real + start, len - start + 1);
}

static bool lists(const struct key_file *file, const char *key, const char *name)
{
	return jsonx_has_text(json_object_get(file->preset->json, key), name);
}

/* Not a variable's name, a reference or a command. */
static bool is_literal_key(const char *text)
{
	return strlen(text) >= KEY_LEAST_BYTES && !strpbrk(text, "${}! \t\"\\") && !getenv(text) &&
	       text[strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")];
}

/* A key is under its variable's name, or is a setting of a provider that is named as in one. */
static json_t *find_vendor(const struct key_file *file, const char *provider, const char *name)
{
	char *variable = lists(file, "key_values", name)
				 ? logins_spell_variable("", provider, "_API_KEY")
				 : mem_strdup(name);
	json_t *vendor = json_object_get(file->agent->keys, variable);

	free(variable);
	return vendor;
}

static void find_keys(struct key_file *file, json_t *object, const char *provider)
{
	const char *name;
	json_t *member;
	bool has_url = false;
	size_t i;

	json_object_foreach (object, name, member)
		if (lists(file, "model_urls", name) &&
		    host_port_of_website(&(struct host_port){ 0 }, json_string_value(member)))
			has_url = json_array_append(file->urls, member) == 0;
	json_object_foreach (object, name, member) {
		const char *text = json_string_value(member);
		json_t *vendor = text ? find_vendor(file, provider, name) : NULL;

		file->renews |= text && *text && text_starts(name, "refresh");
		if (text && is_literal_key(text) &&
		    (vendor || (has_url && lists(file, "key_values", name))))
			json_object_set_new(file->keys, text,
					    vendor ? json_incref(vendor) : json_array());
		find_keys(file, member, text_is(name, "options") ? provider : name);
	}
	json_array_foreach (object, i, member)
		find_keys(file, member, provider);
}

static int replace_keys(const struct key_file *file, struct buf *text, const json_t *env,
			json_t *declared, struct error *err)
{
	struct decoy_key key;
	const char *real;
	json_t *vendor;

	if (decoy_key_load(&key, err) < 0)
		return -1;
	json_object_foreach (file->keys, real, vendor) {
		json_t *row = add_row(declared, file->agent, vendor, env);
		size_t len = strlen(real);
		char *decoy = decoy_make(&key, real, len);

		agent_keys_keep_ending(file->agent, real, decoy);
		for (char *at = text->data; at && (at = strstr(at, real)); at += len)
			memcpy(at, decoy, len);
		json_array_extend(json_object_get(row, "hosts"), file->urls);
		jsonx_set_text(row, "value", real);
		jsonx_set_text(row, "decoy", decoy);
		free(decoy);
	}
	return 0;
}

static json_t *parse(const char *path, const char *text)
{
	if (text_ends(path, ".env"))
		return formats_read_ini(text);
	return text_ends(path, ".toml") ? formats_read_toml(text)
					: settings_parse_json(text, ERROR_IGNORED);
}

/* One in the workspace is left as it is, since git would commit the decoy. */
static bool may_cover(const struct plan *plan, const char *path)
{
	const struct plan_entry *entry = plan_entry_for(plan, path);

	return plan_access(plan, path) != PLAN_CLOSED && !entry->source &&
	       !path_within(path, plan->cwd) &&
	       !(entry->origin == ORIGIN_FLAG && text_is(entry->path, path));
}

static int cover(struct key_file *file, const char *named, json_t *declared, struct plan *plan,
		 struct error *err)
{
	char *path = real_path_of(NULL, named), *copy = NULL;
	struct buf text = BUF_INIT;
	json_t *settings = NULL;
	int rc = 0;

	if (may_cover(plan, path) &&
	    buf_read_file(&text, path, LOGINS_FILE_MAX_BYTES, ERROR_IGNORED) == 0)
		find_keys(file, settings = parse(named, buf_text(&text)), "");
	/* Where commands can write, they could have put a URL beside the key. */
	if (plan_access(plan, path) == PLAN_WRITE)
		json_array_clear(file->urls);
	if (json_object_size(file->keys) && !file->renews &&
	    (replace_keys(file, &text, json_object_get(settings, "env"), declared, err) < 0 ||
	     !(copy = dotfile_keep_copy(&text, S_IRUSR | S_IWUSR, err))))
		rc = -1;
	if (copy)
		entries_put(plan, path, S_IFREG, PLAN_PROTECTED, ORIGIN_CREDENTIAL)->source = copy;
	json_decref(settings);
	buf_release(&text);
	free(path);
	return rc;
}

int agent_keys_cover_files(json_t *declared, const struct agent *agent, struct plan *plan,
			   struct error *err)
{
	int rc = 0;

	for (size_t i = 0; i < agent->names.count; i++) {
		struct strlist paths = STRLIST_INIT;
		struct preset preset;

		preset_init(&preset, agent->names.items[i], plan->cwd);
		preset_add_paths(&preset, "key_files", &paths);
		for (size_t j = 0; rc == 0 && j < paths.count; j++) {
			struct key_file file = { agent, &preset, json_object(),
						 .urls = json_array() };

			rc = cover(&file, paths.items[j], declared, plan, err);
			json_decref(file.keys);
			json_decref(file.urls);
		}
		strlist_release(&paths);
		preset_release(&preset);
	}
	if (agent->names.count)
		entries_sort(plan);
	return rc;
}
