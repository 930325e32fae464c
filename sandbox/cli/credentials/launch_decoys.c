#include "sandbox/cli/credentials/launch_decoys.h"

#include "policy/mask.h"
#include "sandbox/cli/credentials/agent_keys.h"
#include "sandbox/cli/credentials/logins.h"
#include "sandbox/cli/run/run.h"
#include "sandbox/plan/decoy.h"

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
	/* A URL with its secret in the path has no place for a decoy, and stays withheld. */
	return mask_is_secret_variable(name, value) &&
	       (!strstr(value, "://") || strchr(value, '@'));
}

static void add_decoy(const struct run_setup *setup, const struct decoy_key *key, const char *name,
		      const char *real)
{
	char *decoy = mem_strdup(real);

	if (!strstr(real, "://") || !replace_logins(key, decoy))
		replace(key, decoy, strlen(decoy));
	agent_keys_keep_ending(setup->agent, real, decoy);
	strlist_take(&setup->plan->decoy_variables, mem_printf("%s=%s", name, decoy));
	free(decoy);
}

static bool is_settled(const struct run_setup *setup, const char *name)
{
	return (strlist_has(&setup->config->pass_env, name) && getenv(name)) ||
	       command_env_decoy(setup->plan, name) || text_is(name, "APPROVD_TOKEN");
}

static int add_variables(const struct run_setup *setup, struct error *err)
{
	struct decoy_key key = { 0 };
	struct logins logins = { .plan = setup->plan, .declared = setup->credentials };
	int rc = 0;

	logins_read(&logins);
	for (size_t i = 0; i < logins.placeholders.count; i++) {
		const char *setting = logins.placeholders.items[i];
		char *name = mem_strndup(setting, strcspn(setting, "="));

		if (!is_settled(setup, name))
			strlist_add(&setup->plan->decoy_variables, setting);
		free(name);
	}
	for (size_t i = 0; rc == 0 && i < logins.variables.count; i++) {
		const char *name = logins.variables.items[i], *real = getenv(name);

		if (!real || is_settled(setup, name) || !is_secret(&logins, name, real))
			continue;
		if (key.hex[0] || (rc = decoy_key_load(&key, err)) == 0)
			add_decoy(setup, &key, name, real);
	}
	logins_release(&logins);
	return rc;
}

static json_t *declare_table(const char *name, json_t *table)
{
	char *variable = logins_spell_variable("", name, "_TOKEN");
	json_t *declared = json_copy(table);

	jsonx_set_text(declared, "name", name);
	if (!json_object_get(declared, "env"))
		jsonx_set_text(declared, "env", variable);
	free(variable);
	return declared;
}

int launch_decoys_choose(struct run_setup *setup, struct error *err)
{
	const char *name;
	json_t *table;

	if (setup->plan->network != PLAN_NETWORK_PROXY)
		return 0;
	setup->credentials = json_array();
	json_object_foreach (json_object_get(setup->config->json, "credentials"), name, table)
		json_array_append_new(setup->credentials, declare_table(name, table));
	agent_keys_declare(setup->credentials, setup->agent, setup->config);
	if (add_variables(setup, err) < 0)
		return -1;
	return agent_keys_cover_files(setup->credentials, setup->agent, setup->plan, err);
}
