/* The supervisor's end of sandbox/scanner.h. */
#pragma once

#include "sandbox/plan/dotfile.h"
#include "sandbox/supervisor/helper.h"

MUST_CHECK struct helper *scanner_client_new(struct terminal *terminal);
/* For struct dotfile_scanner, with that helper. */
MUST_CHECK int scanner_client_run(void *helper, const struct dotfile_scan *scan, struct buf *out,
				  struct error *err);
