/*
 * The helper that knows which of the user's credentials is bound to which host, and fetches the
 * real values. It is not confined, since the user's own helpers and commands would inherit that.
 */
#pragma once

#include "sandbox/supervisor/helper.h"

struct run_setup;

/* Starts no process. Borrows both; terminal may be NULL. */
MUST_CHECK struct helper *credential_finder_new(const struct run_setup *setup,
						struct terminal *terminal);
_Noreturn void credential_finder_serve(void);
