/* An ssh that git starts. What runs outside is built afresh from the parts that are checked here.
 */
#include "sandbox/inspector/lift/lift_check.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
/* These choose a key or trust a server. None changes where the connection leads. */
#define KEPT_SETTINGS                                                                      \
	"addressfamily batchmode certificatefile connecttimeout hostkeyalgorithms "        \
	"identitiesonly identityfile kexalgorithms loglevel pubkeyaccepted* serveralive* " \
	"stricthostkeychecking *authentication preferredauthentications"
#define IDLE_SETTINGS "control* forward* clearallforwardings compression requesttty"

enum { REPOSITORY_MAX_BYTES = 1024 };

#define SERVICES "git-upload-pack git-upload-archive git-receive-pack git-lfs-authenticate"

/* Whatever the user's settings say, it forwards nothing and leaves no process behind. */
static char *const fixed_options[] = { "-axT",
				       "-oClearAllForwardings=yes",
				       "-oControlMaster=no",
				       "-oPermitLocalCommand=no",
				       "-oRemoteCommand=none",
				       "-oTunnel=no",
				       NULL };

struct git_call {
	struct lift_check *check;
	struct strlist arguments;
	const char *user, *port;
};

static void refuse_option(struct git_call *call, char letter, const char *value)
{
	lift_check_keep(call->check,
			"git's ssh does not take -%c %.100s outside; put that in ~/.ssh/config",
			letter, value);
}

/* As in ssh, the first value of each stands. */
static void add_setting(struct git_call *call, const char *setting)
{
	const size_t len = text_name_length(setting);
	const char *value = setting + len + strspn(setting + len, "= \t");
	char *name = mem_strndup(setting, len);

	for (char *at = name; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	if (text_is(name, "user"))
		call->user = call->user ? call->user : value;
	else if (text_is(name, "port"))
		call->port = call->port ? call->port : value;
	else if (text_list_matches(KEPT_SETTINGS, name) ||
		 (text_is(name, "sendenv") && text_is(value, "GIT_PROTOCOL")) ||
		 (text_is(name, "userknownhostsfile") && text_is(value, "/dev/null")))
		strlist_take(&call->arguments, mem_printf("-o%s=%s", name, value));
	else if (!text_list_matches(IDLE_SETTINGS, name))
		refuse_option(call, 'o', name);
	free(name);
}

static void add_option(struct git_call *call, char letter, const char *value)
{
	char *path = letter == 'i' && *value != '~' ? path_resolve(call->check->cwd, value) : NULL;

	if (letter == 'o')
		add_setting(call, value);
	else if (letter == 'l')
		call->user = call->user ? call->user : value;
	else if (letter == 'p')
		call->port = call->port ? call->port : value;
	else if (letter == 'i' || letter == 'F')
		strlist_take(&call->arguments, mem_printf("-%c%s", letter, path ? path : value));
	else if (letter == '4' || letter == '6')
		strlist_take(&call->arguments, mem_printf("-%c", letter));
	else if (!strchr("aACqTvx", letter))
		refuse_option(call, letter, value);
	free(path);
}

/* Returns the destination, which is the one operand among the first count words. */
static const char *read_options(struct git_call *call, size_t count)
{
	char *const *argv = call->check->argv.items;
	const char *destination = "";

	for (size_t i = 1; i < count; i++) {
		const char *at = argv[i];

		if (*at != '-')
			destination = at;
		else if (!text_is(at, "--"))
			for (bool ended = false; !ended && *++at;) {
				ended = strchr(SSH_VALUE_OPTIONS, *at);
				add_option(call, *at, !ended ? "" : at[1] ? at + 1 : argv[++i]);
			}
	}
	return destination;
}

static bool is_plain(const char *text, const char *others)
{
	for (const char *at = text; *at; at++)
		if (!strchr(LETTERS, *at) && !strchr(others, *at))
			return false;
	return *text && *text != '-';
}

/* Changes words. No shell at the other end finds more in the result than a name. */
static const char *read_repository(char *words, bool is_lfs, const char **operation)
{
	char *space = strrchr(words, ' ');

	if (is_lfs && (!space || !text_list_has("upload download", space + 1)))
		return NULL;
	if (is_lfs) {
		*space = '\0';
		*operation = space + 1;
	}
	const bool quoted = *words == '\'' && words[1] && text_ends(words, "'");
	if (quoted)
		words[strlen(words) - 1] = '\0';
	words += quoted;
	for (const char *at = words; *at; at++)
		if (!(*at & 0x80) && !strchr(LETTERS "-_./~+@%:,=", *at) && (*at != ' ' || is_lfs))
			return NULL;
	return *words && *words != '-' && strlen(words) <= REPOSITORY_MAX_BYTES ? words : NULL;
}

static void describe(struct git_call *call, const char *service, const char *target, char *operands)
{
	const char *operation = NULL, *at = strrchr(target, '@'), *host = at ? at + 1 : target;
	const char *repository =
		read_repository(operands, text_starts(service, "git-lfs-"), &operation);
	char *user = call->user ? mem_strdup(call->user)
				: mem_strndup(target, at ? (size_t)(at - target) : 0);
	int64_t port = 0;

	if (!repository || !is_plain(host, "-_.:") || (*user && !is_plain(user, "-_.+@")) ||
	    (call->port && text_to_int(call->port, 1, UINT16_MAX, &port, ERROR_IGNORED) < 0)) {
		lift_check_keep(call->check, "the host, port, user or repository is no plain name");
		free(user);
		return;
	}
	char *login = mem_printf("%s%s%s", user, *user ? "@" : "", host);
	char *command = operation ? mem_printf("%s %s %s", service, repository, operation)
				  : mem_printf("%s '%s'", service, repository);
	char *url = port ? mem_printf("ssh://%s:%d%s%s", login, (int)port,
				      *repository == '/' ? "" : "/", repository)
			 : mem_printf("%s:%s", login, repository);
	if (port)
		strlist_take(&call->arguments, mem_printf("-p%d", (int)port));
	strlist_add_all(&call->arguments, (char *[]){ "--", login, command, NULL });
	json_t *out = jsonx_table(call->check->inspection->details, "git_ssh");
	json_object_set_new(out, "arguments", jsonx_texts(call->arguments.items));
	json_object_set_new(out, "lfs", json_boolean(operation));
	json_object_set_new(out, "read",
			    json_pack("{sssosssb}", "method", service, "path",
				      jsonx_text(repository), "credential", "ssh", "read", true));
	if (text_is(service, "git-receive-pack"))
		jsonx_set_text(jsonx_table(out, "push"), "url", url);
	free(url);
	free(command);
	free(login);
	free(user);
}

void lift_check_git_ssh(struct lift_check *check, size_t command)
{
	struct git_call call = { check, .user = NULL };
	struct buf line = BUF_INIT;

	for (size_t i = command; i < check->argv.count; i++)
		buf_printf(&line, "%s%s", i > command ? " " : "", check->argv.items[i]);
	char *words = buf_take(&line), *operands = words;
	if (text_starts(words, "git "))
		words[strlen("git")] = '-';
	const char *service = strsep(&operands, " ");
	/* Its uploads could not be judged. Inside it fails, and git-lfs goes on by HTTP. */
	if (text_is(service, "git-lfs-transfer"))
		check->inspection->may_lift = false;
	strlist_add_all(&call.arguments, fixed_options);
	if (operands && text_list_has(SERVICES, service))
		describe(&call, service, read_options(&call, command), operands);
	strlist_release(&call.arguments);
	free(words);
}
