#include "sandbox/cli/credentials/git_login.h"

#include "sandbox/cli/credentials/logins.h"
#include "sandbox/cli/credentials/user_program.h"
#include "sandbox/inspector/evidence/git_runner.h"
#include "sandbox/supervisor/network/credentials_protocol.h"

enum { CONFIG_TIMEOUT_MS = 5000, REPOSITORY_MAX_BYTES = 1024 };

#define CACHE_HELPER "cache --timeout"
#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

/* A repository may choose among the helpers that are installed, and may give no code of its own. */
static bool is_installed_helper(const char *value)
{
	/* The sandbox could listen on a socket that it names. */
	if (text_starts(value, CACHE_HELPER))
		return !value[strlen(CACHE_HELPER) +
			      strspn(value + strlen(CACHE_HELPER), " =0123456789")];
	if (text_starts(value, "store "))
		return !value[strspn(value, PLAIN_CHARACTERS " =./~")];
	if (*value == '/' && text_starts(path_name(value), "git-credential-"))
		return !value[strspn(value, PLAIN_CHARACTERS "./")];
	return !value[strspn(value, PLAIN_CHARACTERS)];
}

static bool is_users_own(const struct git_login *login, const char *scope, const char *origin)
{
	return text_list_has("system global command", scope) &&
	       (!text_starts(origin, "file:") ||
		(origin[5] == '/' && !search_path_leads_to_writable(login->plan, origin + 5)));
}

/* Whether the setting may be used outside. */
static bool note_setting(struct git_login *login, bool is_own, const char *key, const char *value)
{
	struct host_port site;

	if (text_list_matches("remote.*.url remote.*.pushurl lfs.url", key) &&
	    host_port_of_website(&site, value))
		strlist_add(&login->remotes, value);
	if (text_list_matches("credential*.helper", key) && !is_own &&
	    !is_installed_helper(value)) {
		login->refused_helper = true;
		return false;
	}
	if (!is_own && !text_list_matches("credential*.helper credential*.username "
					  "credential*.usehttppath",
					  key))
		return false;
	if (text_list_matches("credential*.helper core.askpass", key))
		strlist_add(&login->lines, value);
	return !text_starts(key, "include");
}

/* Each setting is its scope, its origin, and its key and value on two lines; a NUL ends each. */
static void add_settings(struct git_login *login, const struct buf *listing)
{
	char *fields[3], *at = listing->data;
	size_t count = 0;

	for (size_t i = 0; at && at < listing->data + listing->len; i++) {
		fields[i % 3] = at;
		at += strlen(at) + 1;
		if (i % 3 < 2)
			continue;
		const char *key = strsep(&fields[2], "\n"), *value = fields[2] ? fields[2] : "true";
		if (note_setting(login, is_users_own(login, fields[0], fields[1]), key, value)) {
			strlist_take(&login->env, mem_printf("GIT_CONFIG_KEY_%zu=%s", count, key));
			strlist_take(&login->env,
				     mem_printf("GIT_CONFIG_VALUE_%zu=%s", count++, value));
		}
	}
	strlist_take(&login->env, mem_printf("GIT_CONFIG_COUNT=%zu", count));
}

static int list_settings(const struct git_login *login, char *folder, struct buf *listing)
{
	char *const argv[] = { login->git, "-C",           folder,          "config", "--list",
			       "-z",       "--show-scope", "--show-origin", NULL };
	struct strlist env = STRLIST_INIT;

	for (char **variable = environ; *variable; variable++)
		if (text_list_matches("HOME=* XDG_CONFIG_HOME=* GIT_CONFIG_*", *variable))
			strlist_add(&env, *variable);
	strlist_add(&env, "LC_ALL=C");
	buf_set_len(listing, 0);
	int rc = user_program_run(
		&(struct user_program){ login->plan, argv, env.items, .reads_workspace = true,
					.deadline_ms = clock_steady_ms() + CONFIG_TIMEOUT_MS },
		listing, ERROR_IGNORED);
	strlist_release(&env);
	return rc;
}

void git_login_init(struct git_login *login, const struct plan *plan)
{
	char *folder = git_process_find_folder(plan, getenv("PATH"));
	struct strlist env = STRLIST_INIT;
	struct buf listing = BUF_INIT;

	*login = (struct git_login){ plan, .git = *folder ? mem_printf("%s/git", folder) : NULL };
	user_program_env(&env, plan);
	for (size_t i = 0; i < env.count; i++)
		if (!text_list_matches("GIT_CONFIG* GIT_DIR=* GIT_TERMINAL_PROMPT=* SSH_ASKPASS=* "
				       "GCM_INTERACTIVE=*",
				       env.items[i]))
			strlist_add(&login->env, env.items[i]);
	strlist_add_all(&login->env,
			(char *[]){ "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
				    "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", NULL });
	if (getenv("GIT_ASKPASS"))
		strlist_add(&login->lines, getenv("GIT_ASKPASS"));
	if (login->git && (list_settings(login, plan->cwd, &listing) == 0 ||
			   list_settings(login, "/", &listing) == 0))
		add_settings(login, &listing);
	buf_release(&listing);
	strlist_release(&env);
	free(folder);
}

/* scheme may be NULL for either. */
static const char *find_remote(const struct git_login *login, const struct host_port *site,
			       const char *scheme)
{
	for (size_t i = 0; i < login->remotes.count; i++) {
		const char *url = login->remotes.items[i];
		struct host_port remote;

		if (!host_port_of_website(&remote, url) || (scheme && !text_starts(url, scheme)))
			continue;
		logins_normalize(&remote);
		if (remote.port == site->port && text_is(remote.host, site->host))
			return url;
	}
	return NULL;
}

