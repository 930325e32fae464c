#include "sandbox/cli/credentials/credential_finder.h"

#include "policy/base/program.h"
#include "sandbox/cli/credentials/git_login.h"
#include "sandbox/cli/credentials/git_ssh_login.h"
#include "sandbox/cli/credentials/logins.h"
#include "sandbox/cli/credentials/trust.h"
#include "sandbox/cli/credentials/user_program.h"
#include "sandbox/cli/run/run.h"
#include "sandbox/helper_main.h"
#include "sandbox/inspector/inspector_protocol.h"
#include "sandbox/supervisor/network/credentials_protocol.h"

#include <stdatomic.h>
#include <sys/prctl.h>

/* A helper's token may be short-lived, so it is asked again after this long. */
enum { FETCHED_KEEP_MS = 5 * 60 * 1000, VALUE_MAX_BYTES = 16 << 10, SSH_PORT = 22 };
/* A command chooses the repositories, and each has its own answer. Past this all are dropped. */
enum { FETCHED_MAX = 64 };

struct fetched {
	struct strlist answer; /* the user, or "", and the value */
	int64_t until_ms;
};

struct shared_logins {
	struct logins logins;
	atomic_size_t users;
};

struct credential_finder {
	json_t *declared;
	struct plan plan;
	struct config config;
	pthread_mutex_t read_lock;
	struct shared_logins *shared;
	struct git_login git;
	struct git_ssh_login ssh;
	struct trust_files trust;
	pthread_mutex_t fetch_lock; /* so that a keyring asks the user once */
	struct map fetched;
};

static void describe(void *arg, struct message *message)
{
	const struct run_setup *setup = arg;

	inspector_setup_add(message, setup->plan, setup->config);
	message_add_texts(message, setup->plan->decoy_variables.items);
	message_add_json(message, setup->credentials);
}

struct helper *credential_finder_new(const struct run_setup *setup, struct terminal *terminal)
{
	static char *const argv[] = { PROGRAM_SELF, "credential-finder", NULL };

	return helper_new(&(struct helper_options){ .name = "credential finder",
						    .argv = argv,
						    .env = environ,
						    .describe = describe,
						    .arg = (void *)setup,
						    .terminal = terminal,
						    .more_seconds = CREDENTIALS_FETCH_SECONDS });
}

static int set_up(void *arg, struct message *setup, struct error *err)
{
	struct credential_finder *finder = arg;

	inspector_setup_take(setup, &finder->plan, &finder->config);
	message_take_texts(setup, &finder->plan.decoy_variables);
	finder->declared = message_take_json(setup);
	if (message_check(setup, err) < 0 || helper_end_with_supervisor(err) < 0)
		return -1;
	signal(SIGCHLD, SIG_DFL);
	return 0;
}

static void drop_logins(struct shared_logins *shared)
{
	if (!shared || --shared->users)
		return;
	logins_release(&shared->logins);
	free(shared);
}

/* Read at first need, and again once the user has logged in anew. Drop them afterwards. */
static struct shared_logins *borrow_logins(struct credential_finder *finder)
{
	pthread_mutex_lock(&finder->read_lock);
	struct shared_logins *shared = finder->shared;
	if (!shared)
		git_login_init(&finder->git, &finder->plan);
	if (!shared || !logins_are_current(&shared->logins)) {
		drop_logins(shared);
		shared = finder->shared = mem_alloc(sizeof(*shared));
		*shared = (struct shared_logins){
			{ .plan = &finder->plan, .declared = finder->declared }, 1
		};
		logins_pair(&shared->logins);
	}
	shared->users++;
	pthread_mutex_unlock(&finder->read_lock);
	return shared;
}

static void take_site(struct message *question, struct host_port *site)
{
	const char *host = message_take_text(question);

	text_copy(site->host, sizeof(site->host), host ? host : "");
	site->port = (int)message_take_int(question, 1, UINT16_MAX);
	logins_normalize(site);
}

static bool is_bound(const struct login *login, const struct host_port *site)
{
	char *pattern = (char *)login->site.host;

	return login->decoy && (!login->site.port || login->site.port == site->port) &&
	       domain_find(&(struct strlist){ &pattern, 1, 0 }, site->host);
}

static bool is_named_plain(const struct logins *logins, const struct host_port *site)
{
	char *text = mem_printf("%s:%d", site->host, site->port);
	bool named = strlist_has(&logins->plain_sites, text);

	free(text);
	return named;
}

/* A login that names no port is no reason to take ssh, or a local database, for HTTP. */
static bool may_speak_http(const struct logins *logins, const struct host_port *site)
{
	if (text_is(site->host, "localhost"))
		return site->port == 443 || is_named_plain(logins, site);
	return site->port != SSH_PORT;
}

