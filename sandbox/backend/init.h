/*
 * init, the sandbox's first process. It starts with every signal blocked, in the namespaces and
 * with the mounts that a backend made. If any step fails it reports that and exits, and the command
 * never runs.
 */
#pragma once

#include "sandbox/backend/channel.h"
#include "sandbox/backend/init_setup.h"

enum { INIT_CHANNEL = 3 };

/* CHANNEL_READY carries these, in this order, leaving out those that the setup does not have. */
enum init_descriptor {
	INIT_ROOT,
	INIT_MOUNT_NAMESPACE,
	INIT_LISTENER,
	INIT_CONTROL,
	INIT_PROXY, /* not yet bound, nor are the ports */
	INIT_STDIN, /* if it was opened again */
	INIT_PORTS,
};

_Static_assert(INIT_PORTS + PLAN_MAX_PORTS <= MESSAGE_MAX_FDS, "one message carries them all");

/* Moves the channel to INIT_CHANNEL, and closes every other descriptor. */
void init_keep_only(int channel);
/* lacking is the feature that the launch should try again without, or FEATURE_COUNT. */
_Noreturn void init_fail(const struct error *err, enum feature lacking);
_Noreturn void init_run(const struct init_setup *setup);
/* Starts the command and serves the launcher until one of them ends. */
_Noreturn void init_loop(const struct init_setup *setup, int terminal);
