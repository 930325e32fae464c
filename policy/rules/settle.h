/* The wording of a judgement. Each fills all but its `prompted`, and returns true. */
#pragma once

#include "policy/rules/assessment.h"
#include "policy/rules/judge.h"

/* rule may be NULL. */
PRINTF_LIKE(4, 5)
bool settle(struct judgement *judgement, enum decision decision, const struct rule *rule,
	    const char *format, ...);
bool settle_by_rule(struct judgement *judgement, enum decision decision,
		    const struct finding *finding, const char *verb);
bool settle_by_host(struct judgement *judgement, enum decision decision, const struct rule *rule,
		    const char *verb);
bool settle_by_sender(struct judgement *judgement, enum decision decision,
		      const struct restriction *restriction);
