/*
 * The reviewer's socket is named by a hash of all that its verdicts depend on, so a changed file or
 * key leads to another reviewer and the old one idles out. The launcher binds that socket under a
 * lock and hands it over, so however many launchers race, one reviewer starts.
 */
#include "sandbox/supervisor/reviewer_client.h"

#include "policy/base/backoff.h"
#include "policy/base/program.h"
#include "policy/base/url.h"
#include "policy/config/model_choice.h"
#include "policy/entry.h"
#include "sandbox/plan/plan.h"

#include <sys/file.h>
#include <sys/un.h>
#include <sys/utsname.h>

enum {
	NAME_DIGITS = 32,
	START_SECONDS = 30,
	WAIT_SECONDS = 25, /* below what load balancers take for an idle connection */
	SLACK_MS = 15000,  /* beyond the reviewer's own deadlines */
	PAUSE_MS = 50,
	REPLY_MAX_BYTES = 1 << 20,
	BATCH_BYTES = 1 << 20,
};

struct reviewer_client {
	const struct config *config;
	char *program;
	char *folder;
	char key[HASH_HEX_SIZE]; /* of what cannot change while this process lives */
	struct strlist args;
	struct strlist environment;
};

struct socket_address {
	int folder;
	char name[HASH_HEX_SIZE];
	struct sockaddr_un un;
};

/* A model may be a program, so no search path may lead to where a sandbox could leave code. */
static void make_environment(struct strlist *settings, const json_t *agent_api,
			     const struct plan *plan, struct hash *key)
{
	struct buf text = BUF_INIT;

	for (char **setting = environ; *setting; setting++)
		if (!text_starts(*setting, AGENT_API_VARIABLE "="))
			search_path_add_guarded(settings, plan, *setting);
	for (size_t i = 0; i < settings->count; i++)
		if (search_path_is_variable(settings->items[i]))
			hash_add_field(key, settings->items[i]);
	if (!agent_api)
		return;
	jsonx_add_texts(settings, json_object_get(agent_api, "client_env"));
	buf_add_text(&text, AGENT_API_VARIABLE "=");
	jsonx_dump(&text, agent_api);
	hash_add_field(key, text.data);
	strlist_take(settings, buf_take(&text));
}

/* A home folder may be shared by machines or containers that see other files and networks. */
static void hash_machine(struct hash *hash)
{
	static const char *const spaces[] = { "/proc/self/ns/net", "/proc/self/ns/mnt" };
	struct utsname machine;
	struct stat status;

	if (uname(&machine) == 0)
		hash_add_field(hash, machine.nodename);
	for (size_t i = 0; i < COUNT_OF(spaces); i++)
		if (stat(spaces[i], &status) == 0)
			hash_add(hash, &status.st_ino, sizeof(status.st_ino));
}

struct reviewer_client *reviewer_client_new(const struct config *config,
					    const struct config_source *source, const char *agent,
					    const struct plan *plan)
{
	struct reviewer_client *client = mem_alloc(sizeof(*client));
	const char *secret = config->server.webhook_secret_env;
	struct hash hash;

	hash_init(&hash);
	hash_add_field(&hash, APPROVD_VERSION);
	hash_add_field(&hash, config->hash);
	hash_add_field(&hash, config->db);
	hash_add_field(&hash, secret ? getenv(secret) : NULL);
	hash_add_field(&hash, getenv("APPROVD_TOKEN"));
	hash_add_field(&hash, getenv("APPROVD_IDLE_SECONDS"));
	model_choice_hash(config, agent, &hash);
	hash_machine(&hash);
	make_environment(&client->environment, config->agent_api, plan, &hash);
	hash_finish(&hash, client->key);
	client->config = config;
	client->program = program_own(LOCAL_REVIEWER_PROGRAM);
	client->folder = path_state("run");
	config_source_add_args(source, &client->args);
	if (agent)
		strlist_take(&client->args, mem_printf("--agent=%s", agent));
	return client;
}

void reviewer_client_free(struct reviewer_client *client)
{
	if (!client)
		return;
	free(client->program);
	free(client->folder);
	strlist_release(&client->args);
	strlist_release(&client->environment);
	free(client);
}

static int open_folder(const char *path, struct error *err)
{
	struct stat status;

	if (path_make_folders(path, err) < 0)
		return -1;
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return error_errno(err, "cannot open %s", path);
	/* Whoever could put a socket there could answer with an allow. */
	if (fstat(fd, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & 077))
		return fd;
	close(fd);
	return error_set(err, "%s must belong to you and be closed to others (mode 700)", path);
}

