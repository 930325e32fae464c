#include "sandbox/cli/local_reviewer.h"

#include "policy/base/program.h"
#include "policy/config/model_choice.h"
#include "sandbox/cli/reviewer_socket.h"
#include "sandbox/plan/plan.h"

#include <sys/utsname.h>

struct local_reviewer {
	struct reviewer_client client; /* whose arg is the whole */
	struct reviewer_socket socket;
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

static int connect_directly(void *arg, struct error *err)
{
	const struct local_reviewer *local = arg;

	return reviewer_socket_connect(&local->socket, err);
}

struct reviewer_client *local_reviewer_choose(const struct config *config,
					      const struct config_source *source, const char *agent,
					      const struct plan *plan)
{
	const char *secret = config->server.webhook_secret_env;
	struct reviewer_socket reviewer = { .config_file = mem_strdup(config->file) };
	struct local_reviewer *local = mem_alloc(sizeof(*local));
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
	make_environment(&reviewer.environment, config->agent_api, plan, &hash);
	hash_finish(&hash, reviewer.key);
	reviewer.program = program_own(LOCAL_REVIEWER_PROGRAM);
	reviewer.folder = path_state("run");
	strlist_add_all(&reviewer.found_files, config->found.items);
	if (config->endpoint_ca_file)
		strlist_add(&reviewer.ca_files, config->endpoint_ca_file);
	for (size_t i = 0; i < config->provider_count; i++)
		if (config->providers[i].ca_file)
			strlist_add(&reviewer.ca_files, config->providers[i].ca_file);
	config_source_add_args(source, &reviewer.args);
	if (agent)
		strlist_take(&reviewer.args, mem_printf("--agent=%s", agent));
	local->socket = reviewer;
	local->client =
		(struct reviewer_client){ connect_directly, local, config->review.timeout_ms,
					  .person_timeout_ms = config->review.person_timeout_ms };
	return &local->client;
}

const struct reviewer_socket *local_reviewer_socket(const struct reviewer_client *client)
{
	const struct local_reviewer *local = client ? client->arg : NULL;

	return local ? &local->socket : NULL;
}

void local_reviewer_free(struct reviewer_client *client)
{
	struct local_reviewer *local = client ? client->arg : NULL;

	if (!local)
		return;
	free(local->socket.program);
	free(local->socket.folder);
	free(local->socket.config_file);
	strlist_release(&local->socket.found_files);
	strlist_release(&local->socket.ca_files);
	strlist_release(&local->socket.args);
	strlist_release(&local->socket.environment);
	free(local);
}
