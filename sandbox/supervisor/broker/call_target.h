/* One of a trapped call's paths, as the sandbox sees it at this moment. */
#pragma once

struct trapped_call;

#define CALL_TARGET_INIT ((struct call_target){ .folder = -1 })

struct call_target {
	char *path;    /* absolute, with no link on the way; NULL if it has none */
	int folder;    /* O_PATH; holds its last part */
	uint32_t type; /* S_IFMT bits; 0 if nothing is there */
	uint64_t mount;
	bool is_mounted; /* a file, perhaps a copy with decoys, so folder is the host's */
	bool too_long;   /* that is why it has no path; if it has no folder, the type is a guess */
};

/* From a resolved path in the tree at root. path may be NULL. */
void call_target_init(struct call_target *target, int root, const char *path);
/* From a folder, which this takes, and a name in it. Fails if the call is sure to fail too. */
MUST_CHECK int call_target_init_at(struct call_target *target, int folder, const char *name);
/*
 * Where one of a call's paths leads for its caller, also by way of /dev/fd or /proc/self. Fails if
 * /proc hides where it starts, as it does for a process that has made itself non-dumpable.
 */
int call_target_init_as_caller(struct call_target *target, int root,
			       const struct trapped_call *call, size_t index);
void call_target_release(struct call_target *target);
