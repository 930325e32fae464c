#include "reviewer/loop.h"

#include <sys/param.h>

/* epoll's time-out stands still while the machine sleeps, and deadlines do not. */
enum { EVENTS_MAX = 128, WAIT_MAX_MS = 1000 };

struct loop {
	int epoll;
	struct epoll_event events[EVENTS_MAX];
	int event_count;
	struct loop_timer **heap;
	size_t timer_count;
	size_t timer_capacity;
};

struct loop *loop_new(struct error *err)
{
	int epoll = epoll_create1(EPOLL_CLOEXEC);

	if (epoll < 0) {
		error_errno(err, "cannot create the event loop");
		return NULL;
	}
	struct loop *loop = mem_alloc(sizeof(*loop));
	loop->epoll = epoll;
	return loop;
}

void loop_free(struct loop *loop)
{
	if (!loop)
		return;
	close(loop->epoll);
	free(loop->heap);
	free(loop);
}

int loop_watch(struct loop *loop, struct loop_watch *watch, uint32_t events, struct error *err)
{
	struct epoll_event event = { .events = events, .data.ptr = watch };

	if (epoll_ctl(loop->epoll, watch->added ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, watch->fd, &event))
		return error_errno(err, "cannot watch a descriptor");
	watch->added = true;
	return 0;
}

void loop_unwatch(struct loop *loop, struct loop_watch *watch)
{
	if (!watch->added)
		return;
	epoll_ctl(loop->epoll, EPOLL_CTL_DEL, watch->fd, NULL);
	watch->added = false;
	for (int i = 0; i < loop->event_count; i++)
		if (loop->events[i].data.ptr == watch)
			loop->events[i].data.ptr = NULL;
}

static void place(struct loop *loop, struct loop_timer *timer, size_t at)
{
	loop->heap[at] = timer;
	timer->slot = at + 1;
}

/* Moves the hole at `at` up or down the heap until the timer belongs in it. */
static void sift(struct loop *loop, struct loop_timer *timer, size_t at)
{
	struct loop_timer **heap = loop->heap;

	for (; at > 0 && heap[(at - 1) / 2]->due_ms > timer->due_ms; at = (at - 1) / 2)
		place(loop, heap[(at - 1) / 2], at);
	for (size_t child; (child = 2 * at + 1) < loop->timer_count; at = child) {
		if (child + 1 < loop->timer_count && heap[child + 1]->due_ms < heap[child]->due_ms)
			child++;
		if (heap[child]->due_ms >= timer->due_ms)
			break;
		place(loop, heap[child], at);
	}
	place(loop, timer, at);
}

void loop_stop_timer(struct loop *loop, struct loop_timer *timer)
{
	if (!timer->slot)
		return;
	struct loop_timer *last = loop->heap[--loop->timer_count];
	if (last != timer)
		sift(loop, last, timer->slot - 1);
	timer->slot = 0;
}

void loop_start_timer(struct loop *loop, struct loop_timer *timer, int64_t delay_ms)
{
	loop_stop_timer(loop, timer);
	timer->due_ms = clock_steady_ms() + delay_ms;
	loop->heap = mem_grow(loop->heap, loop->timer_count, &loop->timer_capacity, sizeof(timer));
	sift(loop, timer, loop->timer_count++);
}

static int timeout_ms(const struct loop *loop)
{
	int64_t left = loop->timer_count ? loop->heap[0]->due_ms - clock_steady_ms() : WAIT_MAX_MS;

	return (int)MAX(0, MIN(left, WAIT_MAX_MS));
}

static void fire_timers(struct loop *loop)
{
	int64_t now = clock_steady_ms();

	/* Counted, so that a timer that keeps restarting itself cannot starve the descriptors. */
	for (size_t turns = loop->timer_count; turns > 0 && loop->timer_count; turns--) {
		struct loop_timer *timer = loop->heap[0];

		if (timer->due_ms > now)
			break;
		loop_stop_timer(loop, timer);
		timer->fire(timer->arg);
	}
}

void loop_turn(struct loop *loop)
{
	loop->event_count = epoll_wait(loop->epoll, loop->events, EVENTS_MAX, timeout_ms(loop));
	for (int i = 0; i < loop->event_count; i++) {
		struct loop_watch *watch = loop->events[i].data.ptr;

		if (watch) {
			watch->events = loop->events[i].events;
			watch->ready(watch->arg);
		}
	}
	loop->event_count = 0;
	fire_timers(loop);
}
