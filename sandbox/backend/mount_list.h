/* A plan's file boundary as a list of mounts, which each backend makes in its own way. */
#pragma once

#include "policy/base/message.h"
#include "sandbox/plan/plan.h"

enum mount_kind {
	MOUNT_HIDE,  /* a folder or file that cannot be opened; what later mounts put in it shows */
	MOUNT_READ,  /* source, read-only; of type S_IFLNK, the link itself, held in place */
	MOUNT_WRITE, /* source, as writable as it is on the host */
	MOUNT_DEVICES, /* the same, with its devices usable */
	MOUNT_OVERLAY, /* the host's folder below source/upper */
	MOUNT_LINK,    /* no mount: a new link, with source as its text, in what is hidden */
	MOUNT_DEV,     /* a private /dev */
	MOUNT_PROC,    /* the PID namespace's /proc */
};

struct mount_step {
	enum mount_kind kind;
	char *path;
	char *source;
	uint32_t type;
	bool in_tmpfs;  /* lies in a folder that an earlier step made, so path must be created */
	bool has_inner; /* later steps lie in it */
};

/* The first step is "/", and a folder comes before what is in it. Zeroed is empty. */
struct mount_list {
	struct mount_step *steps;
	size_t count;
	size_t capacity;
};

/* terminal is the path of the command's terminal, shown as /dev/console, or NULL. */
void mount_list_init(struct mount_list *mounts, const struct plan *plan, const char *terminal);
void mount_list_release(struct mount_list *mounts);
void mount_list_pack(const struct mount_list *mounts, struct message *message);
void mount_list_unpack(struct mount_list *mounts, struct message *message);
/* Whether the entry takes something away from what is around it, so that it needs a mount. */
bool mount_list_restricts(const struct plan *plan, const struct plan_entry *entry);
