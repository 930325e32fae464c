#include "policy/config/model_choice.h"
#include "reviewer/http/server.h"

enum { POLL_EVERY_MS = 400 };

/* Why the files are being read. */
enum trigger { AT_START, ON_REQUEST, IF_CHANGED };

static void tenant_free(void *arg)
{
	struct tenant *tenant = arg;

	tenant_policy_free(tenant->policy);
	free(tenant);
}

/* Fails if a file of the policy in force has vanished. A tenant may be given other files. */
static int check_files(const struct tenant *tenant, const char *file, struct error *err)
{
	const struct config *config = tenant->policy ? tenant->policy->config : NULL;

	return config && text_is(config->file, file) ? config_check_files(&config->found, err) : 0;
}

static struct tenant_policy *load(struct tenants *tenants, const struct tenant *tenant,
				  const char *file, struct error *err)
{
	const char *agent_api = tenants->agent ? getenv(AGENT_API_VARIABLE) : NULL;
	const struct config_source plain = { .file = file };
	struct config *config;

	if (config_load(&config, tenant == &tenants->own ? tenants->source : &plain, err) < 0)
		return NULL;
	config->agent_api = agent_api ? jsonx_parse(agent_api, strlen(agent_api), err) : NULL;
	struct tenant_policy *policy =
		tenant_policy_new(tenants->loop, config, tenants->agent, err);
	if (policy && webhook_check(config, err) == 0 && check_files(tenant, file, err) == 0)
		return policy;
	tenant_policy_free(policy);
	return NULL;
}

/* A change counts once it has stood for two polls: a file that is half written may well parse. */
static bool is_due(struct tenant *tenant, const char *file, enum trigger trigger)
{
	char stamp[HASH_HEX_SIZE];
	struct hash hash;
	struct error gone;

	hash_init(&hash);
	stamp_config(&hash, file);
	if (check_files(tenant, file, &gone) < 0)
		hash_add_field(&hash, gone.text);
	hash_finish(&hash, stamp);
	bool due = trigger != IF_CHANGED ||
		   (text_is(stamp, tenant->seen) && !text_is(stamp, tenant->tried));
	memcpy(tenant->seen, stamp, sizeof(stamp));
	if (due)
		memcpy(tenant->tried, stamp, sizeof(stamp));
	return due;
}

static int refresh(struct tenants *tenants, struct tenant *tenant, const char *name,
		   const char *file, enum trigger trigger, struct error *err)
{
	if (!is_due(tenant, file, trigger))
		return 0;
	struct tenant_policy *policy = load(tenants, tenant, file, err);
	tenant->broken = !policy;
	if (!policy && trigger == AT_START)
		return tenant == &tenants->own ? -1 : error_wrap(err, "tenant %s", name);
	if (!policy) {
		log_event("error", "policy_broken", "tenant", name, "error", err->text, "kept",
			  tenant->policy ? tenant->policy->hash : NULL, NULL);
		return 0;
	}
	tenant_policy_free(tenant->policy);
	tenant->policy = policy;
	if (trigger != AT_START)
		log_event("info", "policy_loaded", "tenant", name, "policy", policy->hash, NULL);
	return 0;
}

static void drop_if_unlisted(const char *name, void *tenant, void *arg)
{
	struct tenants *tenants = arg;

	if (json_object_get(tenants->own.policy->config->server.tenants, name))
		return;
	log_event("info", "tenant_removed", "tenant", name, NULL);
	map_remove(&tenants->named, name);
	tenant_free(tenant);
}

static int refresh_all(struct tenants *tenants, enum trigger trigger, struct error *err)
{
	const char *name;
	json_t *file;

	if (refresh(tenants, &tenants->own, TENANT_DEFAULT, tenants->file, trigger, err) < 0)
		return -1;
	if (!tenants->hosted)
		return 0;
	tenants->broken = tenants->own.broken;
	map_each(&tenants->named, drop_if_unlisted, tenants);
	json_object_foreach (tenants->own.policy->config->server.tenants, name, file) {
		struct tenant *tenant = map_get_or_add(&tenants->named, name, sizeof(*tenant));

		if (refresh(tenants, tenant, name, json_string_value(file), trigger, err) < 0)
			return -1;
		tenants->broken += tenant->broken;
	}
	loop_start_timer(tenants->loop, &tenants->timer, POLL_EVERY_MS);
	return 0;
}

static void poll_files(void *arg)
{
	refresh_all(arg, IF_CHANGED, ERROR_IGNORED);
}

void tenants_reload(struct tenants *tenants)
{
	refresh_all(tenants, ON_REQUEST, ERROR_IGNORED);
}

int tenants_init(struct tenants *tenants, struct error *err)
{
	tenants->timer = (struct loop_timer){ .fire = poll_files, .arg = tenants };
	return refresh_all(tenants, AT_START, err);
}

void tenants_release(struct tenants *tenants)
{
	loop_stop_timer(tenants->loop, &tenants->timer);
	map_release(&tenants->named, tenant_free);
	tenant_policy_free(tenants->own.policy);
}

struct tenant_policy *tenants_find(const struct tenants *tenants, const char *name)
{
	const struct tenant *tenant = name ? map_get(&tenants->named, name) : &tenants->own;

	if (!tenant && text_is(name, TENANT_DEFAULT))
		tenant = &tenants->own;
	return tenant ? tenant->policy : NULL;
}

const struct config *tenants_config(const struct tenants *tenants, const char *name)
{
	const struct tenant_policy *policy = tenants_find(tenants, name);

	return policy ? policy->config : NULL;
}