static int address_init(struct socket_address *address, const struct reviewer_client *client,
			struct error *err)
{
	const struct config *config = client->config;
	struct hash hash;

	*address = (struct socket_address){ .folder = open_folder(client->folder, err),
					    .un.sun_family = AF_UNIX };
	if (address->folder < 0)
		return -1;
	hash_init(&hash);
	hash_add_field(&hash, client->key);
	stamp_file(&hash, client->program);
	stamp_config(&hash, config->file);
	/* A confined reviewer cannot open a file that has been replaced. */
	if (config->endpoint_ca_file)
		stamp_file(&hash, config->endpoint_ca_file);
	for (size_t i = 0; i < config->provider_count; i++)
		if (config->providers[i].ca_file)
			stamp_file(&hash, config->providers[i].ca_file);
	hash_finish(&hash, address->name);
	address->name[NAME_DIGITS] = '\0';
	/* sun_path holds 108 bytes, and the folder's own path may be longer. */
	snprintf(address->un.sun_path, sizeof(address->un.sun_path), "/proc/self/fd/%d/%s",
		 address->folder, address->name);
	return 0;
}

static int connect_to(const struct socket_address *address, struct error *err)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd >= 0 && TEMP_FAILURE_RETRY(connect(fd, (const struct sockaddr *)&address->un,
						  sizeof(address->un))) == 0)
		return fd;
	error_errno(err, "cannot connect to the local reviewer");
	close(fd);
	return -1;
}

static int listen_at(const struct socket_address *address, struct error *err)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	unlinkat(address->folder, address->name, 0);
	if (fd >= 0 && bind(fd, (const struct sockaddr *)&address->un, sizeof(address->un)) == 0 &&
	    listen(fd, SOMAXCONN) == 0)
		return fd;
	error_errno(err, "cannot make the local reviewer's socket");
	close(fd);
	return -1;
}

/* It gets the listening socket as stdin, and nothing else of ours but the environment. */
static int start(const struct reviewer_client *client, const struct socket_address *address,
		 int report, struct error *err)
{
	struct strlist argv = STRLIST_INIT;
	int listening = listen_at(address, err);
	pid_t pid;

	if (listening < 0)
		return -1;
	strlist_add(&argv, client->program);
	strlist_add(&argv, "local");
	strlist_take(&argv, mem_printf("--socket=%s/%s", client->folder, address->name));
	strlist_add_all(&argv, client->args.items);
	int rc = program_spawn(&pid, argv.items, client->environment.items,
			       (int[]){ listening, report, report }, "/", err);
	/* It forks at once, and the child is the reviewer. */
	if (rc == 0)
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	strlist_release(&argv);
	close(listening);
	return rc;
}

/* A reviewer that is ready says so with a NUL. Anything else is why it is not. */
static int await_ready(int report, struct error *err)
{
	const struct timeval timeout = { .tv_sec = START_SECONDS };
	char text[sizeof(err->text)] = "";
	size_t len = 0;
	ssize_t got;

	setsockopt(report, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	while ((got = TEMP_FAILURE_RETRY(read(report, text + len, sizeof(text) - 1 - len))) > 0) {
		len += (size_t)got;
		if (text[len - 1] == '\0')
			return 0;
	}
	if (len > 0)
		return error_set(err, "%.*s", (int)(len - (text[len - 1] == '\n')), text);
	return error_set(err, "the local reviewer %s",
			 got < 0 ? "did not start in time" : "ended as it started");
}

static int connect_or_start(const struct reviewer_client *client,
			    const struct socket_address *address, struct error *err)
{
	bool started = false;
	int report[2], fd;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, report) < 0)
		return error_errno(err, "cannot start the local reviewer");
	/* Where locks fail, a race costs a second reviewer and nothing else. */
	TEMP_FAILURE_RETRY(flock(address->folder, LOCK_EX));
	fd = connect_to(address, err);
	if (fd < 0)
		started = start(client, address, report[1], err) == 0;
	flock(address->folder, LOCK_UN);
	close(report[1]);
	if (started && await_ready(report[0], err) == 0)
		fd = connect_to(address, err);
	close(report[0]);
	return fd;
}

/* If the reviewer cannot start, the error is its own. */
static int open_connection(const struct reviewer_client *client, struct error *err)
{
	struct socket_address address;

	if (address_init(&address, client, err) < 0)
		return -1;
	int fd = connect_to(&address, err);
	if (fd < 0)
		fd = connect_or_start(client, &address, err);
	close(address.folder);
	/* Checked last, so that a file that went while the reviewer was starting counts too. */
	if (fd >= 0 && config_check_files(client->config, err) < 0) {
		close(fd);
		return -1;
	}
	return fd;
}