static int find(struct credential_finder *finder, const struct logins *logins,
		struct message *question, struct message *answer, struct error *err)
{
	struct strlist names = STRLIST_INIT, decoys = STRLIST_INIT;
	struct host_port site;

	take_site(question, &site);
	bool for_git = message_take_flag(question) || git_login_has_remote(&finder->git, &site);
	if (message_check(question, err) < 0)
		return -1;
	for (size_t i = 0; i < logins->count; i++) {
		const struct login *login = &logins->items[i];

		if (is_bound(login, &site) && !strlist_has(&decoys, login->decoy) &&
		    (login->site.port || for_git || may_speak_http(logins, &site))) {
			strlist_add(&names, login->name);
			strlist_add(&decoys, login->decoy);
		}
	}
	if (for_git) {
		strlist_add(&names, "git");
		strlist_add(&decoys, COMMAND_ENV_GIT_DECOY);
	}
	git_ssh_login_list(&finder->ssh, &site, &names, &decoys);
	message_add_texts(answer, names.items);
	message_add_texts(answer, decoys.items);
	strlist_release(&names);
	strlist_release(&decoys);
	return 0;
}

static int run_command(const struct credential_finder *finder, const struct login *login,
		       struct strlist *answer, struct error *err)
{
	struct strlist env = STRLIST_INIT, argv = STRLIST_INIT;
	const char *search_path = NULL;
	struct buf output = BUF_INIT;
	int rc = -1;

	user_program_env(&env, &finder->plan);
	for (size_t i = 0; i < env.count; i++)
		if (text_starts(env.items[i], "PATH="))
			search_path = env.items[i] + strlen("PATH=");
	const char *name = login->command.items[0];
	char *expanded = *name == '~' ? path_expand("/", name) : NULL;
	char *program = program_find(expanded ? expanded : name, search_path, "/");
	if (program) {
		strlist_take(&argv, program);
		strlist_add_all(&argv, login->command.items + 1);
		rc = user_program_run(
			&(struct user_program){ &finder->plan, argv.items, env.items,
						.deadline_ms = clock_steady_ms() +
							       CREDENTIALS_FETCH_SECONDS * 1000L },
			&output, err);
	} else {
		error_fill(err, 0, "%s is not found outside the folders that the sandbox can write",
			   name);
	}
	strlist_add(answer, "");
	strlist_take(answer, mem_strndup(buf_text(&output), strcspn(buf_text(&output), "\r\n")));
	buf_release(&output);
	strlist_release(&argv);
	strlist_release(&env);
	free(expanded);
	return rc;
}

static int check_value(const char *value, struct error *err)
{
	if (!*value || strlen(value) > VALUE_MAX_BYTES)
		return error_set(err, "its value is empty, or longer than %d bytes",
				 VALUE_MAX_BYTES);
	for (; *value; value++)
		if (iscntrl((unsigned char)*value))
			return error_set(err, "its value holds a control character");
	return 0;
}

/* What one request asks for. With no login, it is git's. */
struct fetch {
	struct host_port site;
	bool tls;
	const struct login *login;
	char *repository;
};

static void fetched_free(void *fetched)
{
	strlist_release(&((struct fetched *)fetched)->answer);
	free(fetched);
}

static int fetch_outside(struct credential_finder *finder, const struct fetch *fetch,
			 struct message *answer, struct error *err)
{
	char *key = fetch->login ? text_shell_line(fetch->login->command.items)
				 : mem_printf("%d %s:%d%s", fetch->tls, fetch->site.host,
					      fetch->site.port, fetch->repository);
	int rc = 0;

	pthread_mutex_lock(&finder->fetch_lock);
	if (finder->fetched.count >= FETCHED_MAX && !map_get(&finder->fetched, key)) {
		map_release(&finder->fetched, fetched_free);
		finder->fetched = (struct map){ 0 };
	}
	struct fetched *fetched = map_get_or_add(&finder->fetched, key, sizeof(*fetched));
	if (clock_steady_ms() >= fetched->until_ms) {
		strlist_release(&fetched->answer);
		rc = fetch->login ? run_command(finder, fetch->login, &fetched->answer, err)
				  : git_login_fill(&finder->git, &fetch->site, fetch->tls,
						   fetch->repository, &fetched->answer, err);
		if (rc == 0 && (rc = check_value(fetched->answer.items[1], err)) == 0)
			fetched->until_ms = clock_steady_ms() + FETCHED_KEEP_MS;
	}
	if (rc == 0) {
		message_add_text(answer, fetch->login ? NULL : fetched->answer.items[0]);
		message_add_text(answer, fetched->answer.items[1]);
	} else {
		fetched_free(map_remove(&finder->fetched, key));
	}
	pthread_mutex_unlock(&finder->fetch_lock);
	free(key);
	return rc;
}

