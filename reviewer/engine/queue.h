/* Limits the calls to a model; the rest wait in a bounded round-robin queue. Loop thread only. */
#pragma once

#include <sys/queue.h>

/* Embedded by the caller, who sets start and arg and zeroes the rest. */
struct queue_ticket {
	void (*start)(void *arg);
	void *arg;

	bool active;
	struct queue_lane *lane;
	TAILQ_ENTRY(queue_ticket) link;
};

struct queue {
	size_t max_active, max_waiting;
	size_t active, waiting;
	struct map lanes;
	TAILQ_HEAD(, queue_lane) turns;
};

void queue_init(struct queue *queue, size_t max_active, size_t max_waiting);
void queue_release(struct queue *queue);
/*
 * An owner may have max_own waiting, if that is not 0; once the queue is half full, no more than an
 * even share.
 */
bool queue_has_room(const struct queue *queue, const char *owner, size_t max_own);
/* Calls start now, or when a place is free. It takes the ticket even where there is no room. */
void queue_join(struct queue *queue, struct queue_ticket *ticket, const char *owner);
/* Gives up the ticket's place, if it has one. */
void queue_leave(struct queue *queue, struct queue_ticket *ticket);