struct reviewer_request {
	const char *path;
	const char *name; /* or NULL; it follows the path, encoded, and the suffix follows it */
	const char *suffix;
	struct buf body; /* with one it is a POST */
	bool async;
	int cancel;      /* -1, or a descriptor that ends the wait by becoming readable */
	int64_t wait_ms; /* how long it may take beyond one review by the model */
};

/* The next try starts a new reviewer, so there is seldom anything to wait for. */
static const struct backoff backoff = {
	.max_tries = 4, .first_retry_at_once = true, .first_ms = 50, .max_ms = 50
};

static int await(int fd, short events, int cancel, int64_t deadline_ms, struct error *err)
{
	struct pollfd fds[] = { { fd, events, 0 }, { cancel, POLLIN, 0 } };

	for (int64_t left; (left = deadline_ms - clock_steady_ms()) > 0;) {
		if (poll(fds, COUNT_OF(fds), left > 1000 ? 1000 : (int)left) <= 0)
			continue;
		return fds[1].revents ? error_set(err, "the wait was cancelled") : 0;
	}
	return error_set(err, "the local reviewer did not answer in time");
}

/* Leaves in reply whatever came before the connection ended, which may be nothing. */
static int send_and_receive(int fd, const struct buf *bytes, int cancel, int64_t deadline_ms,
			    struct buf *reply, struct error *err)
{
	enum { CHUNK = 4096 };
	ssize_t done = 1;

	/* A refusal can come before the request is through, so a read follows a failed send. */
	for (size_t sent = 0; sent < bytes->len && (done > 0 || errno == EAGAIN);) {
		if (await(fd, POLLOUT, cancel, deadline_ms, err) < 0)
			return -1;
		done = send(fd, bytes->data + sent, bytes->len - sent, MSG_NOSIGNAL | MSG_DONTWAIT);
		sent += done > 0 ? (size_t)done : 0;
	}
	while (reply->len < REPLY_MAX_BYTES) {
		if (await(fd, POLLIN, cancel, deadline_ms, err) < 0)
			return -1;
		done = recv(fd, buf_reserve(reply, CHUNK), CHUNK, MSG_DONTWAIT);
		buf_set_len(reply, reply->len + (done > 0 ? (size_t)done : 0));
		if (done <= 0)
			break;
	}
	return 0;
}

/* Returns the status; 0 when the reviewer went away before its reply was whole; or -1. */
static long try_once(const struct reviewer_client *client, const struct reviewer_request *request,
		     const struct buf *bytes, json_t **json, struct error *err)
{
	int64_t timeout = client->config->review.timeout_ms + request->wait_ms + SLACK_MS;
	int fd = open_connection(client, err);
	struct buf reply = BUF_INIT;

	if (fd < 0)
		return -1;
	long status = send_and_receive(fd, bytes, request->cancel, clock_steady_ms() + timeout,
				       &reply, err);
	const char *body = strstr(buf_text(&reply), "\r\n\r\n");
	if (status == 0 && body && text_starts(reply.data, "HTTP/1.1 "))
		*json = jsonx_parse(body, reply.len - (size_t)(body - reply.data), ERROR_IGNORED);
	if (*json)
		status = strtol(reply.data + strlen("HTTP/1.1 "), NULL, 10);
	close(fd);
	buf_release(&reply);
	return status;
}

/*
 * Returns the body of a successful reply, and releases the request's body. If the reviewer goes
 * away the request goes to a new one, which is safe since records and entries carry ids.
 */
static json_t *send_request(struct reviewer_request *request, const struct reviewer_client *client,
			    struct error *err)
{
	struct buf bytes = BUF_INIT;
	json_t *json = NULL;
	long status = 0;

	buf_printf(&bytes, "%s %s", request->body.len ? "POST" : "GET", request->path);
	if (request->name) {
		url_encode(&bytes, request->name);
		buf_add_text(&bytes, request->suffix);
	}
	buf_printf(&bytes,
		   " HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n%s"
		   "Content-Length: %zu\r\n\r\n",
		   request->async ? "Prefer: respond-async\r\n" : "", request->body.len);
	buf_add(&bytes, buf_text(&request->body), request->body.len);
	buf_release(&request->body);
	for (int tries = 1;; tries++) {
		int64_t pause = backoff_pause(&backoff, tries, 0, INT64_MAX);

		status = try_once(client, request, &bytes, &json, err);
		if ((status != 0 && status != 503) || pause < 0)
			break;
		json_decref(json);
		json = NULL;
		poll(NULL, 0, (int)pause);
	}
	buf_release(&bytes);
	if (status == 200 || status == 202)
		return json;
	if (jsonx_get_text(json, "detail"))
		error_fill(err, 0, "%s", jsonx_get_text(json, "detail"));
	else if (status >= 0)
		error_fill(err, 0, "the local reviewer keeps ending without an answer");
	json_decref(json);
	return NULL;
}

