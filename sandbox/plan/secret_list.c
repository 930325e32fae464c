#include "sandbox/plan/secret_list.h"

#include "policy/mask.h"
#include "policy/mask/known_secrets.h"
#include "policy/mask/secret_shape.h"
#include "policy/mask/settings_scan.h"

static void add_value(json_t *values, const char *value, size_t len, const char *source)
{
	json_t *text = jsonx_bytes(value, len);

	if (known_secrets_may_be_in(json_string_value(text)))
		jsonx_set_text(values, json_string_value(text), source);
	json_decref(text);
}

static void add_settings(json_t *values, const char *text, size_t len, const char *source)
{
	bool *secret = settings_scan(text, len, SETTINGS_LOGINS);

	for (size_t at = 0, run; at < len; at += run + 1) {
		for (run = 0; secret[at + run];)
			run++;
		if (run)
			add_value(values, text + at, run, source);
	}
	free(secret);
}

/* In a file that is for secrets, a random value is one under any name. */
static void add_random_values(json_t *values, const char *text, const char *source)
{
	while ((text = strpbrk(text, "=:"))) {
		text += strspn(text, "=: \"'");
		const size_t len = strcspn(text, " \t\r\n\"'=:@");

		if (known_secrets_is_random(text, len))
			add_value(values, text, len, source);
		text += len;
	}
}

void secret_list_add_store(json_t *values, const struct buf *text, const char *path)
{
	add_settings(values, buf_text(text), text->len, path);
	add_random_values(values, buf_text(text), path);
}

/* Up to the bracket that ends a JSON object or an inline table, or that starts the next table. */
static size_t span_table(const char *text)
{
	bool is_quoted = false;
	size_t len = 0;

	for (; text[len] && (is_quoted || !strchr("{}[", text[len])); len++)
		if (text[len] == '\\' && text[len + 1])
			len++;
		else if (text[len] == '"' || text[len] == '\n')
			is_quoted = text[len] == '"' && !is_quoted;
	return len;
}

/* What an agent gives an MCP server is a secret under any name, if it looks random. */
static void add_server_tables(json_t *values, const char *text, const char *path)
{
	static const char *const names[] = { "env", "environment", "headers" };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		for (const char *at = text; (at = strstr(at, names[i]));) {
			struct buf table = BUF_INIT;

			at += strlen(names[i]);
			at += strspn(at, "\":= \t\r\n");
			if (*at != '{' && *at != ']')
				continue;
			buf_add(&table, at + 1, span_table(at + 1));
			secret_list_add_store(values, &table, path);
			at += table.len;
			buf_release(&table);
		}
	}
}

/* The sandbox can put a pipe in the place of an agent's login. */
static void add_file(json_t *values, const char *path, bool is_store)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	const bool has_tables = text_list_matches("*.json *.jsonc *.toml", path_name(path));
	const size_t limit = has_tables ? SECRET_LIST_TABLES_MAX_BYTES : SECRET_LIST_FILE_MAX_BYTES;
	struct buf text = BUF_INIT;
	struct stat status;

	if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
	    buf_read_fd(&text, fd, path, limit, ERROR_IGNORED) == 0) {
		const bool is_small = text.len <= SECRET_LIST_FILE_MAX_BYTES;

		if (is_small)
			add_settings(values, buf_text(&text), text.len, path);
		if (is_small && is_store)
			add_random_values(values, buf_text(&text), path);
		else if (has_tables)
			add_server_tables(values, buf_text(&text), path);
	}
	buf_release(&text);
	fd_close(fd);
}

void secret_list_add_file(json_t *values, const char *path)
{
	add_file(values, path, false);
}

void secret_list_add_login(json_t *values, const char *path)
{
	add_file(values, path, true);
}

void secret_list_add_environment(json_t *values, const struct plan *plan)
{
	for (char **variable = environ; *variable; variable++) {
		const char *value = strchr(*variable, '=');

		if (!value++ || !known_secrets_may_be_in(value))
			continue;
		char *name = mem_strndup(*variable, (size_t)(value - 1 - *variable));
		const bool is_named = secret_is_variable(name) ||
				      strlist_has(&plan->dropped_variables, name) ||
				      command_env_decoy(plan, name);
		char *source = mem_printf("the variable %s", name);

		if (is_named && !strstr(value, "://") && (*value != '/' || access(value, F_OK) < 0))
			add_value(values, value, strlen(value), source);
		else if (mask_is_secret_variable(name, value))
			add_settings(values, value, strlen(value), source);
		free(source);
		free(name);
	}
}
