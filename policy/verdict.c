#include "policy/verdict.h"

const char *const verdict_outcome_names[] = {
	[DECISION_DENY] = "deny", [DECISION_ALLOW] = "allow"
};
const char *const verdict_status_names[] = { "incomplete", "pending", "decided" };
const char *const verdict_decider_names[] = {
	"none", "rule", "routine", "cache", "model", "human", "window",
};
const char *const verdict_risk_names[] = { NULL, "low", "medium", "high", "critical" };
const char *const verdict_authorization_names[] = { NULL, "unknown", "low", "medium", "high" };

void verdict_make_id(char id[VERDICT_ID_SIZE])
{
	char random[14];

	hash_random(random, sizeof(random));
	snprintf(id, VERDICT_ID_SIZE, "%.8s%011llx%s", random,
		 (unsigned long long)clock_wall_ms() & 0xfffffffffff, random + 8);
}

bool verdict_allows(const struct verdict *verdict)
{
	return verdict->status == STATUS_DECIDED && verdict->outcome == DECISION_ALLOW;
}

void verdict_decide(struct verdict *verdict, enum decision outcome, enum decider decider,
		    const char *reason)
{
	verdict->status = STATUS_DECIDED;
	verdict->decider = decider;
	text_copy(verdict->reason, sizeof(verdict->reason), reason);
	verdict->outcome = outcome;
}

void verdict_fail(struct verdict *verdict, const char *format, ...)
{
	char reason[2 * sizeof(verdict->reason)] = "The review could not be completed: ";
	size_t used = strlen(reason);
	va_list args;

	va_start(args, format);
	vsnprintf(reason + used, sizeof(reason) - used, format, args);
	va_end(args);
	verdict->outcome = DECISION_DENY;
	verdict->status = STATUS_INCOMPLETE;
	verdict->decider = DECIDER_NONE;
	verdict->risk = RISK_UNSET;
	verdict->authorization = AUTHORIZATION_UNSET;
	verdict->interrupt = false;
	text_copy(verdict->reason, sizeof(verdict->reason), reason);
}

void verdict_advise(const struct verdict *verdict, struct buf *out)
{
	if (verdict->status != STATUS_DECIDED)
		buf_printf(
			out,
			"approvd could not review this action, so it was not done. %s\nThis is no "
			"finding against the action. Try it once more, or tell the user.",
			verdict->reason);
	else if (verdict->interrupt)
		buf_printf(out,
			   "approvd denied this action. %s\nToo many actions were denied, so this "
			   "turn is over. Stop, and tell the user what was refused.",
			   verdict->reason);
	else
		buf_printf(out,
			   "approvd denied this action. %s\nDo not work around the denial. Take a "
			   "safer way, or ask the user.",
			   verdict->reason);
	if (verdict->id[0])
		buf_printf(out, " (Review %s)", verdict->id);
}

json_t *verdict_to_json(const struct verdict *verdict)
{
	json_t *json = json_object(), *usage = json_object();

	jsonx_set_text(json, "id", verdict->id);
	jsonx_set_text(json, "outcome", verdict_outcome_names[verdict->outcome]);
	jsonx_set_text(json, "status", verdict_status_names[verdict->status]);
	jsonx_set_text(json, "decider", verdict_decider_names[verdict->decider]);
	json_object_set_new(json, "risk", json_pack("s?", verdict_risk_names[verdict->risk]));
	json_object_set_new(json, "authorization",
			    json_pack("s?", verdict_authorization_names[verdict->authorization]));
	jsonx_set_text(json, "reason", verdict->reason);
	json_object_set_new_nocheck(json, "interrupt", json_boolean(verdict->interrupt));
	jsonx_set_int(json, "attempts", verdict->attempts);
	jsonx_set_text(json, "policy", verdict->policy);
	jsonx_set_int(usage, "input_tokens", verdict->usage.input_tokens);
	jsonx_set_int(usage, "cached_tokens", verdict->usage.cached_tokens);
	jsonx_set_int(usage, "output_tokens", verdict->usage.output_tokens);
	json_object_set_new_nocheck(json, "usage", usage);
	jsonx_set_text(json, "rule", verdict->rule[0] ? verdict->rule : NULL);
	jsonx_set_text(json, "model", verdict->model[0] ? verdict->model : NULL);
	jsonx_set_text(json, "approver", verdict->approver[0] ? verdict->approver : NULL);
	return json;
}

static void copy_text(char *field, size_t size, const json_t *json, const char *key)
{
	const char *text = jsonx_get_text(json, key);

	text_copy(field, size, text ? text : "");
}

#define INDEX_OF(json, key, names) text_index(jsonx_get_text(json, key), names, COUNT_OF(names))

int verdict_from_json(struct verdict *verdict, const json_t *json, struct error *err)
{
	int outcome = INDEX_OF(json, "outcome", verdict_outcome_names);
	int status = INDEX_OF(json, "status", verdict_status_names);
	int decider = INDEX_OF(json, "decider", verdict_decider_names);
	int risk = INDEX_OF(json, "risk", verdict_risk_names);
	int authorization = INDEX_OF(json, "authorization", verdict_authorization_names);
	const json_t *usage = json_object_get(json, "usage");

	if (outcome < 0 || status < 0 || decider < 0)
		return error_set(err, "the verdict lacks a known outcome, status or decider");
	*verdict = (struct verdict){
		.outcome = (enum decision)outcome,
		.status = (enum status)status,
		.decider = (enum decider)decider,
		.risk = risk < 0 ? RISK_UNSET : (enum risk)risk,
		.authorization =
			authorization < 0 ? AUTHORIZATION_UNSET : (enum authorization)authorization,
		.interrupt = jsonx_get_flag(json, "interrupt"),
		.attempts = (int)jsonx_get_int(json, "attempts"),
		.usage = { jsonx_get_int(usage, "input_tokens"),
			   jsonx_get_int(usage, "cached_tokens"),
			   jsonx_get_int(usage, "output_tokens") },
	};
	copy_text(verdict->id, sizeof(verdict->id), json, "id");
	copy_text(verdict->reason, sizeof(verdict->reason), json, "reason");
	copy_text(verdict->policy, sizeof(verdict->policy), json, "policy");
	copy_text(verdict->rule, sizeof(verdict->rule), json, "rule");
	copy_text(verdict->model, sizeof(verdict->model), json, "model");
	copy_text(verdict->approver, sizeof(verdict->approver), json, "approver");
	return 0;
}
