/* What a sandbox holds beyond struct sandbox's own fields. Only the backend's modules use this. */
#pragma once

#include "sandbox/backend/backend.h"
#include "sandbox/backend/cache_layers.h"
#include "sandbox/backend/placeholders.h"

struct sandbox_private {
	const struct backend *backend;
	struct plan *plan;
	struct kernel_features kernel;
	struct placeholders placeholders;
	struct cache_layers cache_layers;
	bool has_mount_points; /* those two are in place */
	struct mount_watch *watch;
	int stdin_inside; /* the command's stdin, if it is not the launcher's; else -1 */
	int stdin_given;  /* the launcher's, while stdin_inside is open */
	pid_t child;      /* ours to reap */
};

/*
 * One try with private.backend. On success init is confined and waits for CHANNEL_GO. On failure
 * nothing is left of it, and *lacking is a feature to try without, or FEATURE_COUNT.
 */
MUST_CHECK int handshake_start(struct sandbox *sandbox, const struct launch *launch,
			       enum feature *lacking, struct error *err);
/* Ends init, and closes every descriptor that came from it. */
void handshake_end(struct sandbox *sandbox);
/* Marks all those descriptors as absent. */
void handshake_clear(struct sandbox *sandbox);

/*
 * In a user namespace root's files seem to be nobody's, and ssh refuses to start when its system
 * configuration includes such a file. This adds an entry that shows the user's own copy of each.
 */
void ssh_config_show_copies(struct plan *plan);
