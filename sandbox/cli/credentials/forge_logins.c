/* The logins of gh and glab, and those in .netrc. */
#include "sandbox/cli/credentials/formats.h"
#include "sandbox/cli/credentials/logins.h"

/* Copilot and other agents take a token of github.com from the same variables. */
static const char *const github_sites[] = {
	"https://github.com",         "https://api.github.com",
	"https://uploads.github.com", "https://raw.githubusercontent.com",
	"https://*.pkg.github.com",   "https://**.githubcopilot.com",
};

static bool is_github_cloud(const char *host)
{
	return text_is(host, "github.com") || text_ends(host, ".ghe.com");
}

/* A server has its API on its own host, and may have its uploads on a subdomain. */
static void list_gh_sites(struct strlist *sites, const char *host)
{
	static const char *const prefixes[] = { "", "api.", "uploads." };

	for (size_t i = 0; text_is(host, "github.com") && i < COUNT_OF(github_sites); i++)
		strlist_add(sites, github_sites[i]);
	for (size_t i = 0; !text_is(host, "github.com") && i < COUNT_OF(prefixes); i++)
		strlist_take(sites, mem_printf("https://%s%s", prefixes[i], host));
}

/* entry is the host's in hosts.yml, or NULL. One with no token has it in the keyring. */
static void add_gh_host(struct logins *logins, const char *host, json_t *entry)
{
	static const char *const cloud[] = { "GH_TOKEN", "GITHUB_TOKEN" };
	static const char *const server[] = { "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN" };
	const char *const *names = is_github_cloud(host) ? cloud : server;
	const char *first = logins_variable(logins, names[0]), *user;
	const char *second = logins_variable(logins, names[1]);
	const char *stored = jsonx_get_text(entry, "oauth_token");
	char *const command[] = { "gh", "auth", "token", "--hostname", (char *)host, NULL };
	struct strlist sites = STRLIST_INIT;
	json_t *account;

	list_gh_sites(&sites, host);
	for (size_t i = 0; i < sites.count; i++) {
		logins_add(logins, sites.items[i], first);
		logins_add(logins, sites.items[i], second);
		logins_add(logins, sites.items[i], stored);
		json_object_foreach (json_object_get(entry, "users"), user, account)
			logins_add(logins, sites.items[i], jsonx_get_text(account, "oauth_token"));
		/* The variable outranks the file for every host of its kind, so each asks gh. */
		if (entry && !first && !second &&
		    (!stored || command_env_decoy(logins->plan, names[0])))
			logins_add_command(logins, sites.items[i], names[0], command);
	}
	strlist_release(&sites);
}

void logins_read_gh(struct logins *logins)
{
	const char *chosen = logins_variable(logins, "GH_HOST"), *host;
	json_t *hosts = json_object(), *entry;

	logins_read_file(logins,
			 "$GH_CONFIG_DIR/hosts.yml|$XDG_CONFIG_HOME/gh/hosts.yml|"
			 "~/.config/gh/hosts.yml",
			 formats_read_yaml, hosts);
	json_object_foreach (hosts, host, entry)
		add_gh_host(logins, host, entry);
	if (!json_object_get(hosts, "github.com"))
		add_gh_host(logins, "github.com", NULL);
	if (chosen && !json_object_get(hosts, chosen))
		add_gh_host(logins, chosen, NULL);
	json_decref(hosts);
}

static void add_glab_host(struct logins *logins, const char *host, const json_t *entry)
{
	static const char *const names[] = { "GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN" };
	const char *api = jsonx_get_text(entry, "api_host");
	const char *scheme = jsonx_get_text(entry, "api_protocol");
	char *site = strstr(host, "://")
			     ? mem_strdup(host)
			     : mem_printf("%s://%s", scheme ? scheme : "https", api ? api : host);
	char *const command[] = { "glab", "config", "get", "token", "--host", (char *)host, NULL };
	bool has_variable = false;

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const char *value = logins_variable(logins, names[i]);

		has_variable |= value != NULL;
		logins_add(logins, site, value);
	}
	logins_add(logins, site, jsonx_get_text(entry, "token"));
	if (entry && !has_variable &&
	    (text_is(jsonx_get_text(entry, "use_keyring"), "true") ||
	     command_env_decoy(logins->plan, names[0])))
		logins_add_command(logins, site, names[0], command);
	free(site);
}

void logins_read_glab(struct logins *logins)
{
	const char *chosen = logins_first_variable(logins, "GITLAB_HOST GITLAB_URI GL_HOST"), *host;
	json_t *settings = json_object(), *entry;

	logins_read_file(logins,
			 "$GLAB_CONFIG_DIR/config.yml|$XDG_CONFIG_HOME/glab-cli/config.yml|"
			 "~/.config/glab-cli/config.yml",
			 formats_read_yaml, settings);
	if (!chosen)
		chosen = jsonx_get_text(settings, "host");
	if (!chosen)
		chosen = "gitlab.com";
	json_object_foreach (json_object_get(settings, "hosts"), host, entry)
		add_glab_host(logins, host, entry);
	if (!jsonx_get_in(settings, "hosts", chosen))
		add_glab_host(logins, chosen, NULL);
	json_decref(settings);
}

void logins_read_netrc(struct logins *logins)
{
	json_t *file = json_object(), *machine;
	size_t i;

	logins_read_file(logins, "$NETRC|~/.netrc", formats_read_netrc, file);
	json_array_foreach (json_object_get(file, "machines"), i, machine) {
		struct login *login = logins_add(logins, jsonx_get_text(machine, "machine"),
						 jsonx_get_text(machine, "password"));

		if (login)
			login->scheme = LOGIN_UNSTATED;
	}
	json_decref(file);
}
