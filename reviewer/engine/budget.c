#include "reviewer/engine/budget.h"

#include "reviewer/engine/kv.h"

enum { DAY_MS = 24 * 3600 * 1000, ACCOUNTS_MAX = 2 };

struct account {
	struct kv_key name;
	int64_t limit;
	const char *when_spent;
};

/* A record that names no run is charged to its thread. */
static int list_accounts(const struct config *config, const struct stored_review *stored,
			 struct account accounts[ACCOUNTS_MAX])
{
	const char *run = doc_get_text(stored->record.run, "id");
	char day[24];
	int count = 0;

	if (!run)
		run = stored->key.thread;
	if (config->review.max_run_tokens && run[0])
		accounts[count++] = (struct account){
			KV_KEY("run-tokens", run), config->review.max_run_tokens,
			"this run has spent its token budget (auto_review.max_run_tokens)"
		};
	if (config->server.tokens_per_day) {
		snprintf(day, sizeof(day), "%lld", (long long)(stored->time_ms / DAY_MS));
		accounts[count++] =
			(struct account){ KV_KEY("day-tokens", day), config->server.tokens_per_day,
					  "today's token budget is spent (server.tokens_per_day)" };
	}
	return count;
}

int budget_check(struct store *store, const struct config *config,
		 const struct stored_review *stored, const char **spent, struct error *err)
{
	struct store_key subject = { stored->key.tenant, stored->key.subject, "" };
	struct account accounts[ACCOUNTS_MAX];

	*spent = NULL;
	for (int i = list_accounts(config, stored, accounts); i-- > 0;) {
		int64_t used = kv_get(store, &subject, accounts[i].name, err);

		if (used < 0)
			return -1;
		if (used >= accounts[i].limit)
			*spent = accounts[i].when_spent;
	}
	return 0;
}

int budget_charge(struct store *store, const struct config *config,
		  const struct stored_review *stored, struct error *err)
{
	struct store_key subject = { stored->key.tenant, stored->key.subject, "" };
	const struct call_log *call_log = &stored->call_log;
	int64_t cost = call_log->usage.input_tokens + call_log->usage.output_tokens +
		       call_log->unreported_tokens;
	struct account accounts[ACCOUNTS_MAX];

	for (int i = cost ? list_accounts(config, stored, accounts) : 0; i-- > 0;) {
		int64_t used = kv_get(store, &subject, accounts[i].name, err);

		if (used < 0 || kv_put(store, &subject, accounts[i].name, used + cost, err) < 0)
			return -1;
	}
	return 0;
}
