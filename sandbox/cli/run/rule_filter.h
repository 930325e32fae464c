/* Tells the exec trap's filter what the rules might match. */
#pragma once

#include "policy/rules/rules.h"
#include "sandbox/supervisor/exec/exec_filter.h"

/* As exec_filter_add(), under each spelling of second. */
void rule_filter_add(struct exec_filter *filter, const char *program, const char *second);
/* Adds each forbidden and prompt rule. */
void rule_filter_fill(struct exec_filter *filter, const struct rules *rules);
