#include "reviewer/http/service.h"

#include "policy/base/mem.h"
#include "reviewer/engine/retention.h"
#include "reviewer/engine/self_confine.h"
#include "reviewer/http/endpoint_client.h"
#include "reviewer/http/log.h"
#include "reviewer/http/webhook.h"

#include <sys/stat.h>

enum { DEFAULT_ACTIVE = 64 };

static void log_verdict(const struct stored_review *stored)
{
	const struct verdict *verdict = &stored->verdict;

	log_event(verdict->status == STATUS_INCOMPLETE ? "warning" : "info", "verdict", "id",
		  verdict->id, "tenant", stored->key.tenant, "subject", stored->key.subject,
		  "outcome", verdict_outcome_names[verdict->outcome], "status",
		  verdict_status_names[verdict->status], "decider",
		  verdict_decider_names[verdict->decider], "reason", verdict->reason, NULL);
}

static void observe(void *arg, const struct stored_review *stored)
{
	struct service *service = arg;
	const struct tenant_policy *policy = tenants_find(service->tenants, stored->key.tenant);

	metrics_count_verdict(&service->metrics, &stored->verdict, stored->latency_us);
	/* The store has every verdict. The log has those that an operator may be asked about. */
	if (!verdict_allows(&stored->verdict) && service->kind == SERVICE_HOSTED)
		log_verdict(stored);
	if (policy)
		webhook_notify(policy->config, service->retry, stored,
			       &service->metrics.webhook_failures);
}

/* More than the model's connections would wait inside libcurl, where nothing is fair. */
static size_t max_active(const struct config *config)
{
	const char *name = config->review.model_provider;
	const struct config_provider *provider = name ? config_provider(config, name) : NULL;

	return provider ? (size_t)provider->max_connections : DEFAULT_ACTIVE;
}

static const struct config *tenant_config(void *arg, const char *tenant)
{
	const struct service *service = arg;
	const struct tenant_policy *policy = tenants_find(service->tenants, tenant);

	return policy ? policy->config : NULL;
}

/* A console or a local reviewer may be pointed at anyone's store, and must delete nothing there. */
static bool owns_store(const struct service *service)
{
	return service->kind == SERVICE_HOSTED ||
	       (service->kind == SERVICE_LOCAL && !service->config->db);
}

static int confine_to_store(struct service *service, const char *db,
			    const struct monitor_options *monitor, struct error *err)
{
	struct stat status;

	if (store_open(&service->held_store, db, STORE_WRITE, err) < 0 ||
	    self_confine(service->loop, monitor, service->held_store, err) < 0)
		return -1;
	if (db[0] == '/' && stat(db, &status) == 0) {
		service->store_path = mem_strdup(db);
		service->store_inode = status.st_ino;
	} else {
		store_free(service->held_store);
		service->held_store = NULL;
	}
	return 0;
}

static int open_store(struct service *service, const char *db,
		      const struct monitor_options *monitor, struct error *err)
{
	struct engine_options options = {
		.db = db,
		.max_active = max_active(service->config),
		.max_queued = (size_t)service->config->server.max_queue,
		.observe = observe,
		.arg = service,
	};

	if (hash_key_load(&options.key, db, service->config->audit_key_file,
			  service->kind == SERVICE_HOSTED, err) < 0 ||
	    confine_to_store(service, db, monitor, err) < 0)
		return -1;
	if (options.key.changed)
		log_event(
			"warning", "key_changed", "error",
			"the store was last used with another key, so its cached verdicts and "
			"approved retries do not apply; give every replica the same audit.key_file",
			NULL);
	service->engine = engine_new(service->loop, &options, err);
	if (!service->engine)
		return -1;
	if (owns_store(service))
		service->retention = retention_new(service->loop, engine_writer(service->engine),
						   service->owner.subject, tenant_config, service);
	if (service->kind == SERVICE_LOCAL)
		return 0;
	for (size_t i = 0; i < POOL_COUNT; i++)
		if (!(service->pools[i].reader =
			      store_thread_new(service->loop, db, STORE_READ, err)))
			return -1;
	if (service->kind == SERVICE_CONSOLE)
		return 0;
	service->auth = token_auth_new(service->loop, db, err);
	return service->auth ? 0 : -1;
}

static int start_engine(struct service *service, const struct config_source *source,
			const char *agent, struct error *err)
{
	const struct tenants_options tenants = { source, service->config->file, agent,
						 service->kind == SERVICE_HOSTED };
	char *db;
	int rc;

	service->tenants = tenants_new(service->loop, &tenants, err);
	if (!service->tenants)
		return -1;
	db = store_locate(service->config->db);
	rc = open_store(service, db,
			&(struct monitor_options){ tenants_find(service->tenants, NULL)->config,
						   service->kind == SERVICE_HOSTED ? source : NULL,
						   agent },
			err);
	free(db);
	return rc;
}

static int start_forwarding(struct service *service, struct error *err)
{
	if (endpoint_check(service->config, err) < 0 ||
	    policy_load(&service->local_policy, service->config, err) < 0)
		return -1;
	return self_confine(service->loop, &(struct monitor_options){ .config = service->config },
			    NULL, err);
}

int service_start(struct service *service, const struct config_source *source, const char *agent,
		  struct error *err)
{
	service->retry = http_retry_new(service->loop);
	token_auth_owner(&service->owner);
	return service->config->endpoint && service->kind != SERVICE_HOSTED
		       ? start_forwarding(service, err)
		       : start_engine(service, source, agent, err);
}

void service_release(struct service *service)
{
	listener_free(service->listener);
	token_auth_free(service->auth);
	for (size_t i = 0; i < POOL_COUNT; i++)
		store_thread_free(service->pools[i].reader);
	retention_free(service->retention);
	engine_free(service->engine);
	store_free(service->held_store);
	free(service->store_path);
	tenants_free(service->tenants);
	http_retry_free(service->retry);
	policy_free(service->local_policy);
	rate_limit_release(&service->rates);
}

bool service_awaits_model(const struct service *service)
{
	struct engine_load load = { 0 };

	if (service->engine)
		load = engine_load(service->engine);
	return load.active + load.queued > 0;
}

bool service_has_callers(const struct service *service)
{
	return listener_busy(service->listener) > 0 || http_retry_busy(service->retry) > 0;
}

bool service_uses_store(const struct service *service)
{
	return service->engine && (engine_busy(service->engine) || token_auth_busy(service->auth));
}

const char *service_fatal_loss(const struct service *service)
{
	struct stat status;

	if (service->store_path && !engine_load(service->engine).store_ok &&
	    (stat(service->store_path, &status) < 0 || status.st_ino != service->store_inode))
		return "store_file_gone";
	return monitor_has_died() ? "monitor_died" : NULL;
}
