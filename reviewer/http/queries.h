/* The routes that put a question to the store, always within the caller's tenant. */
#pragma once

#include "reviewer/http/call.h"
#include "store/audit.h"

enum { QUERIES_MAX_UNDER_WAY = 64 };

/* A route's detail. */
struct question {
	int (*ask)(struct store *store, const struct audit_query *query, struct audit_answer *answer,
		   struct error *err);
	bool writes; /* else it runs on the reading clerk, where it delays no review */
};

void queries_run(struct call *call);
