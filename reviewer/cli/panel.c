#include "reviewer/cli/panel.h"

#include "policy/config/model_choice.h"
#include "reviewer/engine/self_confine.h"

int panel_init(struct panel *panel, const struct config_source *source, const char *agent,
	       struct error *err)
{
	struct config *config;

	if (!(panel->loop = loop_new(err)) || config_load(&config, source, err) < 0)
		return -1;
	panel->policy = tenant_policy_new(panel->loop, config, agent, err);
	return panel->policy ? 0 : -1;
}

int panel_confine(const struct panel *panel, const char *agent, struct store *store,
		  struct error *err)
{
	return self_confine(panel->loop,
			    &(struct monitor_options){ panel->policy->config, NULL, agent }, store,
			    err);
}

void panel_release(struct panel *panel)
{
	tenant_policy_free(panel->policy);
	loop_free(panel->loop);
}

int panel_need_model(const struct panel *panel, struct error *err)
{
	struct buf advice = BUF_INIT;

	if (panel->policy->models)
		return 0;
	model_choice_describe(panel->policy->config, NULL, &advice);
	error_fill(err, 0, "%s", buf_text(&advice));
	buf_release(&advice);
	return -1;
}