bool git_login_has_remote(const struct git_login *login, const struct host_port *site)
{
	return find_remote(login, site, NULL);
}

char *git_login_repository(const char *path)
{
	static const char *const services[] = { "/info/refs",       "/info/lfs",
						"/git-upload-pack", "/git-receive-pack",
						"/objects/",        "/HEAD" };
	char *repository = mem_strndup(path, strcspn(path, "?#"));
	bool is_plain = *path == '/' && strlen(repository) <= REPOSITORY_MAX_BYTES;

	for (size_t i = 0; i < COUNT_OF(services); i++) {
		char *found = strstr(repository, services[i]);

		if (found)
			*found = '\0';
	}
	for (const char *at = repository; *at; at++)
		is_plain &= isgraph((unsigned char)*at) != 0;
	if (is_plain)
		return repository;
	free(repository);
	return NULL;
}

static void add_field(struct strlist *answer, const char *output, const char *label)
{
	const char *found = strstr(output, label);

	found = found ? found + strlen(label) : "";
	strlist_take(answer, mem_strndup(found, strcspn(found, "\n")));
}

/* A helper's answer can change the site that the next helper is asked for. */
static bool is_for_site(const char *output, const char *text)
{
	struct url url;

	if (url_parse(&url, text, strlen(text), ERROR_IGNORED) < 0)
		return false;
	char *site = mem_printf("protocol=%.*s\nhost=%.*s\n", (int)url.scheme.len, url.scheme.text,
				(int)strcspn(url.host.text, "/"), url.host.text);
	const bool same = text_starts(output, site);
	free(site);
	return same;
}

/* url has no line break. */
static int fill(const struct git_login *login, const char *url, int64_t deadline_ms,
		struct strlist *answer, struct error *err)
{
	char *const argv[] = { login->git, "credential", "fill", NULL };
	char *input = mem_printf("url=%s\n\n", url);
	struct buf output = BUF_INIT;
	int rc =
		user_program_run(&(struct user_program){ login->plan, argv, login->env.items, input,
							 .lines = (struct strlist *)&login->lines,
							 .deadline_ms = deadline_ms },
				 &output, err);

	if (rc == 0 && !is_for_site(buf_text(&output), url))
		rc = error_set(err, "git's helpers answered for another site");
	if (rc == 0) {
		add_field(answer, buf_text(&output), "\nusername=");
		add_field(answer, buf_text(&output), "\npassword=");
	}
	buf_release(&output);
	free(input);
	return rc;
}

/* A remote's URL can say which of the user's accounts on that host is meant. */
static char *make_url(const char *scheme, const char *remote, const struct host_port *site,
		      const char *repository)
{
	char host[HOST_PORT_TEXT_SIZE];
	struct url url = { 0 };

	if (remote &&
	    (strchr(remote, '\n') || url_parse(&url, remote, strlen(remote), ERROR_IGNORED) < 0))
		url.user.len = 0;
	host_port_format(site, text_is(scheme, "https:") ? 443 : 80, host);
	return mem_printf("%s//%.*s%s%s%s", scheme, (int)url.user.len,
			  url.user.len ? url.user.text : "", url.user.len ? "@" : "", host,
			  repository);
}

/* Such as a script that prints a variable. It says nothing of where its password belongs. */
static bool answers_for_any_host(const struct git_login *login, const char *password,
				 int64_t deadline_ms)
{
	struct strlist answer = STRLIST_INIT;
	struct error err;
	bool any = fill(login, "https://any-host.invalid", deadline_ms, &answer, &err) == 0
			   ? text_is(answer.items[1], password)
			   : clock_steady_ms() >= deadline_ms;

	strlist_release(&answer);
	return any;
}

int git_login_fill(const struct git_login *login, const struct host_port *site, bool tls,
		   const char *repository, struct strlist *answer, struct error *err)
{
	static const char *const loopback[] = { "localhost", "127.0.0.1", "::1" };
	int64_t deadline_ms = clock_steady_ms() + CREDENTIALS_FETCH_SECONDS * 1000L;
	const char *scheme = tls ? "https:" : "http:", *remote = find_remote(login, site, scheme);
	size_t tries = text_is(site->host, "localhost") ? COUNT_OF(loopback) : 1;
	struct host_port spelled = *site;
	char host[HOST_PORT_TEXT_SIZE];
	int rc = -1;

	if (!login->git)
		return error_set(err, "no git is on the PATH, outside the folders that the "
				      "sandbox can write");
	for (size_t i = 0; i < tries && rc < 0; i++) {
		if (i)
			text_copy(spelled.host, sizeof(spelled.host), loopback[i]);
		char *url = make_url(scheme, remote, &spelled, repository);
		rc = fill(login, url, deadline_ms, answer, err);
		free(url);
	}
	host_port_format(site, tls ? 443 : 80, host);
	if (rc < 0 && err->code == ECHILD)
		return error_set(err,
				 "git has no stored login for %s//%s; log in once outside the "
				 "sandbox, with a credential helper%s",
				 scheme, host,
				 login->refused_helper
					 ? " of your own: a repository's command is never run there"
					 : "");
	if (rc == 0 && !remote && login->remotes.count &&
	    answers_for_any_host(login, answer->items[1], deadline_ms))
		return error_set(err,
				 "git's helper gives the same password for every host, so it goes "
				 "only to the workspace's remotes; set the helper as "
				 "credential.%s//%s.helper if it is for that host",
				 scheme, host);
	return rc;
}