static int fetch_verdict(struct reviewer_client *client, struct reviewer_request *request,
			 struct verdict *verdict, struct error *err)
{
	json_t *json = send_request(request, client, err);
	int rc = json ? verdict_from_json(verdict, json, err) : -1;

	json_decref(json);
	return rc;
}

static void settle(struct reviewer_client *client, struct reviewer_request *request, const char *id,
		   struct verdict *verdict)
{
	struct verdict failed = { 0 };
	struct error err;

	text_copy(failed.id, sizeof(failed.id), id);
	if (fetch_verdict(client, request, verdict, &err) < 0)
		verdict_fail(&failed, "%s", err.text);
	else if (!text_is(verdict->id, failed.id))
		verdict_fail(&failed, "the reply is for another review");
	else
		return;
	*verdict = failed;
}

static const char *identify(json_t *object)
{
	char id[VERDICT_ID_SIZE];

	if (!jsonx_get_text(object, "id")) {
		verdict_make_id(id);
		jsonx_set_text(object, "id", id);
	}
	return jsonx_get_text(object, "id");
}

int reviewer_client_start(struct reviewer_client *client, struct error *err)
{
	struct reviewer_request request = { .path = "/healthz", .cancel = -1 };
	json_t *json = send_request(&request, client, err);
	int rc = json ? 0 : -1;

	json_decref(json);
	return rc;
}

void reviewer_client_review(struct reviewer_client *client, json_t *record, bool async, int cancel,
			    struct verdict *verdict)
{
	struct reviewer_request request = { .path = "/v1/reviews",
					    .async = async,
					    .cancel = cancel };
	const char *id = identify(record), *ask = jsonx_get_text(record, "ask");

	if (!async && ask && text_ends(ask, "person"))
		request.wait_ms = client->config->review.person_timeout_ms;
	jsonx_dump(&request.body, record);
	settle(client, &request, id, verdict);
	for (int polls = 0; !async && verdict->status == STATUS_PENDING; polls++) {
		if (polls > 0)
			poll(NULL, 0, PAUSE_MS);
		reviewer_client_wait(client, id, WAIT_SECONDS, cancel, verdict);
	}
}

void reviewer_client_wait(struct reviewer_client *client, const char *id, int seconds, int cancel,
			  struct verdict *verdict)
{
	char query[32];
	struct reviewer_request request = { "/v1/reviews/", id, query, .cancel = cancel };

	seconds = seconds > WAIT_SECONDS ? WAIT_SECONDS : seconds;
	request.wait_ms = 1000 * (int64_t)seconds;
	snprintf(query, sizeof(query), "?wait=%d", seconds);
	settle(client, &request, id, verdict);
}

int reviewer_client_answer(struct reviewer_client *client, const char *id, bool approve,
			   struct verdict *verdict, struct error *err)
{
	struct reviewer_request request = { "/v1/reviews/", id, approve ? "/approve" : "/deny",
					    .cancel = -1 };

	buf_add_text(&request.body, "{\"expect\":\"pending\"}");
	return fetch_verdict(client, &request, verdict, err);
}

/* Adds entries from *next on, for as long as they fit one request, and at least one. */
static void add_batch(struct buf *body, json_t *entries, size_t *next)
{
	buf_add_text(body, "{\"entries\":[");
	for (size_t count = 0; *next < json_array_size(entries) && count < ENTRY_MAX_COUNT;
	     count++, ++*next) {
		json_t *entry = json_array_get(entries, *next);
		size_t before = body->len;

		identify(entry);
		buf_add_text(body, count ? "," : "");
		jsonx_dump(body, entry);
		if (count && body->len > BATCH_BYTES) {
			buf_set_len(body, before);
			break;
		}
	}
	buf_add_text(body, "]}");
}

int reviewer_client_add_entries(struct reviewer_client *client, const char *thread, json_t *entries,
				struct error *err)
{
	for (size_t next = 0; next < json_array_size(entries);) {
		struct reviewer_request request = { "/v1/threads/", thread, "/entries",
						    .cancel = -1 };

		add_batch(&request.body, entries, &next);
		json_t *json = send_request(&request, client, err);
		if (!json)
			return -1;
		json_decref(json);
	}
	return 0;
}
