#include "policy/config/layers.h"

#include "policy/config/toml.h"

static const char *const for_me[][2] = {
	{ "approval_policy", "on-request" },
	{ "approvals_reviewer", "auto_review" },
	{ "sandbox_mode", "workspace-write" },
};

void config_source_release(struct config_source *source)
{
	strlist_release(&source->overrides);
	strlist_release(&source->read);
	strlist_release(&source->read_write);
	strlist_release(&source->allow_hosts);
	strlist_release(&source->allow_ports);
	strlist_release(&source->publish);
	strlist_release(&source->unix_sockets);
	strlist_release(&source->env);
}

/* Refuses flags that exclude each other. */
static int check_flags(const struct config_source *source, struct error *err)
{
	if (source->approve_for_me && (source->sandbox || source->approval || source->yolo))
		return error_set(err, "--approve-for-me cannot be used with -s, -a or --yolo");
	if (source->yolo && (source->sandbox || source->approval || source->profile))
		return error_set(err, "--yolo cannot be used with -s, -a or -P");
	if (source->sandbox && source->profile)
		return error_set(err, "-s cannot be used with -P: choose a mode or a profile");
	if (source->include_managed && !source->profile)
		return error_set(err, "--include-managed-config needs -P");
	return 0;
}

/* Adds a pair for each -c, and then for each flag that is short for one: its name and key=value. */
static void list_settings(const struct config_source *source, struct strlist *pairs)
{
	const struct {
		const char *flag, *key, *text;
	} rows[] = {
		{ "--db", "server.db", source->db },
		{ "--endpoint", "endpoint", source->endpoint },
		{ "--sandbox", "sandbox_mode", source->sandbox },
		{ "--ask-for-approval", "approval_policy", source->approval },
		{ "--yolo", "sandbox_mode", source->yolo ? "danger-full-access" : NULL },
		{ "--yolo", "approval_policy", source->yolo ? "never" : NULL },
		{ "--permission-profile", "default_permissions", source->profile },
		{ "--search", "web_search", source->search ? "live" : NULL },
	};

	for (size_t i = 0; i < source->overrides.count; i++)
		strlist_add_all(pairs, (char *[]){ "-c", source->overrides.items[i], NULL });
	if (source->approve_for_me)
		strlist_add_all(pairs,
				(char *[]){ "--approve-for-me", "approve_for_me=true", NULL });
	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		struct buf setting = BUF_INIT;

		if (!rows[i].text)
			continue;
		buf_printf(&setting, "%s=", rows[i].key);
		jsonx_quote(&setting, rows[i].text);
		strlist_add(pairs, rows[i].flag);
		strlist_take(pairs, buf_take(&setting));
	}
}

/* The absolute folder that relative paths in flags start from, for the caller to free. */
static char *flag_folder_of(const struct config_source *source)
{
	char *cwd = getcwd(NULL, 0);
	char *folder = path_resolve(cwd, source->folder ? source->folder : ".");

	free(cwd);
	return folder;
}

void config_source_add_args(const struct config_source *source, struct strlist *args)
{
	struct strlist pairs = STRLIST_INIT;

	strlist_add(args, "--relative-to");
	strlist_take(args, flag_folder_of(source));
	if (source->file)
		strlist_add_all(args, (char *[]){ "--config", (char *)source->file, NULL });
	list_settings(source, &pairs);
	for (size_t i = 0; i < pairs.count; i += 2)
		strlist_add_all(args, (char *[]){ "-c", pairs.items[i + 1], NULL });
	strlist_release(&pairs);
}

const char *layers_origin(const struct layers *layers, const char *key)
{
	const char *place = jsonx_get_text(layers->origins, key);

	return place ? place : "the default";
}

/* Leaves *tree NULL when an optional file is not there. */
static int read_tree(json_t **tree, const char *path, bool optional, struct error *err)
{
	struct buf text = BUF_INIT;
	int line, rc = buf_read_file(&text, path, CONFIG_MAX_BYTES, err);

	if (rc == 0) {
		*tree = toml_parse(buf_text(&text), text.len, &line, err);
		rc = *tree ? 0 : error_wrap(err, "%s:%d", path, line);
	} else if (optional && (err->code == ENOENT || err->code == ENOTDIR)) {
		rc = path_check_absent(path, err);
	}
	buf_release(&text);
	return rc;
}

