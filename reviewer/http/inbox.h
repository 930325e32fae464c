/* What a person can answer: the reviews that wait for one, and recent denials. */
#pragma once

#include "store/audit.h"

/*
 * {"waiting": [row...], "denied": [row...]}, newest first, for the query's tenant. With "id", which
 * may be a unique prefix, it is {"review": row} instead. Otherwise as in store/audit.h.
 */
MUST_CHECK int inbox_list(struct store *store, const struct audit_query *query,
			  struct audit_answer *answer, struct error *err);
