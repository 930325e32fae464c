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
struct plan;
struct sandbox;

/* What the pointers name must outlive the broker. */
struct broker_options {
	struct sandbox *sandbox; /* launched, with a listener */
	const struct plan *plan;
	struct commands *commands;
	struct ask *ask; /* NULL when nobody can be asked: every crossing then fails */
	/*
	 * Optional, and used only without ask. Told of each call that the boundary refuses, from
	 * any thread: op is a file operation's name or "connect", and program the caller's name.
	 */
	void (*on_denial)(void *arg, const char *op, const char *target, const char *program);
	void *arg;
};

struct broker;

MUST_CHECK struct broker *broker_start(const struct broker_options *options, struct error *err);
/* Stops receiving, and waits for the held calls: make pending reviews return first. */
void broker_free(struct broker *broker);
