/* The table of routes: who may do what. openapi.json describes the same, and a test compares them.
 */
#pragma once

#include "reviewer/http/api_call.h"

/* Sets of roles. An admin has them all. */
enum {
	FOR_ANYONE = 0,
	FOR_AGENT = 1 << ROLE_AGENT,
	FOR_APPROVER = 1 << ROLE_APPROVER,
	FOR_AUDITOR = 1 << ROLE_AUDITOR,
	FOR_ADMIN = 1 << ROLE_ADMIN,
};

struct route {
	const char *method;
	const char *pattern; /* one segment may be a {placeholder} */
	unsigned roles;
	void (*handle)(struct api_call *call);
	const void *detail;
};

/* Ends with a zeroed row. */
extern const struct route routes[];

/* Whether the path fits; then *name and *len give the placeholder's segment, if there is one. */
bool route_matches(const struct route *route, const char *path, const char **name, size_t *len);
