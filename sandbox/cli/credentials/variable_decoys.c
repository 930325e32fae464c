#include "sandbox/cli/credentials/variable_decoys.h"

#include "policy/mask.h"
#include "sandbox/cli/credentials/logins.h"
#include "sandbox/cli/run/run.h"
#include "sandbox/plan/decoy.h"

enum { KEY_ENDING_BYTES = 20 };

static void replace(const struct decoy_key *key, char *text, size_t len)
{
	char *decoy = decoy_make(key, text, len);

	memcpy(text, decoy, len);
	free(decoy);
}

/* The rest of a URL must stay, for the request to go out. False if none has a login. */
static bool replace_logins(const struct decoy_key *key, char *urls)
{
	bool replaced = false;
	struct url url;

	for (char *at = urls; (at = strstr(at, "://"));) {
		at += strlen("://");
		if (url_parse(&url, at, strcspn(at, " \t\n"), ERROR_IGNORED) < 0 || !url.user.text)
			continue;
		const struct url_part *secret = url.password.len ? &url.password : &url.user;
		replace(key, at + (secret->text - at), secret->len);
		replaced = true;
	}
	return replaced;
}

static bool is_secret(const struct logins *logins, const char *name, const char *value)
{
	for (size_t i = 0; i < logins->count; i++)
		if (!logins->items[i].is_user && text_is(logins->items[i].value, value))
			return true;
	return mask_is_secret_variable(name, value);
}

/* Claude Code would ask about a key whose end it has not stored, where anything inside reads it. */
static void keep_known_ending(const struct strlist *endings, const char *real, char *decoy)
{
	size_t len = strlen(real), start = len > KEY_ENDING_BYTES ? len - KEY_ENDING_BYTES : 0;

	if (strlist_has(endings, real + start))
		memcpy(decoy + start, real + start, len - start + 1);
}

static void add_decoy(const struct run_setup *setup, const struct decoy_key *key, const char *name)
{
	const char *real = getenv(name);
	char *decoy = mem_strdup(real);

	if (!strstr(real, "://") || !replace_logins(key, decoy))
		replace(key, decoy, strlen(decoy));
	keep_known_ending(&setup->agent->key_endings, real, decoy);
	strlist_take(&setup->plan->decoy_variables, mem_printf("%s=%s", name, decoy));
	free(decoy);
}

static bool is_settled(const struct run_setup *setup, const char *name)
{
	return (strlist_has(&setup->config->pass_env, name) && getenv(name)) ||
	       command_env_decoy(setup->plan, name) || text_is(name, "APPROVD_TOKEN");
}

int variable_decoys_choose(const struct run_setup *setup, struct error *err)
{
	struct decoy_key key = { 0 };
	int rc = 0;

	if (setup->plan->network != PLAN_NETWORK_PROXY)
		return 0;
	json_t *declared = logins_declare(setup->config, setup->agent);
	struct logins logins = { .plan = setup->plan, .declared = declared };
	logins_read(&logins);
	for (size_t i = 0; i < logins.placeholders.count; i++) {
		const char *setting = logins.placeholders.items[i];
		char *name = mem_strndup(setting, strcspn(setting, "="));

		if (!is_settled(setup, name))
			strlist_add(&setup->plan->decoy_variables, setting);
		free(name);
	}
	for (size_t i = 0; rc == 0 && i < logins.variables.count; i++) {
		const char *name = logins.variables.items[i];

		if (is_settled(setup, name) || !is_secret(&logins, name, getenv(name)))
			continue;
		if (key.hex[0] || (rc = decoy_key_load(&key, err)) == 0)
			add_decoy(setup, &key, name);
	}
	logins_release(&logins);
	json_decref(declared);
	return rc;
}
