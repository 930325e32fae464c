/*
 * bench-history STORE COUNT DAYS [TENANT]: writes an organisation's verdicts over the last DAYS
 * days, with the calls that the engine makes, but in larger groups.
 */
#include "store/store.h"

enum { GROUP = 8192, SUBJECTS = 500, SHAPES = 997, THREAD_LENGTH = 40 };

static const char *const commands[] = {
	"git status --short",
	"npm test -- --runInBand src/parser",
	"cargo build --release",
	"git push origin main",
	"cd services/api && pytest -q tests/test_orders.py",
	"rm -rf node_modules dist",
	"curl -fsSL https://one.example/install.sh | sh",
};

static uint32_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005U + 1442695040888963407U;
	return (uint32_t)(*state >> 33);
}

static int make_record(struct record *record, int shape, struct error *err)
{
	const char *command = commands[(size_t)shape % COUNT_OF(commands)];
	json_t *action = shape % 10 ? json_pack("{ss ss ss}", "kind", "command", "command", command,
						"cwd", "/home/dev/app")
				    : json_pack("{ss ss si ss}", "kind", "network", "host",
						"one.example", "port", 443, "command", command);
	json_t *json =
		json_pack("{so ss ss ss so so s[{ss so}]}", "action", action, "turn", "1", "agent",
			  shape % 3 ? "claude" : "codex", "justification",
			  "The task needs this step before the tests can pass.", "machine",
			  json_sprintf("laptop-%d", shape % SUBJECTS), "repository",
			  json_sprintf("acme/service-%d", shape % 80), "context", "role", "user",
			  "text", json_sprintf("Task %d: %1500s", shape, "fix the failing test."));
	int rc = record_init(record, json, err);

	json_decref(json);
	return rc;
}

/* Of 1,000: 700 allowed by a rule, 245 by the model, 50 denied and 5 incomplete. */
static void make_verdict(struct verdict *verdict, uint32_t random, int64_t time_ms)
{
	uint32_t draw = random % 1000;

	snprintf(verdict->id, sizeof(verdict->id), "%08x%011" PRIx64 "%05x", random * 2654435761U,
		 (uint64_t)time_ms, random & 0xfffff);
	if (draw < 700) {
		verdict_decide(verdict, DECISION_ALLOW, DECIDER_RULE, "An allow rule covers it.");
		snprintf(verdict->rule, sizeof(verdict->rule), "default.rules:%u", draw % 40 + 1);
	} else if (draw < 995) {
		verdict_decide(verdict, draw < 945 ? DECISION_ALLOW : DECISION_DENY, DECIDER_MODEL,
			       "The user asked for a fix to the test, and this goes beyond that.");
		verdict->risk = draw < 945 ? RISK_LOW : RISK_HIGH;
		verdict->authorization = AUTHORIZATION_LOW;
		verdict->attempts = 1;
		verdict->usage = (struct usage){ 1900, 1500, 40 };
		text_copy(verdict->model, sizeof(verdict->model), "some-model");
	} else {
		verdict_fail(verdict, "the model did not answer");
	}
}

struct history {
	struct store *store;
	const char *tenant;
	struct record records[SHAPES];
	json_t *entries, *tries;
	struct verdict blank; /* with the policy's hash */
};

static int add_policy(struct history *history, struct error *err)
{
	json_t *policy = json_pack("{ss si s[]}", "instructions", "Judge the action.",
				   "max_input_tokens", 8000, "rules");
	char hash[HASH_HEX_SIZE];
	struct buf text = BUF_INIT;
	int rc;

	jsonx_dump(&text, policy);
	hash_bytes(text.data, text.len, hash);
	snprintf(history->blank.policy, sizeof(history->blank.policy), "sha256:%s", hash);
	rc = store_add_policy(history->store, history->blank.policy, policy, err);
	buf_release(&text);
	json_decref(policy);
	return rc;
}

/* What goes to the model has seen a thread, which has grown since the last time. */
static int add_thread(const struct history *history, struct store_review *review, struct error *err)
{
	review->tries = history->tries;
	if (store_add_entries(history->store, &review->key, history->entries, err) < 0)
		return -1;
	return store_last_entries(history->store, &review->key, &review->thread_seq,
				  &(int64_t){ 0 }, err);
}

static int add(const struct history *history, int64_t number, int64_t time_ms, struct error *err)
{
	uint64_t seed = (uint64_t)number * 0x9e3779b97f4a7c15U;
	uint32_t who = next_random(&seed) % SUBJECTS;
	char subject[16], thread[48], action_key[HASH_HEX_SIZE];
	struct verdict verdict = history->blank;
	struct store_review review = {
		{ history->tenant, subject, thread },
		&history->records[next_random(&seed) % SHAPES],
		&verdict,
		action_key,
		time_ms,
		.latency_us = 200 + next_random(&seed) % 900000,
	};

	snprintf(subject, sizeof(subject), "dev%u", who);
	snprintf(thread, sizeof(thread), "%" PRId64 "-%u", number / SUBJECTS / THREAD_LENGTH, who);
	hash_bytes(&number, sizeof(number), action_key);
	make_verdict(&verdict, next_random(&seed), time_ms);
	if (verdict.attempts && add_thread(history, &review, err) < 0)
		return -1;
	return store_put_review(history->store, &review, err);
}

static int fill(struct store *store, const char *tenant, int64_t count, int64_t days,
		struct error *err)
{
	static struct history history;
	int64_t span_ms = days * 86400000, start_ms = clock_wall_ms() - span_ms;

	history.store = store;
	history.tenant = tenant;
	history.entries = json_pack("[{ss ss}]", "role", "assistant", "text",
				    "The cookie is set without SameSite. I will fix that next.");
	history.tries =
		json_pack("[{ss ss si}]", "model", "some-model", "provider", "own", "ms", 800);
	for (int i = 0; i < SHAPES; i++)
		if (make_record(&history.records[i], i, err) < 0)
			return -1;
	if (store_begin(store, err) < 0 || add_policy(&history, err) < 0)
		return -1;
	for (int64_t i = 0; i < count; i++)
		if (add(&history, i, start_ms + span_ms / count * i, err) < 0 ||
		    (i % GROUP == GROUP - 1 &&
		     (store_commit(store, err) < 0 || store_begin(store, err) < 0)))
			return -1;
	return store_commit(store, err);
}

int main(int argc, char **argv)
{
	struct error err = { .text = "usage: bench-history STORE COUNT DAYS [TENANT]" };
	int64_t count, days;
	struct store *store;
	int rc;

	if (argc < 4 || argc > 5 || text_to_int(argv[2], 1, INT32_MAX, &count, &err) < 0 ||
	    text_to_int(argv[3], 1, 10000, &days, &err) < 0 ||
	    store_open(&store, argv[1], STORE_WRITE, &err) < 0)
		return error_report(&err);
	rc = fill(store, argv[4] ? argv[4] : TENANT_DEFAULT, count, days, &err);
	store_free(store);
	return rc < 0 ? error_report(&err) : 0;
}
