/* The reviewer's one event loop, for descriptors and timers. Its callbacks must not block. */
#pragma once

#include <sys/epoll.h>

struct loop;

/* The caller embeds these, sets the first members and zeroes the rest. */
struct loop_watch {
	int fd;
	void (*ready)(void *arg);
	void *arg;
	bool added;
	uint32_t events; /* that ready() is called for */
};

struct loop_timer {
	void (*fire)(void *arg);
	void *arg;
	int64_t due_ms;
	size_t slot; /* its place in the heap, plus one */
};

MUST_CHECK struct loop *loop_new(struct error *err);
void loop_free(struct loop *loop);
/* Waits for something to happen, and runs the callbacks that are due. */
void loop_turn(struct loop *loop);

/* Starts watching for epoll events, or changes which. */
MUST_CHECK int loop_watch(struct loop *loop, struct loop_watch *watch, uint32_t events,
			  struct error *err);
/* Call it before closing the descriptor. The watch may then be freed, even within a callback. */
void loop_unwatch(struct loop *loop, struct loop_watch *watch);

/* Fires once, after delay_ms; with 0, at the end of this turn. Starting it again moves it. */
void loop_start_timer(struct loop *loop, struct loop_timer *timer, int64_t delay_ms);
void loop_stop_timer(struct loop *loop, struct loop_timer *timer);
