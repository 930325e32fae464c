/* The routes that put a question to the store, always within the caller's tenant. */
#pragma once

#include "reviewer/http/api_call.h"
#include "store/audit.h"

enum { QUERIES_MAX_UNDER_WAY = 64 }; /* at each pool */

/* A route's detail. */
struct query_kind {
	audit_operation *ask;
	int pool;
	bool writes; /* then it counts at its pool, but runs on the engine's store thread */
};

void query_routes_run(struct api_call *call);
