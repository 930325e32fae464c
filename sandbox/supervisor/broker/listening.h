/* Tells the Unix sockets that listen inside the sandbox from the host's. Safe from any thread. */
#pragma once

#include "policy/base/compiler.h"

#include <sys/stat.h>

struct sandbox;

/* Either a socket's file, or an abstract name with its leading NUL. */
struct listening_name {
	const struct stat *file;
	/* The file is on btrfs, where stat() gives another device than the kernel's list does. */
	bool any_device;
	const char *abstract;
	size_t len;
};

/* For a sandbox with a network namespace of its own. False too if the kernel cannot say. */
bool listening_in_namespace(struct sandbox *sandbox, const struct stat *file);
/* For one that shares the host's: a socket listens there, and every such socket is held inside. */
bool listening_held_inside(struct sandbox *sandbox, const struct listening_name *name);
