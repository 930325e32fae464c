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

/* The sandbox can put a pipe in the place of an agent's login. */
static void add_file(json_t *values, const char *path, bool is_store)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct buf text = BUF_INIT;
	struct stat status;

	if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
	    buf_read_fd(&text, fd, path, SECRET_LIST_FILE_MAX_BYTES, ERROR_IGNORED) == 0) {
		add_settings(values, buf_text(&text), text.len, path);
		if (is_store)
			add_random_values(values, buf_text(&text), path);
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
