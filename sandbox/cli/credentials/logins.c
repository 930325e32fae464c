#include "sandbox/cli/credentials/logins.h"

#include "policy/base/real_path.h"
#include "policy/config/model_choice.h"
#include "sandbox/agents/preset.h"
#include "sandbox/plan/dotfile.h"

const char *logins_variable(struct logins *logins, const char *name)
{
	const char *value = name ? model_choice_variable(logins->settings_env, name) : NULL;

	if (!value || !*value)
		return NULL;
	strlist_add_once(&logins->variables, name);
	const char *decoy = logins->as_shown ? command_env_decoy(logins->plan, name) : NULL;
	return decoy ? decoy : value;
}

char *logins_spell_variable(const char *prefix, const char *name, const char *suffix)
{
	char *variable = mem_printf("%s%s%s", prefix, name, suffix);

	for (char *at = variable; *at; at++)
		*at = isalnum((unsigned char)*at) ? (char)toupper((unsigned char)*at) : '_';
	return variable;
}

const char *logins_first_variable(struct logins *logins, const char *names)
{
	char *rest = arena_strndup(&logins->arena, names, strlen(names));
	const char *value = NULL;

	while (rest && !value)
		value = logins_variable(logins, strsep(&rest, " "));
	return value;
}

const char *logins_expand(struct logins *logins, const char *text)
{
	struct buf out = BUF_INIT;

	if (!text)
		return NULL;
	for (const char *start, *end; (start = strstr(text, "${")) && (end = strchr(start, '}'));
	     text = end + 1) {
		buf_add(&out, text, (size_t)(start - text));
		start += strlen(text_starts(start, "${env.") ? "${env." : "${");
		char *name = mem_strndup(start, text_name_length(start));
		const char *value = logins_variable(logins, name), *after = start + strlen(name);

		after += *after == ':';
		if (value)
			buf_add_text(&out, value);
		else if (*after == '-')
			buf_add(&out, after + 1, (size_t)(end - after - 1));
		free(name);
	}
	buf_add_text(&out, text);
	return arena_take(&logins->arena, buf_take(&out));
}

const char *logins_setting(struct logins *logins, const json_t *object, const char *key)
{
	return logins_expand(logins, jsonx_get_text(object, key));
}

void logins_normalize(struct host_port *site)
{
	if (text_list_has("127.0.0.1 ::1", site->host))
		text_copy(site->host, sizeof(site->host), "localhost");
}

struct login *logins_add(struct logins *logins, const char *site, const char *value)
{
	struct login login = { 0 };
	struct url url;

	if (!site || !value || !*value || url_parse(&url, site, strlen(site), ERROR_IGNORED) < 0 ||
	    !url.host.len)
		return NULL;
	char *host = mem_strndup(url.host.text, url.host.len);
	int rc = domain_normalize_pattern(host, login.site.host, ERROR_IGNORED);
	free(host);
	if (rc < 0 || text_is(login.site.host, "*"))
		return NULL;
	logins_normalize(&login.site);
	login.scheme = url_has_scheme(&url, "http") ? LOGIN_PLAIN : LOGIN_TLS;
	login.site.port = url.port;
	if (!url.port && url.scheme.text)
		login.site.port = login.scheme == LOGIN_PLAIN ? 80 : 443;
	login.name = mem_strdup(logins->name);
	login.value = mem_strdup(value);
	logins->items =
		mem_grow(logins->items, logins->count, &logins->capacity, sizeof(*logins->items));
	logins->items[logins->count] = login;
	return &logins->items[logins->count++];
}

void logins_add_command(struct logins *logins, const char *site, const char *variable,
			char *const *command)
{
	char hex[HASH_HEX_SIZE];

	/* Nothing is known of the value before first need, not even its shape. */
	hash_bytes(variable, strlen(variable), hex);
	char *setting = mem_printf("%s=approvd_decoy_%.26s", variable, hex);
	struct login *login = logins_add(logins, site, strchr(setting, '=') + 1);
	if (login) {
		strlist_add_all(&login->command, command);
		strlist_add_once(&logins->placeholders, setting);
	}
	free(setting);
}

static void add_url(struct logins *logins, const char *text)
{
	struct host_port site;
	struct url url;

	if (!host_port_of_website(&site, text) ||
	    url_parse(&url, text, strlen(text), ERROR_IGNORED) < 0)
		return;
	logins_normalize(&site);
	if (url_has_scheme(&url, "http"))
		strlist_take(&logins->plain_sites, mem_printf("%s:%d", site.host, site.port));
	const struct url_part parts[] = { url.user, url.password };
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		struct buf value = BUF_INIT;

		url_add_decoded(&value, parts[i].text, parts[i].len);
		struct login *login = logins_add(logins, text, value.data);
		if (login)
			login->is_user = i == 0;
		buf_release(&value);
	}
}

