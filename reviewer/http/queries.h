/* The routes that put a question to the store, always within the caller's tenant. */
#pragma once

#include "reviewer/http/call.h"
#include "store/audit.h"

enum { QUERIES_MAX_UNDER_WAY = 64 };

/* A route's detail. */
struct query_kind {
	audit_operation *ask;
	bool writes; /* else it runs on the reading clerk, where it delays no review */
};

void queries_run(struct call *call);
