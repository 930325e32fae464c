#include "reviewer/http/holdings.h"

#include "policy/base/mem.h"

void holdings_release(struct holdings *holdings)
{
	map_release(&holdings->senders, free);
}

static size_t *held_by(struct holdings *holdings, const char *sender)
{
	size_t *held = map_get(&holdings->senders, sender);

	if (!held) {
		held = mem_alloc(sizeof(*held));
		map_put(&holdings->senders, sender, held);
	}
	return held;
}

bool holdings_add(struct holdings *holdings, const char *sender, size_t len)
{
	size_t *held = sender ? held_by(holdings, sender) : NULL;

	if (holdings->total + len > HOLDINGS_MAX_BYTES ||
	    (held && *held + len > HOLDINGS_SENDER_MAX_BYTES))
		return false;
	holdings->total += len;
	if (held)
		*held += len;
	return true;
}

void holdings_remove(struct holdings *holdings, const char *sender, size_t len)
{
	holdings->total -= len;
	if (sender)
		*held_by(holdings, sender) -= len;
}
