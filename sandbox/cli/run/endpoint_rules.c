#include "sandbox/cli/run/endpoint_rules.h"

#include "policy/base/worker.h"
#include "sandbox/asker/reviewer_client.h"
#include "sandbox/cli/run/rule_filter.h"
#include "sandbox/helper_main.h"
#include "sandbox/supervisor/helper.h"
#include "sandbox/supervisor/inspector_client.h"
#include "sandbox/supervisor/terminal.h"

#include <sys/eventfd.h>
#include <sys/param.h>

enum { REFRESH_MIN_MS = 100 };

struct endpoint_rules {
	struct endpoint_rules_options options;
	struct reviewer_client client;
	struct worker worker;
	int changed;                            /* a borrowed eventfd */
	char version[FIELD_NAME_MAX_BYTES + 1]; /* "" if the endpoint gives none */
	int refresh_ms;
	char policy[sizeof(((struct verdict *)0)->policy)];
};

/* What a rule that has gone picked stays in the filter, and the inspector lets it pass. */
static void fill_filter(struct exec_filter *filter, json_t *programs)
{
	const char *program;
	json_t *seconds;

	json_object_foreach (programs, program, seconds)
		for (size_t i = 0; i == 0 || i < json_array_size(seconds); i++)
			rule_filter_add(filter, program,
					json_string_value(json_array_get(seconds, i)));
}

static int take(struct endpoint_rules *rules, const json_t *json, struct error *err)
{
	const char *policy = jsonx_get_text(json, "policy");

	if (json_object_get(json, "programs")) {
		fill_filter(rules->options.filter, json_object_get(json, "programs"));
		if (inspector_client_set_tenant_rules(rules->options.inspector, json, err) < 0)
			return -1;
		text_copy(rules->version, sizeof(rules->version), jsonx_get_text(json, "version"));
	}
	rules->refresh_ms =
		(int)MIN(MAX(jsonx_get_int(json, "refresh_ms"), REFRESH_MIN_MS), INT_MAX);
	text_copy(rules->policy, sizeof(rules->policy), policy ? policy : "");
	return 0;
}

/* The code of a failure is ENOTSUP if the endpoint lacks the route. */
static int fetch(struct endpoint_rules *rules, int cancel, struct error *err)
{
	json_t *json = reviewer_client_get_rules(&rules->client, rules->version, cancel, err);
	bool no_route = jsonx_get_flag(json, "no_route");
	int rc = json && !no_route ? take(rules, json, err) : -1;

	if (no_route)
		error_fill(err, 0, "the endpoint is too old to give its rules");
	err->code = no_route ? ENOTSUP : 0;
	json_decref(json);
	return rc;
}

static void *keep_fresh(void *arg)
{
	struct endpoint_rules *rules = arg;
	struct pollfd watched[] = { { rules->worker.stop, POLLIN, 0 },
				    { rules->changed, POLLIN, 0 } };
	bool told = false;
	struct error err;

	for (;;) {
		poll(watched, COUNT_OF(watched), rules->refresh_ms);
		eventfd_read(rules->changed, &(eventfd_t){ 0 });
		bool failed = !watched[0].revents && fetch(rules, rules->worker.stop, &err) < 0;
		if (poll(watched, 1, 0) > 0)
			return NULL;
		if (failed && !told)
			terminal_say(
				rules->options.terminal,
				"cannot refresh the endpoint's rules, so the last ones hold: %s",
				err.text);
		told = failed;
	}
}

struct endpoint_rules *endpoint_rules_new(const struct endpoint_rules_options *options,
					  struct error *err)
{
	struct endpoint_rules *rules = mem_alloc(sizeof(*rules));

	rules->options = *options;
	rules->client = *options->client;
	if (fetch(rules, -1, err) == 0)
		return rules;
	if (err->code == ENOTSUP) {
		terminal_say(NULL,
			     "%s, so they hold for an agent's own commands and at the boundary, "
			     "but not for what a script or a Makefile starts; upgrade it for that",
			     err->text);
		return rules;
	}
	error_prepend(err, "the run cannot start without the endpoint's rules");
	endpoint_rules_free(rules);
	return NULL;
}

const char *endpoint_rules_policy(const struct endpoint_rules *rules)
{
	return rules && rules->version[0] ? rules->policy : NULL;
}

static int connect_by_finder(void *finder, struct error *err)
{
	struct message message = { .kind = HELPER_CONNECTION };
	int fd = -1;

	if (helper_exchange(finder, &message, err) == 0 && message.fd_count == 1)
		fd = message.fds[--message.fd_count];
	message_release(&message);
	return fd;
}

int endpoint_rules_start(struct endpoint_rules *rules, struct helper *finder, int changed,
			 struct error *err)
{
	if (!endpoint_rules_policy(rules))
		return 0;
	rules->changed = changed;
	rules->client.connect = connect_by_finder;
	rules->client.arg = finder;
	return worker_start(&rules->worker, keep_fresh, rules, err);
}

void endpoint_rules_free(struct endpoint_rules *rules)
{
	if (rules)
		worker_stop(&rules->worker);
	free(rules);
}
