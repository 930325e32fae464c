/*
 * The start of what a client sends to git-receive-pack, as gitprotocol-pack(5) has it. Reading is
 * stricter than git's, so that no server can find a ref in it that was not judged. No I/O.
 */
#pragma once

enum {
	GIT_PUSH_MAX_BYTES = 1 << 20, /* before the pack; both packed and unpacked, if gzipped */
	GIT_PUSH_MAX_REFS = 4096,
	GIT_PUSH_MAX_OPTIONS = 64,
	GIT_PUSH_LINE_MAX_BYTES = 2048,
};

/* The caller sets gzipped, and zeroes the rest. */
struct git_push {
	bool gzipped;
	/* "refs", and any of "options", "signed" and "objects", as a record has them. Owned. */
	json_t *json;
	bool has_pack; /* otherwise nothing may follow. With no ref it is git's probe. */
};

/* A stream parser. It uses all up to the end of the pack's header; if gzipped, maybe more. */
MUST_CHECK ssize_t git_push_parse(void *push, const char *bytes, size_t len, struct error *err);