static bool allows_plain(const struct logins *logins, const struct login *login,
			 const struct host_port *site)
{
	return login->scheme == LOGIN_PLAIN ||
	       (login->scheme == LOGIN_UNSTATED &&
		(text_is(site->host, "localhost") || is_named_plain(logins, site)));
}

static int find_login(const struct logins *logins, struct fetch *fetch, const char *decoy,
		      struct error *err)
{
	error_fill(err, 0, "no credential is bound to %s", fetch->site.host);
	for (size_t i = 0; i < logins->count; i++) {
		const struct login *login = &logins->items[i];

		if (!is_bound(login, &fetch->site) || !text_is(login->decoy, decoy))
			continue;
		if (fetch->tls || allows_plain(logins, login, &fetch->site)) {
			fetch->login = login;
			return 0;
		}
		error_fill(err, 0,
			   "the credential %s goes only over TLS, since it was not stored for "
			   "http://%s:%d",
			   login->name, fetch->site.host, fetch->site.port);
	}
	return -1;
}

static int answer_fetch(struct credential_finder *finder, const struct logins *logins,
			struct message *question, struct message *answer, struct error *err)
{
	struct fetch fetch = { 0 };

	take_site(question, &fetch.site);
	fetch.tls = message_take_flag(question);
	const char *path = message_take_text(question), *decoy = message_take_text(question);
	if (message_check(question, err) < 0)
		return -1;
	char *token = path && decoy ? git_ssh_login_find(&finder->ssh, &fetch.site, fetch.tls, path,
							 decoy)
				    : NULL;
	if (token) {
		message_add_text(answer, NULL);
		message_add_text(answer, token);
		int rc = check_value(token, err);
		free(token);
		return rc;
	}
	if (text_is(decoy, COMMAND_ENV_GIT_DECOY)) {
		fetch.repository = git_login_repository(path ? path : "");
		int rc = fetch.repository ? fetch_outside(finder, &fetch, answer, err)
					  : error_set(err, "the path names no git repository");
		free(fetch.repository);
		return rc;
	}
	if (find_login(logins, &fetch, decoy, err) < 0)
		return -1;
	if (fetch.login->command.count ? fetch_outside(finder, &fetch, answer, err) < 0
				       : check_value(fetch.login->value, err) < 0)
		return error_wrap(err, "the credential %s", fetch.login->name);
	if (!fetch.login->command.count) {
		message_add_text(answer, NULL);
		message_add_text(answer, fetch.login->value);
	}
	return 0;
}

static void serve(void *arg, int socket)
{
	struct credential_finder *finder = arg;
	struct message question = { 0 }, answer = { 0 };
	struct error err;
	int rc = message_receive(socket, &question, &err);

	answer.kind = question.kind;
	/* A run that only wants the certificates pays for no more. */
	struct shared_logins *shared =
		question.kind == CREDENTIALS_TRUST ? NULL : borrow_logins(finder);
	if (rc == 0 && question.kind == CREDENTIALS_FIND)
		rc = find(finder, &shared->logins, &question, &answer, &err);
	else if (rc == 0 && question.kind == CREDENTIALS_TRUST)
		rc = trust_answer(&finder->trust, &question, &answer, &err);
	else if (rc == 0 &&
		 (question.kind == CREDENTIALS_SSH_HOST || question.kind == CREDENTIALS_SSH_LFS))
		rc = git_ssh_login_answer(&finder->ssh, &finder->plan, &question, &answer, &err);
	else if (rc == 0)
		rc = answer_fetch(finder, &shared->logins, &question, &answer, &err);
	if (rc < 0 || message_send(socket, &answer, &err) < 0)
		message_send_error(socket, &err);
	drop_logins(shared);
	message_release(&question);
	message_release(&answer);
}

void credential_finder_serve(void)
{
	struct credential_finder finder = { .trust.lock = PTHREAD_MUTEX_INITIALIZER,
					    .ssh.lock = PTHREAD_MUTEX_INITIALIZER,
					    .read_lock = PTHREAD_MUTEX_INITIALIZER,
					    .fetch_lock = PTHREAD_MUTEX_INITIALIZER };

	confine_memory();
	prctl(PR_SET_NAME, "approvd-logins");
	helper_main(&(struct helper_program){ set_up, serve, &finder });
}
