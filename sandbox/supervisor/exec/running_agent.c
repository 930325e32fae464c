#include "sandbox/supervisor/exec/running_agent.h"

struct running_agent *running_agent_new(const char *name, bool has_hook)
{
	struct running_agent *agent = mem_alloc(sizeof(*agent));

	atomic_init(&agent->references, 1);
	agent->name = name;
	agent->has_hook = has_hook;
	return agent;
}

struct running_agent *running_agent_keep(struct running_agent *agent)
{
	if (agent)
		atomic_fetch_add(&agent->references, 1);
	return agent;
}

void running_agent_drop(struct running_agent *agent)
{
	if (!agent || atomic_fetch_sub(&agent->references, 1) > 1)
		return;
	strlist_release(&agent->hook_lines);
	free(agent);
}
