#include "sandbox/cli/credentials/git_ssh_login.h"

#include "sandbox/cli/credentials/logins.h"
#include "sandbox/cli/credentials/user_program.h"
#include "sandbox/supervisor/network/credentials_protocol.h"

/* A connection knows its decoys from its start, so these stand for each later token too. */
static char *const decoys[] = { "approvd-lfs-download-decoy", "approvd-lfs-upload-decoy" };

/* `ssh -G` prints each setting as its name, a space and its value. */
static char *find_setting(const struct buf *output, const char *label)
{
	const char *found = strstr(buf_text(output), label);

	found = found ? found + strlen(label) : "";
	return mem_strndup(found, strcspn(found, "\n"));
}

static int add_host(const struct buf *output, struct message *answer, struct error *err)
{
	char *name = find_setting(output, "\nhostname "), *number = find_setting(output, "\nport ");
	char host[DOMAIN_SIZE];
	int64_t port = 0;
	const int rc = domain_normalize(name, host, err) < 0
			       ? -1
			       : text_to_int(number, 1, UINT16_MAX, &port, err);

	message_add_text(answer, rc == 0 ? host : NULL);
	message_add_int(answer, port);
	free(name);
	free(number);
	return rc < 0 ? error_wrap(err, "ssh names no host to connect to") : 0;
}

/* The answer is made anew, so that nothing else that the server said goes inside. */
static int add_token(struct git_ssh_login *login, const struct buf *output, const char *decoy,
		     int client, struct error *err)
{
	json_t *json = jsonx_parse(buf_text(output), output->len, ERROR_IGNORED), *value;
	const char *href = jsonx_get_text(json, "href"), *name;
	json_t *shown = json_object();
	struct buf text = BUF_INIT;
	struct host_port site;
	int rc = 0;

	if (!host_port_of_website(&site, href) || strpbrk(href, "@?#"))
		rc = error_set(err, "git-lfs-authenticate gave no plain URL");
	json_object_foreach (json_object_get(json, "header"), name, value) {
		const char *header = json_string_value(value);
		const char *token =
			header && strchr(header, ' ') ? strchr(header, ' ') + 1 : header;

		if (rc < 0 || !token || strcasecmp(name, "Authorization") != 0)
			continue;
		json_object_set_new(jsonx_table(shown, "header"), name,
				    json_sprintf("%.*s%s", (int)(token - header), header, decoy));
		pthread_mutex_lock(&login->lock);
		login->tokens = login->tokens ? login->tokens : json_object();
		jsonx_set_text(jsonx_table(login->tokens, decoy), href, token);
		pthread_mutex_unlock(&login->lock);
	}
	jsonx_set_text(shown, "href", href);
	jsonx_set_text(shown, "expires_at", jsonx_get_text(json, "expires_at"));
	jsonx_set_int(shown, "expires_in", jsonx_get_int(json, "expires_in"));
	jsonx_dump(&text, shown);
	if (rc == 0)
		rc = buf_write_fd(&text, client, "git-lfs", err);
	buf_release(&text);
	json_decref(shown);
	json_decref(json);
	return rc;
}

int git_ssh_login_answer(struct git_ssh_login *login, const struct plan *plan,
			 struct message *question, struct message *answer, struct error *err)
{
	struct strlist words = STRLIST_INIT, argv = STRLIST_INIT, env = STRLIST_INIT;
	const bool is_lfs = question->kind == CREDENTIALS_SSH_LFS;
	struct buf output = BUF_INIT;

	message_take_texts(question, &words);
	int rc = words.count < 2 || question->fd_count != is_lfs
			 ? error_set(err, "the question is malformed")
			 : message_check(question, err);
	if (rc == 0) {
		strlist_add(&argv, words.items[0]);
		/* No name is looked up before the review. */
		if (!is_lfs)
			strlist_add_all(&argv,
					(char *[]){ "-G", "-oCanonicalizeHostname=no", NULL });
		strlist_add_all(&argv, words.items + 1);
		user_program_env(&env, plan);
		rc = user_program_run(
			&(struct user_program){ plan, argv.items, env.items,
						.deadline_ms = clock_steady_ms() +
							       CREDENTIALS_FETCH_SECONDS * 1000L },
			&output, err);
	}
	if (rc == 0)
		rc = is_lfs ? add_token(login, &output,
					decoys[text_ends(words.items[words.count - 1], " upload")],
					question->fds[0], err)
			    : add_host(&output, answer, err);
	buf_release(&output);
	strlist_release(&words);
	strlist_release(&argv);
	strlist_release(&env);
	return rc;
}

static bool is_at(const char *href, const struct host_port *site)
{
	struct host_port named;

	if (!host_port_of_website(&named, href))
		return false;
	logins_normalize(&named);
	return named.port == site->port && text_is(named.host, site->host);
}

void git_ssh_login_list(struct git_ssh_login *login, const struct host_port *site,
			struct strlist *names, struct strlist *bound)
{
	const char *href;
	json_t *token;
	bool found = false;

	pthread_mutex_lock(&login->lock);
	for (size_t i = 0; i < COUNT_OF(decoys); i++)
		json_object_foreach (json_object_get(login->tokens, decoys[i]), href, token)
			found |= is_at(href, site);
	pthread_mutex_unlock(&login->lock);
	for (size_t i = 0; found && i < COUNT_OF(decoys); i++) {
		strlist_add(names, "git-lfs");
		strlist_add(bound, decoys[i]);
	}
}

/* A server takes objects at paths of its own, so the nearest repository's token is the one. */
char *git_ssh_login_find(struct git_ssh_login *login, const struct host_port *site, bool tls,
			 const char *path, const char *decoy)
{
	const char *href, *best = NULL;
	size_t longest = 0;
	json_t *token;

	pthread_mutex_lock(&login->lock);
	json_object_foreach (json_object_get(login->tokens, decoy), href, token) {
		const char *own = strchrnul(strstr(href, "://") + strlen("://"), '/');
		size_t len = 0;

		while (own[len] && own[len] == path[len])
			len++;
		if (is_at(href, site) && (tls || text_starts(href, "http:")) && len >= longest) {
			best = json_string_value(token);
			longest = len;
		}
	}
	char *found = best ? mem_strdup(best) : NULL;
	pthread_mutex_unlock(&login->lock);
	return found;
}
