/* What an HTTP request has to do with a push, by git's smart protocol or by LFS's batch API. */
#pragma once

#include "sandbox/proxy/proxy.h"

#define GIT_LFS_TYPES "application/vnd.git-lfs+json application/vnd.git-lfs+json;charset=utf-8"

enum { GIT_LFS_MAX_OBJECTS = 1000 }; /* in one batch */

/*
 * For a request whose kind has been found. It may read more of the body, and change the kind and
 * the headers. Fails on a push that cannot be read. *push stays NULL, or is a new object:
 *
 *   a push                             "url", and what git_push.h gives
 *   an LFS batch to upload, or its PUT "url" and "lfs_objects"; no "url" for a PUT that lends
 * nothing the read that comes before a push  "url" alone. Nothing of the client's own is left in
 * it.
 */
MUST_CHECK int git_request_read(struct proxy_session *session, const struct strlist *decoys,
				enum request_kind *kind, json_t **push);
/* Whether a whole body asks an LFS server for no more than downloads, or what it has. */
bool git_request_lfs_reads(const char *body);
