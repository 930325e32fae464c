#include "reviewer/model/monitor.h"

#include "policy/base/message.h"

#include <sys/prctl.h>

enum { OPEN_TIMEOUT_MS = 2000 };

/* What the monitor has found in the configuration. */
struct allowlist {
	const struct monitor_options *options;
	json_t *files;       /* an object, as a set of paths */
	json_t *rules;       /* the same, of folders */
	json_t *tenants;     /* the same, of tenants' files */
	struct map commands; /* hash -> struct model_choice */
};

/* The reviewer's end. Like its confinement, it belongs to the whole process. */
static struct loop_watch channel = { .fd = -1 };

static void hash_command(const struct model_choice *choice, char hex[HASH_HEX_SIZE])
{
	struct hash hash;

	hash_init(&hash);
	hash_add_field(&hash, choice->model);
	for (size_t i = 0; i < choice->provider.command.count; i++)
		hash_add_field(&hash, choice->provider.command.items[i]);
	hash_finish(&hash, hex);
}

static void add_path(json_t *set, const char *path)
{
	if (path)
		json_object_set_new_nocheck(set, path, json_true());
}

/* Returns whether it has borrowed from config. Only the server's own names keys and tenants. */
static bool allow_config(struct allowlist *allowed, const struct config *config, bool is_own)
{
	struct model_choice choices[MODEL_CHOICE_MAX];
	int count = model_choice_list(config, allowed->options->agent, choices, ERROR_IGNORED);
	size_t before = allowed->commands.count;
	const char *name;
	json_t *file;

	add_path(allowed->rules, config->rules_folder);
	for (int i = 0; i < count; i++) {
		char hex[HASH_HEX_SIZE];

		add_path(allowed->files, choices[i].provider.ca_file);
		hash_command(&choices[i], hex);
		if (choices[i].provider.wire_api == WIRE_COMMAND &&
		    !map_get(&allowed->commands, hex))
			map_put(&allowed->commands, hex,
				memcpy(mem_alloc(sizeof(*choices)), &choices[i], sizeof(*choices)));
	}
	if (is_own) {
		add_path(allowed->files, config->file);
		add_path(allowed->files, config->server.tls_cert);
		add_path(allowed->files, config->server.tls_key);
		json_object_foreach (config->server.tenants, name, file)
			add_path(allowed->tenants, json_string_value(file));
	}
	return allowed->commands.count > before;
}

/* The reviewer reads a configuration file when it loads it, so the monitor then does too. */
static void follow_reload(struct allowlist *allowed, const char *path)
{
	const struct config_source tenant = { .file = path };
	bool is_own = text_is(path, allowed->options->config->file);
	struct config *config;

	if ((is_own || json_object_get(allowed->tenants, path)) &&
	    config_load(&config, is_own ? allowed->options->source : &tenant, ERROR_IGNORED) == 0 &&
	    !allow_config(allowed, config, is_own))
		config_free(config);
}

/* Any visible file in a rules folder, since one with another name is searched for unread rules. */
static bool may_open(const struct allowlist *allowed, const char *path)
{
	const char *slash = strrchr(path, '/');

	return json_object_get(allowed->files, path) || json_object_get(allowed->tenants, path) ||
	       (slash && slash[1] && slash[1] != '.' &&
		json_object_getn(allowed->rules, path, (size_t)(slash - path)));
}

static void answer_open(struct allowlist *allowed, const char *path, int reply)
{
	int fd = -1, failure = EACCES;

	if (allowed->options->source && may_open(allowed, path)) {
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
		failure = errno;
		follow_reload(allowed, path);
	}
	packet_send(reply, &(struct packet){ &(struct iovec){ &failure, sizeof(failure) }, 1, &fd,
					     fd >= 0, 0 });
	close(fd);
}

/* Each command is waited for by a process of its own. */
static void answer_run(const struct allowlist *allowed, const char *hex, int requests,
		       const int fds[MONITOR_FDS])
{
	const struct model_choice *choice = map_get(&allowed->commands, hex);
	struct monitor_result result = { .status = -1 };
	pid_t child = choice ? fork() : -1;

	if (child > 0)
		return;
	if (child == 0) {
		close(requests);
		signal(SIGCHLD, SIG_DFL);
		result.status = command_runner_run(choice, fds, &result.error);
	} else {
		error_fill(&result.error, 0,
			   choice ? "cannot fork" : "the configuration has no such command");
	}
	send(fds[MONITOR_REPLY], &result, sizeof(result), MSG_NOSIGNAL | MSG_DONTWAIT);
	if (child == 0)
		_exit(0);
}

