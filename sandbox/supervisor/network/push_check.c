#include "sandbox/supervisor/network/push_check.h"

#include "sandbox/supervisor/ask/ask.h"
#include "sandbox/supervisor/inspector_client.h"
#include "sandbox/supervisor/process.h"
#include "sandbox/supervisor/step.h"

struct push_review {
	struct host_check *check;
	const struct host_use *use;
	bool reviewed;
};

static bool review(void *arg)
{
	struct push_review *self = arg;
	struct host_check *check = self->check;
	const struct command *command = check->command.grants ? &check->command : NULL;
	struct message message = { .kind = INSPECT_PUSH };
	struct ask_request request = { check->action, command, .advice = &check->refusal,
				       .tells_process = true, .caller = &check->caller };
	struct strlist env = STRLIST_INIT;
	struct verdict verdict = { 0 };
	struct error err;

	if (!json_object_get(self->use->push, "url"))
		return false;
	if (command)
		(void)!process_strings(command->pid, "environ", &env);
	message_add_json(&message, self->use->push);
	message_add_text(&message, command ? command->image->exec.cwd : NULL);
	message_add_texts(&message, env.items);
	if (helper_exchange(check->network->inspector->helper, &message, &err) < 0)
		request.failure = &err;
	request.evidence = message_take_json(&message);
	json_t *actions = message_take_json(&message);
	request.grants = actions;
	self->reviewed = self->use->writes || json_object_get(request.evidence, "before_push");
	if (self->reviewed)
		ask_review(check->network->ask, &request, &verdict);
	check->allowed_by_review = verdict_allows(&verdict);
	for (size_t i = 0; check->allowed_by_review && command && i < json_array_size(actions);
	     i++) {
		grants_lock(command->grants);
		step_grant(command->grants, json_array_get(actions, i));
		grants_unlock(command->grants);
	}
	json_decref(request.evidence);
	json_decref(actions);
	message_release(&message);
	strlist_release(&env);
	return check->allowed_by_review;
}

enum decision push_check_settle(struct host_check *check, struct host_use *use)
{
	struct push_review self = { check, use, false };
	struct grant_review once = { check->destination.host, review, &self,
				     .caller = &check->caller };
	struct buf name = BUF_INIT;

	/* After a 401 the same push comes again with the credential, and the allow covers that. */
	if (host_use_pushes(use) && !use->lends && check->credentials.count)
		jsonx_set_text(check->action, "credential", check->credentials.items[0]);
	jsonx_dump_sorted(&name, use->push);
	const bool allowed = check->command.grants
				     ? grants_settle(check->command.grants, name.data, &once)
				     : review(&self);
	buf_release(&name);
	if (!json_object_get(use->push, "url")) {
		use->writes = !allowed;
		return DECISION_REVIEW;
	}
	if (!allowed && use->writes && !self.reviewed)
		buf_add_text(&check->refusal,
			     "This command was refused the same push a moment ago.");
	return allowed                        ? DECISION_ALLOW
	       : use->writes || self.reviewed ? DECISION_DENY
					      : DECISION_REVIEW;
}
