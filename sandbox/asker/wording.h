/* How a verdict is put to the user, to a refused process and to the journal. The caller frees each.
 */
#pragma once

#include "policy/verdict.h"

/* The run's line. phrase names the action, and holds no secret. */
MUST_CHECK char *wording_of_verdict(const char *phrase, const struct verdict *verdict);
/* The advice on a refusal, escaped, as one line that a pipe takes whole. */
MUST_CHECK char *wording_for_process(const struct verdict *verdict);
/* The JSON of the journal's `verdict` record. */
MUST_CHECK char *wording_for_journal(const char *phrase, const struct verdict *verdict);