/* It ignores the signals that end the reviewer, which may still be draining, and dies with it. */
static int detach(int requests)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC), first = STDERR_FILENO + 1;
	sigset_t all;

	prctl(PR_SET_NAME, "approvd-monitor");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	signal(SIGCHLD, SIG_IGN);
	for (int fd = 0; fd < first; fd++)
		dup2(null, fd);
	dup2(requests, first);
	closefrom(first + 1);
	return first;
}

/* A request with one descriptor names a file to open; with MONITOR_FDS, a command by its hash. */
static void serve(int requests, const struct monitor_options *options)
{
	struct allowlist allowed = { .options = options,
				     .files = json_object(),
				     .rules = json_object(),
				     .tenants = json_object() };
	char request[PATH_MAX];
	const char *path;
	json_t *member;
	int fds[MESSAGE_MAX_FDS];
	struct iovec bytes = { request, sizeof(request) };
	struct packet packet = { .parts = &bytes, .part_count = 1, .fds = fds };

	allow_config(&allowed, options->config, true);
	json_object_foreach (options->source ? allowed.tenants : NULL, path, member)
		follow_reload(&allowed, path);
	add_path(allowed.files, CONFIG_REQUIREMENTS_FILE);
	add_path(allowed.rules, CONFIG_ADMIN_FOLDER "/rules");
	while (packet_receive(requests, &packet, 0) == sizeof(request)) {
		request[sizeof(request) - 1] = '\0';
		if (packet.fd_count == 1)
			answer_open(&allowed, request, fds[MONITOR_REPLY]);
		else if (packet.fd_count == MONITOR_FDS)
			answer_run(&allowed, request, requests, fds);
		while (packet.fd_count)
			close(fds[--packet.fd_count]);
	}
}

/* Returns the socket on which the answer comes, or -1 and errno. */
static int send_request(const char *name, int *fds, size_t count)
{
	char request[PATH_MAX] = "";
	int reply[2];

	text_copy(request, sizeof(request), name);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, reply) < 0)
		return -1;
	fds[MONITOR_REPLY] = reply[1];
	ssize_t sent = packet_send(
		channel.fd,
		&(struct packet){ &(struct iovec){ request, sizeof(request) }, 1, fds, count, 0 });
	close(reply[1]);
	if (sent == sizeof(request))
		return reply[0];
	close(reply[0]);
	return -1;
}

static int open_through_monitor(const char *path)
{
	int fds[MESSAGE_MAX_FDS], failure = ETIMEDOUT, reply = send_request(path, fds, 1);
	struct iovec bytes = { &failure, sizeof(failure) };
	struct packet packet = { .parts = &bytes, .part_count = 1, .fds = fds };

	if (reply < 0)
		return -1;
	if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){ reply, POLLIN, 0 }, 1, OPEN_TIMEOUT_MS)) > 0)
		packet_receive(reply, &packet, 0);
	close(reply);
	errno = failure;
	return packet.fd_count ? fds[0] : -1;
}

static void on_hangup(void *loop)
{
	loop_unwatch(loop, &channel);
}

int monitor_start(struct loop *loop, const struct monitor_options *options, struct error *err)
{
	int ends[2];
	pid_t child = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();

	if (child < 0)
		return error_errno(err, "cannot start the reviewer's monitor");
	if (child == 0) {
		serve(detach(ends[1]), options);
		_exit(0);
	}
	close(ends[1]);
	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	channel = (struct loop_watch){ .fd = ends[0], .ready = on_hangup, .arg = loop };
	if (options->source)
		buf_set_opener(open_through_monitor);
	return loop_watch(loop, &channel, EPOLLIN, err);
}

bool monitor_has_died(void)
{
	return channel.fd >= 0 && !channel.added;
}

int monitor_run(const struct model_choice *choice, int fds[MONITOR_FDS], struct error *err)
{
	char hex[HASH_HEX_SIZE];

	hash_command(choice, hex);
	int reply = send_request(hex, fds, MONITOR_FDS);
	return reply < 0 ? error_errno(err, "cannot reach the reviewer's monitor") : reply;
}
