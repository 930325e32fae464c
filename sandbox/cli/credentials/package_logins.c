/* The logins of the package managers, from the user's own files and variables. */
#include "sandbox/cli/credentials/formats.h"
#include "sandbox/cli/credentials/logins.h"

#include <nettle/base64.h>

#define IN_CONFIG(path) "$XDG_CONFIG_HOME/" path "|~/.config/" path
#define NPM_REGISTRY "https://registry.npmjs.org"

static const char *either(const char *first, const char *second)
{
	return first ? first : second;
}

static const char *named_variable(struct logins *logins, const char *prefix, const char *name,
				  const char *suffix)
{
	char *variable = logins_spell_variable(prefix, name, suffix);
	const char *value = logins_variable(logins, variable);

	free(variable);
	return value;
}

static const char *decode_base64(struct logins *logins, const char *text)
{
	size_t len = BASE64_DECODE_LENGTH(strlen(text));
	char *decoded = arena_alloc(&logins->arena, len + 1);
	struct base64_decode_ctx state;

	base64_decode_init(&state);
	if (!base64_decode_update(&state, &len, (uint8_t *)decoded, strlen(text), text))
		return text;
	decoded[len] = '\0';
	return decoded;
}

/* A registry is a URL, or "//HOST/PATH" for either scheme. Yarn's own is npm's by another name. */
static void add_npm_login(struct logins *logins, const char *registry, const char *value)
{
	bool is_unstated = text_starts(registry, "//");
	struct login *login = logins_add(logins, registry + (is_unstated ? 2 : 0), value);

	if (login && is_unstated)
		login->scheme = LOGIN_UNSTATED;
	if (login && text_is(login->site.host, "registry.npmjs.org"))
		logins_add(logins, "https://registry.yarnpkg.com", value);
}

/* Of "USER:PASSWORD". One in base64 is sent as it is, so all of it counts. */
static const char *password_of(const char *pair)
{
	const char *colon = pair ? strchr(pair, ':') : NULL;

	return colon ? colon + 1 : pair;
}

static void add_npm_setting(struct logins *logins, const char *key, const char *value,
			    const char *registry)
{
	const char *colon = strrchr(key, ':'), *field = colon ? colon + 1 : key;

	if (!value || *field != '_')
		return;
	value = logins_expand(logins, value);
	if (text_starts(key, "//"))
		registry = key;
	if (strcasecmp(field, "_authToken") == 0 || strcasecmp(field, "_auth") == 0)
		add_npm_login(logins, registry, value);
	else if (strcasecmp(field, "_password") == 0)
		add_npm_login(logins, registry, decode_base64(logins, value));
}

static const char *read_npmrc(struct logins *logins)
{
	static const char *const files[] = {
		"$NPM_CONFIG_GLOBALCONFIG|$npm_config_globalconfig",
		IN_CONFIG("pnpm/rc"),
		"~/.yarnrc",
		"$NPM_CONFIG_USERCONFIG|$npm_config_userconfig|~/.npmrc",
		IN_CONFIG("pnpm/auth.ini"),
	};
	const char *registry = NULL, *key;
	json_t *layers = json_array(), *layer, *value;
	size_t i;

	for (i = 0; i < COUNT_OF(files); i++) {
		json_array_append_new(layers, layer = json_object());
		logins_read_file(logins, files[i], formats_read_ini, layer);
		registry = either(logins_setting(logins, layer, "registry"), registry);
	}
	json_array_append_new(layers, layer = json_object());
	for (char **variable = environ; *variable; variable++) {
		if (strncasecmp(*variable, "npm_config_", strlen("npm_config_")) != 0)
			continue;
		char *name = mem_strndup(*variable, strcspn(*variable, "="));
		key = name + strlen("npm_config_");

		if (strcasestr(key, "_auth") || strcasestr(key, "_password"))
			jsonx_set_text(layer, key, logins_variable(logins, name));
		else if (strcasestr(key, "registry"))
			logins_add_urls(logins, logins_variable(logins, name));
		free(name);
	}
	registry = either(logins_first_variable(logins, "npm_config_registry NPM_CONFIG_REGISTRY"),
			  either(registry, NPM_REGISTRY));
	json_array_foreach (layers, i, layer)
		json_object_foreach (layer, key, value)
			add_npm_setting(logins, logins_expand(logins, key),
					json_string_value(value), registry);
	json_decref(layers);
	return registry;
}

