/* The configured rules and models, for a command that asks them directly, with no server or store.
 */
#pragma once

#include "reviewer/engine/tenant_policy.h"

struct store;

struct panel {
	struct loop *loop;
	struct tenant_policy *policy;
};

/* panel starts zeroed, and is released even on failure. */
MUST_CHECK int panel_init(struct panel *panel, const struct config_source *source,
			  const char *agent, struct error *err);
/* Call it before a model is asked. See self_confine(). */
MUST_CHECK int panel_confine(const struct panel *panel, const char *agent, struct store *store,
			     struct error *err);
void panel_release(struct panel *panel);
/* Fails, saying how to set one, when there is no model. */
MUST_CHECK int panel_need_model(const struct panel *panel, struct error *err);
