/* The line that the user sees for each verdict. Safe from any thread. */
#pragma once

#include "policy/action.h"
#include "policy/verdict.h"

struct terminal;

/* The action in a few words, masked, for the caller to free. */
MUST_CHECK char *report_phrase(const struct action *action);
/* terminal may be NULL. */
void report_verdict(struct terminal *terminal, const char *phrase, const struct verdict *verdict);