static void add_yarn_logins(struct logins *logins, const json_t *settings, const char *registry)
{
	const char *const registries[] = {
		either(logins_setting(logins, settings, "npmRegistryServer"), registry),
		logins_setting(logins, settings, "npmPublishRegistry"),
	};

	for (size_t i = 0; i < COUNT_OF(registries) && registries[i]; i++) {
		add_npm_login(logins, registries[i],
			      logins_setting(logins, settings, "npmAuthToken"));
		add_npm_login(logins, registries[i],
			      password_of(logins_setting(logins, settings, "npmAuthIdent")));
	}
}

static void read_yarnrc(struct logins *logins)
{
	json_t *settings = json_object(), *member;
	const char *name;

	logins_read_file(logins, "~/.yarnrc.yml", formats_read_yaml, settings);
	jsonx_set_text(settings, "npmRegistryServer",
		       logins_variable(logins, "YARN_NPM_REGISTRY_SERVER"));
	jsonx_set_text(settings, "npmAuthToken", logins_variable(logins, "YARN_NPM_AUTH_TOKEN"));
	jsonx_set_text(settings, "npmAuthIdent", logins_variable(logins, "YARN_NPM_AUTH_IDENT"));
	const char *registry =
		either(logins_setting(logins, settings, "npmRegistryServer"), NPM_REGISTRY);
	add_yarn_logins(logins, settings, registry);
	json_object_foreach (json_object_get(settings, "npmScopes"), name, member)
		add_yarn_logins(logins, member, registry);
	json_object_foreach (json_object_get(settings, "npmRegistries"), name, member)
		add_yarn_logins(logins, member, name);
	json_decref(settings);
}

/*
 * A project's .npmrc often names one of these variables. Unless the user has said where it goes, it
 * is for their default registry, and never for the one that the project names.
 */
void logins_read_npm(struct logins *logins)
{
	static const char *const usual[] = { "NPM_TOKEN", "NODE_AUTH_TOKEN", "NPM_AUTH_TOKEN" };
	const char *registry = read_npmrc(logins);

	read_yarnrc(logins);
	for (size_t i = 0; i < COUNT_OF(usual); i++)
		if (!strlist_has(&logins->variables, usual[i]))
			add_npm_login(logins, registry, logins_variable(logins, usual[i]));
}

static void add_uv_index(struct logins *logins, const char *name, const char *url)
{
	if (name)
		logins_add(logins, url, named_variable(logins, "UV_INDEX_", name, "_PASSWORD"));
}

static void read_uv(struct logins *logins)
{
	static const char *const lists[] = { "UV_INDEX", "UV_DEFAULT_INDEX" };
	json_t *settings = json_object(), *item;
	size_t i;

	logins_read_file(logins, "/etc/uv/uv.toml", formats_read_toml, settings);
	logins_read_file(logins, "$UV_CONFIG_FILE|" IN_CONFIG("uv/uv.toml"), formats_read_toml,
			 settings);
	logins_read_file(logins,
			 "$UV_CREDENTIALS_DIR/credentials.toml|"
			 "$XDG_DATA_HOME/uv/credentials/credentials.toml|"
			 "~/.local/share/uv/credentials/credentials.toml",
			 formats_read_toml, settings);
	json_array_foreach (json_object_get(settings, "index"), i, item)
		add_uv_index(logins, jsonx_get_text(item, "name"), jsonx_get_text(item, "url"));
	json_array_foreach (json_object_get(settings, "credential"), i, item)
		logins_add(logins, jsonx_get_text(item, "service"),
			   either(jsonx_get_text(item, "password"), jsonx_get_text(item, "token")));
	for (i = 0; i < COUNT_OF(lists); i++) {
		char *rest = arena_take(&logins->arena,
					mem_strdup(either(logins_variable(logins, lists[i]), "")));

		for (char *url; (url = strsep(&rest, " "));) {
			const char *name = strsep(&url, "=");

			add_uv_index(logins, url ? name : NULL, url);
		}
	}
	logins_add(logins,
		   either(logins_variable(logins, "UV_PUBLISH_URL"),
			  either(jsonx_get_text(settings, "publish-url"), "upload.pypi.org")),
		   logins_first_variable(logins, "UV_PUBLISH_TOKEN UV_PUBLISH_PASSWORD"));
	json_decref(settings);
}

/* NULL for a name that leads nowhere. */
static const char *pypi_repository(const json_t *settings, const char *name)
{
	return either(jsonx_get_text(json_object_get(settings, name), "repository"),
		      text_is(name, "pypi")       ? "upload.pypi.org"
		      : text_is(name, "testpypi") ? "test.pypi.org"
						  : NULL);
}

