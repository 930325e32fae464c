#include "reviewer/engine/window.h"

#include "reviewer/engine/note.h"

/* A turn's state is one number: a bit per review, set for a denial, the newest lowest; and this. */
#define SHUT ((int64_t)1 << WINDOW_REVIEWS)
#define STREAK (((int64_t)1 << WINDOW_IN_A_ROW) - 1)

/* A shadow verdict stops nothing, so it must not end a turn either. */
static bool has_windows(const struct docket *docket)
{
	return docket->key.thread[0] && !docket->record.shadow;
}

static struct note_name turn_name(const struct docket *docket)
{
	return note_name("window", (const char *[]){ docket->turn, NULL });
}

int window_is_shut(struct store *store, const struct docket *docket, struct error *err)
{
	struct note_name name;
	int64_t state;

	if (!has_windows(docket))
		return 0;
	name = turn_name(docket);
	if (note_get_number(store, &docket->key, &name, &state, err) < 0)
		return -1;
	return (state & SHUT) != 0;
}

static bool counts(const struct verdict *verdict)
{
	return verdict->status == STATUS_DECIDED &&
	       (verdict->decider == DECIDER_MODEL || verdict->decider == DECIDER_CACHE ||
		verdict->decider == DECIDER_HUMAN);
}

/* One process tree counts once for each path that it is refused, and once for all its hosts. */
static int is_repeat(struct store *store, const struct docket *docket, struct error *err)
{
	const struct action *action = &docket->record.action;
	const char *target = action->kind == ACTION_NETWORK ? "network"
			     : action->kind == ACTION_FILE  ? action->path
							    : docket->action_key;
	struct note_name name;
	int64_t seen;

	if (!docket->record.command_id)
		return 0;
	name = note_name("refused",
			 (const char *[]){ docket->turn, docket->record.command_id, target, NULL });
	if (note_get_number(store, &docket->key, &name, &seen, err) < 0)
		return -1;
	return seen ? 1 : note_put_number(store, &docket->key, &name, 1, err);
}

int window_enter(struct store *store, struct docket *docket, struct error *err)
{
	bool denied = docket->verdict.outcome == DECISION_DENY;
	struct note_name name;
	int64_t state, recent;
	int repeat = 0;

	if (!has_windows(docket) || !counts(&docket->verdict))
		return 0;
	if (denied && (repeat = is_repeat(store, docket, err)) != 0)
		return repeat < 0 ? -1 : 0;
	name = turn_name(docket);
	if (note_get_number(store, &docket->key, &name, &state, err) < 0)
		return -1;
	recent = (state << 1 | denied) & (SHUT - 1);
	if (denied && ((recent & STREAK) == STREAK ||
		       __builtin_popcountll((uint64_t)recent) >= WINDOW_DENIALS))
		state |= SHUT;
	docket->verdict.interrupt = denied && (state & SHUT);
	return note_put_number(store, &docket->key, &name, (state & SHUT) | recent, err);
}