/* A profile of the user's own stays, since the mode would drop what it denies. */
static void expand_for_me(struct layers *layers, json_t *layer)
{
	const char *profile = jsonx_get_text(layers->merged, "default_permissions");
	bool keep = (profile && profile[0] != ':') ||
		    json_object_get(layers->required, "allowed_permission_profiles");

	for (size_t i = 0; i < COUNT_OF(for_me); i++) {
		if (keep && text_is(for_me[i][0], "sandbox_mode"))
			continue;
		jsonx_set_text(layer, for_me[i][0], for_me[i][1]);
		jsonx_set_text(layers->origins, for_me[i][0],
			       layers_origin(layers, "approve_for_me"));
	}
}

static void merge(struct layers *layers, json_t *layer)
{
	if (jsonx_get_flag(layer, "approve_for_me"))
		expand_for_me(layers, layer);
	json_object_update_recursive(layers->merged, layer);
	/* A mode and a profile exclude each other. The later layer wins; in one, the profile. */
	if (json_object_get(layer, "default_permissions"))
		json_object_del(layers->merged, "sandbox_mode");
	else if (json_object_get(layer, "sandbox_mode"))
		json_object_del(layers->merged, "default_permissions");
}

/* flag is NULL for a part of the user's file. */
static json_t *check(struct layers *layers, const json_t *tree, const char *flag)
{
	struct schema_source source = { flag ? flag : layers->file, !flag,
					flag ? layers->flag_folder : layers->file_folder,
					layers->origins };

	return schema_check(&schema_config, tree, &source, layers->err);
}

/* Codex's `profile = "NAME"` lays [profiles.NAME] over the layer that names it. */
static int add_layer(struct layers *layers, const json_t *tree, const char *flag, bool is_profile)
{
	json_t *layer = check(layers, tree, flag);
	const json_t *profiles = toml_value(json_object_get(toml_value(layers->tree), "profiles"));
	const char *name = is_profile ? NULL : jsonx_get_text(layer, "profile");
	int rc = 0;

	if (!layer)
		return -1;
	merge(layers, layer);
	if (name && json_object_get(profiles, name))
		rc = add_layer(layers, json_object_get(profiles, name), NULL, true);
	else if (name)
		rc = error_set(layers->err, "%s: there is no [profiles.%s]",
			       layers_origin(layers, "profile"), name);
	json_decref(layer);
	return rc;
}

json_t *config_parse_setting(const char *setting, struct error *err)
{
	const char *equals = strchr(setting, '=');
	struct buf quoted = BUF_INIT;
	int line;

	if (!equals) {
		error_fill(err, 0, "\"%.200s\" is not key=value", setting);
		return NULL;
	}
	json_t *tree = toml_parse(setting, strlen(setting), &line, err);
	if (tree)
		return tree;
	buf_add(&quoted, setting, (size_t)(equals + 1 - setting));
	jsonx_quote(&quoted, equals + 1 + strspn(equals + 1, " "));
	tree = toml_parse(quoted.data, quoted.len, &line, err);
	buf_release(&quoted);
	return tree;
}

static int add_settings(struct layers *layers, const struct config_source *source)
{
	struct strlist pairs = STRLIST_INIT;
	int rc = 0;

	list_settings(source, &pairs);
	for (size_t i = 0; rc == 0 && i < pairs.count; i += 2) {
		const char *flag = pairs.items[i];
		json_t *tree = config_parse_setting(pairs.items[i + 1], layers->err);

		rc = tree ? add_layer(layers, tree, flag, false)
			  : error_wrap(layers->err, "%s", flag);
		json_decref(tree);
	}
	strlist_release(&pairs);
	return rc;
}