static void read_pypirc(struct logins *logins)
{
	json_t *settings = json_object(), *section;
	const char *name;

	logins_read_file(logins, "~/.pypirc", formats_read_ini, settings);
	json_object_foreach (settings, name, section)
		logins_add(logins, either(pypi_repository(settings, name), "upload.pypi.org"),
			   jsonx_get_text(section, "password"));
	name = either(logins_variable(logins, "TWINE_REPOSITORY"), "pypi");
	logins_add(logins,
		   either(logins_variable(logins, "TWINE_REPOSITORY_URL"),
			  pypi_repository(settings, name)),
		   logins_variable(logins, "TWINE_PASSWORD"));
	json_decref(settings);
}

void logins_read_python(struct logins *logins)
{
	static const char *const files[] = { "/etc/pip.conf", "~/.pip/pip.conf",
					     IN_CONFIG("pip/pip.conf"), "$PIP_CONFIG_FILE" };
	static const char *const urls[] = {
		"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS",     "UV_INDEX",
		"UV_INDEX_URL",  "UV_DEFAULT_INDEX",    "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS",
	};

	for (size_t i = 0; i < COUNT_OF(files); i++)
		logins_read_file(logins, files[i], NULL, NULL);
	for (size_t i = 0; i < COUNT_OF(urls); i++)
		logins_add_urls(logins, logins_variable(logins, urls[i]));
	read_uv(logins);
	read_pypirc(logins);
}

/* A token can start with its scheme, which is no secret. */
static void add_cargo_token(struct logins *logins, const char *index, const char *token)
{
	if (index && text_starts(index, "sparse+"))
		index += strlen("sparse+");
	logins_add(logins, index, token && strchr(token, ' ') ? strrchr(token, ' ') + 1 : token);
}

void logins_read_cargo(struct logins *logins)
{
	static const char *const files[] = {
		"$CARGO_HOME/config.toml|~/.cargo/config.toml",
		"$CARGO_HOME/config|~/.cargo/config",
		"$CARGO_HOME/credentials.toml|~/.cargo/credentials.toml",
		"$CARGO_HOME/credentials|~/.cargo/credentials",
	};
	json_t *settings = json_object(), *table;
	const char *name, *prefix = "CARGO_REGISTRIES_";

	for (size_t i = 0; i < COUNT_OF(files); i++)
		logins_read_file(logins, files[i], formats_read_toml, settings);
	json_t *registries = jsonx_table(settings, "registries");
	for (char **variable = environ; *variable; variable++) {
		const char *end = strstr(*variable, "_INDEX=");

		if (text_starts(*variable, prefix) && end && end > *variable + strlen(prefix)) {
			char *found = mem_strndup(*variable, (size_t)(end - *variable));

			jsonx_table(registries, found + strlen(prefix));
			free(found);
		}
	}
	json_object_foreach (registries, name, table) {
		const char *index = either(named_variable(logins, prefix, name, "_INDEX"),
					   jsonx_get_text(table, "index"));

		add_cargo_token(logins, index, jsonx_get_text(table, "token"));
		add_cargo_token(logins, index, named_variable(logins, prefix, name, "_TOKEN"));
	}
	add_cargo_token(logins, "https://crates.io",
			jsonx_get_text(json_object_get(settings, "registry"), "token"));
	add_cargo_token(logins, "https://crates.io",
			logins_variable(logins, "CARGO_REGISTRY_TOKEN"));
	json_decref(settings);
}

static json_t *child(const json_t *element, const char *name)
{
	return json_array_get(json_object_get(element, name), 0);
}

static const char *child_text(struct logins *logins, const json_t *element, const char *name)
{
	return logins_expand(logins, json_string_value(child(element, name)));
}

static void add_maven_server(struct logins *logins, const json_t *server, const char *url)
{
	const json_t *headers = child(child(server, "configuration"), "httpHeaders"), *header;
	size_t i;

	logins_add(logins, url, child_text(logins, server, "password"));
	json_array_foreach (json_object_get(headers, "property"), i, header)
		logins_add(logins, url, child_text(logins, header, "value"));
}

/* A server is for each mirror and repository of the same id, at any depth. */
static void add_maven_urls(struct logins *logins, const json_t *servers, json_t *element)
{
	const char *url = child_text(logins, element, "url"), *name;
	json_t *list, *item;
	size_t i;

	json_array_foreach (servers, i, item)
		if (url && json_equal(child(item, "id"), child(element, "id")))
			add_maven_server(logins, item, url);
	json_object_foreach (element, name, list)
		json_array_foreach (list, i, item)
			add_maven_urls(logins, servers, item);
}

void logins_read_maven(struct logins *logins)
{
	json_t *file = json_object();

	logins_read_file(logins, "~/.m2/settings.xml", formats_read_xml, file);
	add_maven_urls(logins, json_object_get(child(child(file, "settings"), "servers"), "server"),
		       file);
	json_decref(file);
}