void logins_add_urls(struct logins *logins, const char *text)
{
	while (text && (text = strstr(text, "http"))) {
		bool is_url = text_starts(text, "http://") || text_starts(text, "https://");
		char *url = mem_strndup(text, is_url ? strcspn(text, " \t\r\n\"'<>") : 1);

		add_url(logins, logins_expand(logins, url));
		text += strlen(url);
		free(url);
	}
}

char *logins_read_text(struct logins *logins, const char *path)
{
	char *found = preset_expand_path(&(struct preset){ 0 }, path);
	struct buf real = BUF_INIT, shown = BUF_INIT;
	struct stat status;
	char *text = NULL;

	if (found) {
		strlist_add(&logins->files, found);
		stamp_file(&logins->stamp, found);
	}
	if (found && stat(found, &status) == 0 && S_ISREG(status.st_mode) &&
	    !search_path_leads_to_writable(logins->plan, found) &&
	    buf_read_file(&real, found, LOGINS_FILE_MAX_BYTES, ERROR_IGNORED) == 0) {
		char *resolved = real_path_of(NULL, found);
		bool differs = logins->as_shown && dotfile_show(&logins->dotfiles, resolved, &real,
								&shown, ERROR_IGNORED) > 0;

		text = mem_strdup(buf_text(differs ? &shown : &real));
		free(resolved);
	}
	buf_release(&real);
	buf_release(&shown);
	free(found);
	return text;
}

void logins_read_file(struct logins *logins, const char *path, json_t *(*parse)(const char *text),
		      json_t *settings)
{
	char *text = logins_read_text(logins, path);

	logins_add_urls(logins, text);
	if (text && settings)
		settings_merge(settings, parse(text));
	free(text);
}

static void read_declared(struct logins *logins)
{
	json_t *table, *site;
	size_t i, j;

	json_array_foreach (logins->declared, i, table) {
		const char *variable = jsonx_get_text(table, "env");
		const char *value =
			variable ? logins_variable(logins, variable)
				 : jsonx_get_text(table, logins->as_shown ? "decoy" : "value");
		struct strlist command = STRLIST_INIT;

		logins->name = jsonx_get_text(table, "name");
		jsonx_add_texts(&command, json_object_get(table, "command"));
		json_array_foreach (json_object_get(table, "hosts"), j, site)
			if (command.count && variable)
				logins_add_command(logins, json_string_value(site), variable,
						   command.items);
			else
				logins_add(logins, json_string_value(site), value);
		strlist_release(&command);
	}
}

static const struct {
	const char *name;
	void (*read)(struct logins *logins);
} readers[] = {
	{ NULL, read_declared },        { "gh", logins_read_gh },
	{ "glab", logins_read_glab },   { "netrc", logins_read_netrc },
	{ "npm", logins_read_npm },     { "pypi", logins_read_python },
	{ "cargo", logins_read_cargo }, { "maven", logins_read_maven },
	{ "git", logins_read_git },
};

static void read_one(struct logins *logins, size_t row)
{
	logins->name = readers[row].name;
	readers[row].read(logins);
}

void logins_read(struct logins *logins)
{
	hash_init(&logins->stamp);
	for (size_t i = 0; i < COUNT_OF(readers); i++)
		read_one(logins, i);
}

/* A value that is the same inside was passed, or is no secret. */
static void pair(struct login *real, const struct login *shown)
{
	if (text_is(real->site.host, shown->site.host) &&
	    (real->command.count || !text_is(real->value, shown->value)))
		real->decoy = mem_strdup(shown->value);
}

void logins_pair(struct logins *logins)
{
	hash_init(&logins->stamp);
	for (size_t row = 0; row < COUNT_OF(readers); row++) {
		struct logins shown = { logins->plan, logins->declared, .as_shown = true };
		size_t first = logins->count;

		hash_init(&shown.stamp);
		read_one(logins, row);
		read_one(&shown, row);
		for (size_t i = 0; shown.count == logins->count - first && i < shown.count; i++)
			pair(&logins->items[first + i], &shown.items[i]);
		logins_release(&shown);
	}
}

bool logins_are_current(const struct logins *logins)
{
	struct hash then = logins->stamp, now;
	char before[HASH_HEX_SIZE], after[HASH_HEX_SIZE];

	hash_init(&now);
	for (size_t i = 0; i < logins->files.count; i++)
		stamp_file(&now, logins->files.items[i]);
	hash_finish(&then, before);
	hash_finish(&now, after);
	return text_is(before, after);
}

void logins_release(struct logins *logins)
{
	for (size_t i = 0; i < logins->count; i++) {
		free(logins->items[i].name);
		free(logins->items[i].value);
		free(logins->items[i].decoy);
		strlist_release(&logins->items[i].command);
	}
	free(logins->items);
	strlist_release(&logins->plain_sites);
	strlist_release(&logins->files);
	strlist_release(&logins->variables);
	strlist_release(&logins->placeholders);
	dotfile_reader_release(&logins->dotfiles);
	arena_release(&logins->arena);
}
