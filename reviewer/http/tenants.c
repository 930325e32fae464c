#include "reviewer/http/tenants.h"

#include "policy/base/map.h"
#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "policy/config/model_choice.h"
#include "policy/config/stamp.h"
#include "reviewer/http/log.h"
#include "reviewer/http/webhook.h"

enum { LOOK_EVERY_MS = 400 };

struct tenant {
	struct charter *charter; /* NULL until its files have loaded once */
	char tried[HASH_HEX_SIZE];
	char seen[HASH_HEX_SIZE];
	bool broken;
};

struct tenants {
	struct loop *loop;
	struct tenants_options options;
	struct tenant own;
	struct map named;
	struct loop_timer timer;
	size_t broken;
};

/* Why the files are being read. */
enum occasion { AT_START, ON_REQUEST, IF_CHANGED };

static void tenant_free(void *arg)
{
	struct tenant *tenant = arg;

	charter_free(tenant->charter);
	free(tenant);
}

/* Fails if a file of the policy in force has vanished. A tenant may be given other files. */
static int check_files(const struct tenant *tenant, const char *file, struct error *err)
{
	const struct config *config = tenant->charter ? tenant->charter->config : NULL;

	return config && text_is(config->file, file) ? config_check_files(config, err) : 0;
}

static struct charter *load(struct tenants *tenants, const struct tenant *tenant, const char *file,
			    struct error *err)
{
	const char *agent_api = tenants->options.agent ? getenv(AGENT_API_VARIABLE) : NULL;
	const struct config_source plain = { .file = file };
	struct charter *charter;
	struct config *config;

	if (config_load(&config, tenant == &tenants->own ? tenants->options.source : &plain, err) <
	    0)
		return NULL;
	config->agent_api = agent_api ? doc_parse(agent_api, strlen(agent_api), err) : NULL;
	charter = charter_new(tenants->loop, config, tenants->options.agent, err);
	if (charter && webhook_check(config, err) == 0 && check_files(tenant, file, err) == 0)
		return charter;
	charter_free(charter);
	return NULL;
}

/* A change counts once it has stood for two looks: a file that is half written may well parse. */
static bool is_due(struct tenant *tenant, const char *file, enum occasion occasion)
{
	char stamp[HASH_HEX_SIZE];
	struct hash hash;
	struct error gone;
	bool due;

	hash_init(&hash);
	stamp_config(&hash, file);
	if (check_files(tenant, file, &gone) < 0)
		hash_add_field(&hash, gone.text);
	hash_finish(&hash, stamp);
	due = occasion != IF_CHANGED ||
	      (text_is(stamp, tenant->seen) && !text_is(stamp, tenant->tried));
	memcpy(tenant->seen, stamp, sizeof(stamp));
	if (due)
		memcpy(tenant->tried, stamp, sizeof(stamp));
	return due;
}

static int refresh(struct tenants *tenants, struct tenant *tenant, const char *name,
		   const char *file, enum occasion occasion, struct error *err)
{
	struct charter *charter;

	if (!is_due(tenant, file, occasion))
		return 0;
	charter = load(tenants, tenant, file, err);
	tenant->broken = !charter;
	if (!charter && occasion == AT_START)
		return tenant == &tenants->own ? -1 : error_wrap(err, "tenant %s", name);
	if (!charter) {
		log_event("error", "policy_broken", "tenant", name, "error", err->text, "kept",
			  tenant->charter ? tenant->charter->hash : NULL, NULL);
		return 0;
	}
	charter_free(tenant->charter);
	tenant->charter = charter;
	if (occasion != AT_START)
		log_event("info", "policy_loaded", "tenant", name, "policy", charter->hash, NULL);
	return 0;
}

static void drop_if_unlisted(const char *name, void *tenant, void *arg)
{
	struct tenants *tenants = arg;

	if (json_object_get(tenants->own.charter->config->server.tenants, name))
		return;
	log_event("info", "tenant_removed", "tenant", name, NULL);
	map_remove(&tenants->named, name);
	tenant_free(tenant);
}

static int refresh_all(struct tenants *tenants, enum occasion occasion, struct error *err)
{
	const char *name;
	json_t *file;

	if (refresh(tenants, &tenants->own, TENANT_DEFAULT, tenants->options.file, occasion, err) <
	    0)
		return -1;
	if (!tenants->options.hosted)
		return 0;
	tenants->broken = tenants->own.broken;
	map_each(&tenants->named, drop_if_unlisted, tenants);
	json_object_foreach (tenants->own.charter->config->server.tenants, name, file) {
		struct tenant *tenant = map_get(&tenants->named, name);

		if (!tenant) {
			tenant = mem_alloc(sizeof(*tenant));
			map_put(&tenants->named, name, tenant);
		}
		if (refresh(tenants, tenant, name, json_string_value(file), occasion, err) < 0)
			return -1;
		tenants->broken += tenant->broken;
	}
	loop_start_timer(tenants->loop, &tenants->timer, LOOK_EVERY_MS);
	return 0;
}

static void look(void *arg)
{
	struct error logged;

	refresh_all(arg, IF_CHANGED, &logged);
}

void tenants_reload(struct tenants *tenants)
{
	struct error logged;

	refresh_all(tenants, ON_REQUEST, &logged);
}

struct tenants *tenants_new(struct loop *loop, const struct tenants_options *options,
			    struct error *err)
{
	struct tenants *tenants = mem_alloc(sizeof(*tenants));

	*tenants = (struct tenants){
		.loop = loop,
		.options = *options,
		.timer = { .fire = look, .arg = tenants },
	};
	if (refresh_all(tenants, AT_START, err) == 0)
		return tenants;
	tenants_free(tenants);
	return NULL;
}

void tenants_free(struct tenants *tenants)
{
	if (!tenants)
		return;
	loop_stop_timer(tenants->loop, &tenants->timer);
	map_release(&tenants->named, tenant_free);
	charter_free(tenants->own.charter);
	free(tenants);
}

struct charter *tenants_find(const struct tenants *tenants, const char *name)
{
	const struct tenant *tenant = name ? map_get(&tenants->named, name) : &tenants->own;

	if (!tenant && text_is(name, TENANT_DEFAULT))
		tenant = &tenants->own;
	return tenant ? tenant->charter : NULL;
}

size_t tenants_broken(const struct tenants *tenants)
{
	return tenants->broken;
}
