/* The Unix sockets that listen in the sandbox's network namespace. Safe from any thread. */
#pragma once

#include "policy/base/compiler.h"

#include <sys/stat.h>

struct sandbox;

/* Either a socket's file, or an abstract name with its leading NUL. */
struct listening_name {
	const struct stat *file;
	const char *abstract;
	size_t len;
};

/* The inode number of the socket that listens there; 0 if none does, or the kernel cannot say. */
ino_t listening_find(struct sandbox *sandbox, const struct listening_name *name);
