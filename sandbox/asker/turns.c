#include "sandbox/asker/turns.h"

static const char *keep_name(struct turns *turns, const char *agent)
{
	struct strlist *names = &turns->names;

	if (agent && !strlist_has(names, agent))
		strlist_add(names, agent);
	for (size_t i = 0; i < names->count; i++)
		if (text_is(names->items[i], agent))
			return names->items[i];
	return NULL;
}

void turns_init(struct turns *turns, const char *agent, bool attended)
{
	*turns = (struct turns){ .lock = PTHREAD_MUTEX_INITIALIZER,
				 .own = { .attended = attended, .number = 1 },
				 .last_number = 1 };
	turns->own.agent = keep_name(turns, agent);
}

void turns_add(struct turns *turns, pid_t launch, const char *agent, bool attended)
{
	struct turn *turn = mem_alloc(sizeof(*turn));

	pthread_mutex_lock(&turns->lock);
	*turn = (struct turn){ launch, keep_name(turns, agent), attended,
			       .number = ++turns->last_number, .next = turns->own.next };
	turns->own.next = turn;
	pthread_mutex_unlock(&turns->lock);
}

void turns_remove(struct turns *turns, pid_t launch)
{
	struct turn **link = &turns->own.next, *turn;

	pthread_mutex_lock(&turns->lock);
	while (*link && (*link)->launch != launch)
		link = &(*link)->next;
	if ((turn = *link)) {
		*link = turn->next;
		if (turn->used && !turn->stopped_by)
			turns->stopped_in_a_row = 0;
		buf_release(&turn->untold);
		free(turn);
	}
	pthread_mutex_unlock(&turns->lock);
}

/* With the lock held. */
static struct turn *find(struct turns *turns, pid_t launch)
{
	struct turn *turn = turns->own.next;

	while (turn && turn->launch != launch)
		turn = turn->next;
	return turn ? turn : &turns->own;
}

struct turn turns_find(struct turns *turns, pid_t launch)
{
	pthread_mutex_lock(&turns->lock);
	struct turn *turn = find(turns, launch), copy = *turn;
	turn->used = true;
	pthread_mutex_unlock(&turns->lock);
	return copy;
}

void turns_restart(struct turns *turns)
{
	pthread_mutex_lock(&turns->lock);
	for (struct turn *turn = &turns->own; turn; turn = turn->next) {
		if (turn->attended) {
			turn->number = ++turns->last_number;
			turn->interrupted = false;
		}
	}
	pthread_mutex_unlock(&turns->lock);
}

/* Returns whether this verdict ends the turn. */
static bool count(struct turn *turn, const struct verdict *verdict)
{
	turn->refused_in_a_row = verdict_allows(verdict) ? 0 : turn->refused_in_a_row + 1;
	turn->interrupted |= verdict->interrupt;
	if (turn->attended || turn->stopped_by)
		return false;
	if (verdict->interrupt)
		turn->stopped_by = "too many actions were denied";
	else if (turn->refused_in_a_row >= TURN_MAX_REFUSALS_IN_A_ROW)
		turn->stopped_by = "too many actions in a row were refused";
	return turn->stopped_by;
}

const char *turns_count(struct turns *turns, unsigned number, const struct verdict *verdict)
{
	struct turn *turn = &turns->own;

	pthread_mutex_lock(&turns->lock);
	while (turn && turn->number != number)
		turn = turn->next;
	const char *ended = turn && count(turn, verdict) && turn->launch ? turn->stopped_by : NULL;
	if (ended && ++turns->stopped_in_a_row >= TURNS_MAX_STOPPED_IN_A_ROW)
		turns->own.stopped_by = "refusals ended three launches in a row";
	pthread_mutex_unlock(&turns->lock);
	return ended;
}

void turns_add_untold(struct turns *turns, pid_t launch, const char *what,
		      const struct verdict *verdict)
{
	pthread_mutex_lock(&turns->lock);
	struct turn *turn = find(turns, launch);
	if (turn->untold.len >= TURN_MAX_UNTOLD_BYTES) {
		turn->untold_beyond++;
	} else {
		buf_printf(&turn->untold, "%sRefused: %s\n", turn->untold.len ? "\n\n" : "", what);
		verdict_advise(verdict, &turn->untold);
	}
	pthread_mutex_unlock(&turns->lock);
}

void turns_take_untold(struct turns *turns, pid_t launch, struct buf *out)
{
	pthread_mutex_lock(&turns->lock);
	struct turn *turn = find(turns, launch);
	buf_add_text(out, buf_text(&turn->untold));
	if (turn->untold_beyond)
		buf_printf(out, "\n\n%zu more actions were refused.", turn->untold_beyond);
	buf_release(&turn->untold);
	turn->untold_beyond = 0;
	pthread_mutex_unlock(&turns->lock);
}
