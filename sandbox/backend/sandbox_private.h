/* What a launch holds, beyond what struct sandbox shows. Only the backend's modules use this. */
#pragma once

#include "sandbox/backend/cache_layers.h"
#include "sandbox/backend/kernel_features.h"
#include "sandbox/backend/mount_watch.h"

struct sandbox_private {
	struct kernel_features host;
	struct placeholders placeholders;
	struct mender mender;
	struct mount_watch *guard;
	struct cache_layers cache_layers;
	int stdin_inside; /* the command's stdin, if it is not the launcher's; else -1 */
	int stdin_given;  /* the launcher's, while stdin_inside is open */
	pid_t child;      /* ours to reap: the first process, or bwrap */
};

/*
 * One try with one backend. On success the first process is confined and waits for CHANNEL_GO.
 * On failure nothing is left of it, and *lacking is a feature to try without, or FEATURE_COUNT.
 */
MUST_CHECK int handshake_start(struct sandbox *sandbox, const struct plan *plan,
			       const struct launch *launch, enum feature *lacking,
			       struct error *err);
/* Ends the first process, and closes every descriptor that came from it. */
void handshake_end(struct sandbox *sandbox);
/* Marks all those descriptors as absent. */
void handshake_clear(struct sandbox *sandbox);