static int read_requirements(struct layers *layers)
{
	struct schema_source source = { CONFIG_REQUIREMENTS_FILE, true, CONFIG_ADMIN_FOLDER,
					layers->origins };
	json_t *tree = NULL;
	int rc = read_tree(&tree, source.name, true, layers->err);

	if (tree) {
		layers->required = schema_check(&schema_requirements, tree, &source, layers->err);
		layers->required_origins = json_copy(layers->origins);
		rc = layers->required ? 0 : -1;
	}
	json_decref(tree);
	return rc;
}

int layers_read(struct layers *layers, const struct config_source *source, struct error *err)
{
	*layers = (struct layers){ .merged = json_object(), .origins = json_object(), .err = err };
	layers->flag_folder = flag_folder_of(source);
	layers->file = source->file ? path_expand(layers->flag_folder, source->file)
				    : path_config("config.toml");
	layers->file_folder = path_resolve(layers->file, "..");

	if (check_flags(source, err) < 0)
		return -1;
	if ((!source->trial || !source->profile || source->include_managed) &&
	    read_requirements(layers) < 0)
		return -1;
	if (read_tree(&layers->tree, layers->file, !source->file, err) < 0 ||
	    (layers->tree && add_layer(layers, layers->tree, NULL, false) < 0))
		return -1;
	if (source->trial && json_object_get(layers->merged, "sandbox_mode"))
		jsonx_set_text(layers->merged, "sandbox_mode", "read-only");
	return add_settings(layers, source);
}

/* Checks value as the key of [sandbox] that the flag stands for. */
static int add_boundary(struct layers *layers, const char *flag, const char *key, json_t *value)
{
	json_t *tree = json_pack("[i{s[i{s[iO]}]}]", 0, "sandbox", 0, key, 0, value);
	json_t *layer = check(layers, tree, flag);
	json_t *list = jsonx_get_in(layers->merged, "sandbox", key);

	if (layer && json_is_array(list))
		json_array_extend(list, jsonx_get_in(layer, "sandbox", key));
	else if (layer)
		merge(layers, layer);
	json_decref(tree);
	json_decref(layer);
	return layer ? 0 : -1;
}

/* NULL for none. */
static json_t *list_of(const struct strlist *texts, bool numbers)
{
	json_t *list = texts->count ? json_array() : NULL;

	for (size_t i = 0; i < texts->count; i++) {
		int64_t number;
		bool whole = numbers && text_to_int(texts->items[i], 0, INT32_MAX, &number,
						    ERROR_IGNORED) == 0;
		json_t *item = whole ? json_integer(number) : json_string_nocheck(texts->items[i]);

		json_array_append_new(list, json_pack("[io]", 0, item));
	}
	return list;
}

int layers_add_boundary(struct layers *layers, const struct config_source *source)
{
	const struct {
		const char *flag, *key;
		json_t *value; /* NULL if the flag was not given */
	} rows[] = {
		{ "--read", "read", list_of(&source->read, false) },
		{ "--read-write", "read_write", list_of(&source->read_write, false) },
		{ "--allow-host", "allow_hosts", list_of(&source->allow_hosts, false) },
		{ "--allow-port", "allow_ports", list_of(&source->allow_ports, true) },
		{ "--publish", "publish", list_of(&source->publish, true) },
		{ "--allow-unix-socket", "unix_sockets", list_of(&source->unix_sockets, false) },
		{ "--env", "env", list_of(&source->env, false) },
		{ "--block-net", "block_net", source->block_net ? json_true() : NULL },
		{ "--inherit-pid-namespace", "inherit_pid_namespace",
		  source->inherit_pid_namespace ? json_true() : NULL },
		{ "--backend", "backend", source->backend ? jsonx_text(source->backend) : NULL },
	};
	int rc = 0;

	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		if (rc == 0 && rows[i].value)
			rc = add_boundary(layers, rows[i].flag, rows[i].key, rows[i].value);
		json_decref(rows[i].value);
	}
	return rc;
}

void layers_release(struct layers *layers)
{
	json_decref(layers->merged);
	json_decref(layers->required);
	json_decref(layers->origins);
	json_decref(layers->required_origins);
	json_decref(layers->tree);
	free(layers->file);
	free(layers->file_folder);
	free(layers->flag_folder);
}
