#include "reviewer/engine/kv.h"

/* A turn's state is a bit mask of its denials, the newest lowest, with this flag above them. */
#define TRIPPED ((int64_t)1 << WINDOW_REVIEWS)
#define STREAK (((int64_t)1 << WINDOW_IN_A_ROW) - 1)

/* A shadow verdict stops nothing, so it must not end a turn either. */
static bool has_windows(const struct stored_review *stored)
{
	return stored->key.thread[0] && !stored->record.shadow;
}

int window_has_tripped(struct store *store, const struct stored_review *stored, struct error *err)
{
	int64_t state = has_windows(stored)
				? kv_get(store, &stored->key, KV_KEY("window", stored->turn), err)
				: 0;

	return state < 0 ? -1 : (state & TRIPPED) != 0;
}

static bool counts(const struct verdict *verdict)
{
	return verdict->status == STATUS_DECIDED &&
	       (verdict->decider == DECIDER_MODEL || verdict->decider == DECIDER_CACHE ||
		verdict->decider == DECIDER_HUMAN);
}

/* One process tree counts once for each path that it is refused, and once for all its hosts. */
static int is_repeat(struct store *store, const struct stored_review *stored, struct error *err)
{
	const struct action *action = &stored->record.action;
	const char *target = action->kind == ACTION_NETWORK ? "network"
			     : action->kind == ACTION_FILE  ? action->path
							    : stored->action_key;

	if (!stored->record.command_id)
		return 0;
	struct kv_key name = KV_KEY("refused", stored->turn, stored->record.command_id, target);
	int64_t seen = kv_get(store, &stored->key, name, err);
	if (seen < 0)
		return -1;
	return seen ? 1 : kv_put(store, &stored->key, name, 1, err);
}

int window_enter(struct store *store, struct stored_review *stored, struct error *err)
{
	bool denied = stored->verdict.outcome == DECISION_DENY;
	int repeat = 0;

	if (!has_windows(stored) || !counts(&stored->verdict))
		return 0;
	if (denied && (repeat = is_repeat(store, stored, err)) != 0)
		return repeat < 0 ? -1 : 0;
	struct kv_key name = KV_KEY("window", stored->turn);
	int64_t state = kv_get(store, &stored->key, name, err);
	if (state < 0)
		return -1;
	int64_t recent = (state << 1 | denied) & (TRIPPED - 1);
	if (denied && ((recent & STREAK) == STREAK ||
		       __builtin_popcountll((uint64_t)recent) >= WINDOW_DENIALS))
		state |= TRIPPED;
	stored->verdict.interrupt = denied && (state & TRIPPED);
	return kv_put(store, &stored->key, name, (state & TRIPPED) | recent, err);
}
