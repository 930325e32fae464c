#include "reviewer/engine/queue.h"

struct queue_lane {
	char *owner;
	size_t count;
	TAILQ_HEAD(, queue_ticket) tickets;
	TAILQ_ENTRY(queue_lane) link;
};

void queue_init(struct queue *queue, size_t max_active, size_t max_waiting)
{
	*queue = (struct queue){ .max_active = max_active, .max_waiting = max_waiting };
	TAILQ_INIT(&queue->turns);
}

void queue_release(struct queue *queue)
{
	map_release(&queue->lanes, NULL);
}

static void admit(struct queue *queue, struct queue_ticket *ticket)
{
	ticket->active = true;
	queue->active++;
	ticket->start(ticket->arg);
}

/* The share leaves room for one more owner than are waiting, so nobody can fill the queue alone. */
bool queue_has_room(const struct queue *queue, const char *owner, size_t max_own)
{
	const struct queue_lane *lane = map_get(&queue->lanes, owner);
	size_t own = lane ? lane->count : 0;

	if (queue->active < queue->max_active)
		return true;
	if (queue->waiting >= queue->max_waiting || (max_own && own >= max_own))
		return false;
	return !lane || queue->waiting < queue->max_waiting / 2 ||
	       own < queue->max_waiting / (queue->lanes.count + 1);
}

void queue_join(struct queue *queue, struct queue_ticket *ticket, const char *owner)
{
	struct queue_lane *lane = map_get(&queue->lanes, owner);

	if (queue->active < queue->max_active) {
		admit(queue, ticket);
		return;
	}
	if (!lane) {
		lane = mem_alloc(sizeof(*lane));
		lane->owner = mem_strdup(owner);
		TAILQ_INIT(&lane->tickets);
		TAILQ_INSERT_TAIL(&queue->turns, lane, link);
		map_put(&queue->lanes, owner, lane);
	}
	TAILQ_INSERT_TAIL(&lane->tickets, ticket, link);
	ticket->lane = lane;
	lane->count++;
	queue->waiting++;
}

static void dequeue(struct queue *queue, struct queue_ticket *ticket)
{
	struct queue_lane *lane = ticket->lane;

	TAILQ_REMOVE(&lane->tickets, ticket, link);
	ticket->lane = NULL;
	queue->waiting--;
	if (--lane->count > 0)
		return;
	TAILQ_REMOVE(&queue->turns, lane, link);
	map_remove(&queue->lanes, lane->owner);
	free(lane->owner);
	free(lane);
}

void queue_leave(struct queue *queue, struct queue_ticket *ticket)
{
	if (ticket->lane)
		dequeue(queue, ticket);
	if (!ticket->active)
		return;
	ticket->active = false;
	queue->active--;
	struct queue_lane *lane = TAILQ_FIRST(&queue->turns);
	if (!lane)
		return;
	TAILQ_REMOVE(&queue->turns, lane, link);
	TAILQ_INSERT_TAIL(&queue->turns, lane, link);
	ticket = TAILQ_FIRST(&lane->tickets);
	dequeue(queue, ticket);
	admit(queue, ticket);
}
