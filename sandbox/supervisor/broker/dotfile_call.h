/* Calls on a dotfile that is shown as a copy. The sandbox never gets the real file, by any name. */
#pragma once

#include "sandbox/supervisor/broker/crossing.h"

struct sandbox;

/* Whether no verdict could open it, which this tells the user. */
bool dotfile_call_refuses(const struct crossing *crossing, const struct sandbox *sandbox,
			  const struct plan *plan);
/* crossing_perform(), but a write or a rename over such a file edits its draft. */
MUST_CHECK int dotfile_call_perform(const struct crossing *crossing, const struct sandbox *sandbox,
				    struct grants *grants);
