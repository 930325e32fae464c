#include "reviewer/engine/self_confine.h"

#include "policy/base/confine.h"
#include "policy/base/url.h"

/* Either may be NULL. A name that ends in .local is looked up through Avahi's Unix socket. */
static void add_server(struct confinement *confinement, const char *url, const char *ca_file)
{
	struct url parts;

	if (url && url_parse(&parts, url, strlen(url), ERROR_IGNORED) == 0 && parts.host.len > 6 &&
	    strncasecmp(parts.host.text + parts.host.len - 6, ".local", 6) == 0)
		confinement->unix_sockets = true;
	if (ca_file)
		strlist_add(&confinement->readable, ca_file);
}

int self_confine(struct loop *loop, const struct monitor_options *options, struct store *store,
		 struct error *err)
{
	const struct config *config = options->config;
	struct confinement confinement = { .network = true, .lists_folders = options->source };
	struct model_choice choices[MODEL_CHOICE_MAX];
	int count = model_choice_list(config, options->agent, choices, err), rc = 0;
	bool needs_monitor = options->source;

	confine_add_system_paths(&confinement.readable);
	strlist_add(&confinement.writable, "/dev/null");
	strlist_take(&confinement.removable, path_state("run"));
	add_server(&confinement, config->endpoint, config->endpoint_ca_file);
	add_server(&confinement, config->server.webhook_url, NULL);
	for (size_t i = 0; i < COUNT_OF(model_choice_proxy_variables); i++)
		if (strncasecmp(model_choice_proxy_variables[i], "no_", 3) != 0)
			add_server(&confinement, getenv(model_choice_proxy_variables[i]), NULL);
	for (int i = 0; i < count; i++) {
		add_server(&confinement, choices[i].provider.proxy, NULL);
		add_server(&confinement, choices[i].provider.base_url, choices[i].provider.ca_file);
		needs_monitor |= choices[i].provider.wire_api == WIRE_COMMAND;
	}
	if (store)
		store_hold_files(store, &confinement);
	if (needs_monitor)
		rc = monitor_start(loop, options, err);
	if (rc == 0)
		rc = confine(&confinement, err);
	strlist_release(&confinement.readable);
	strlist_release(&confinement.writable);
	strlist_release(&confinement.removable);
	return rc;
}
