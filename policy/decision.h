/* The one answer to "may this go ahead?", whether a rule, a grant, a model or a person gives it. */
#pragma once

/* Ordered: of two, the lower is the stricter. */
enum decision {
	DECISION_DENY,
	DECISION_REVIEW, /* not settled here: whoever comes next decides */
	DECISION_ALLOW,
};
