/*
 * The broker answers the calls that the seccomp filter traps. A call that stays inside the boundary
 * continues, which grants nothing: the mounts still decide. One that crosses is held and reviewed,
 * and on an allow the broker performs it with the user's authority.
 *
 * One thread receives calls and never waits for a review; each held call has a thread of its own.
 */
#pragma once

struct ask;
struct commands;
struct control_guard;
struct exec_trap;
struct journal;
struct plan;
struct sandbox;

/* What the pointers name must outlive the broker. */
struct broker_options {
	struct sandbox *sandbox; /* launched, with a listener */
	const struct plan *plan;
	struct commands *commands;
	struct exec_trap *exec_trap; /* if the plan traps execs */
	struct control_guard *guard; /* if the plan traps controls */
	struct journal *journal;     /* NULL if nothing is to be kept */
	struct ask *ask;             /* NULL when nobody can be asked: every crossing then fails */
	struct ask *denial_log; /* optional; without ask, it is told what the boundary refuses */
};

struct broker;

MUST_CHECK struct broker *broker_start(const struct broker_options *options, struct error *err);
/* Stops receiving, and waits for the held calls: make pending reviews return first. */
void broker_free(struct broker *broker);
