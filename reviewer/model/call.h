/* One call to one model, whatever is behind it. Loop thread only. */
#pragma once

#include "policy/config/model_choice.h"
#include "reviewer/model/answer.h"
#include "reviewer/model/program.h"
#include "reviewer/model/transport.h"

/* A model as it lives between reviews. */
struct model {
	struct model_choice choice;
	struct loop *loop;
	struct transport *transport; /* made at first need, since setting up TLS takes time */
	int failures;                /* reviews in a row that it failed */
	int64_t skip_until_ms;
};

/* Embedded by the caller, who sets the first three members and zeroes the rest. */
struct call {
	struct model *model;
	void (*done)(struct call *call, const struct answer *answer);
	void *arg;

	const struct question *question;
	int64_t started_ms;
	struct buf body;
	struct transfer *transfer;
	struct program *program;
	struct loop_timer unsent;
	struct error *why_unsent;
};

/* done is called once, from the loop, and may release the call. question must last until then. */
void call_start(struct call *call, const struct question *question);
/* Ends it if it is under way. */
void call_release(struct call *call);
