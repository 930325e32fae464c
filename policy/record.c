#include "policy/record.h"

#include "policy/entry.h"
#include "policy/field.h"

const char *const record_category_names[] = {
	"sandbox_approval", "rules", "mcp_elicitations", "request_permissions", "skill_approval",
};
const char *const record_asking_names[] = { "model", "model_then_person", "person", "nobody" };
const char *const record_decision_names[] = { "forbidden", "prompt", "allow" };

static const struct field fields[] = {
	{ "action", FIELD_OBJECT, true },       { "id", FIELD_NAME, false },
	{ "thread", FIELD_NAME, false },        { "turn", FIELD_NAME, false },
	{ "justification", FIELD_TEXT, false }, { "context", FIELD_ARRAY, false },
	{ "evidence", FIELD_OBJECT, false },    { "privileges", FIELD_TEXTS, false },
	{ "workspace", FIELD_PATHS, false },    { "category", FIELD_TEXT, false },
	{ "shadow", FIELD_FLAG, false },        { "ask", FIELD_TEXT, false },
	{ "confined", FIELD_FLAG, false },      { "restriction", FIELD_OBJECT, false },
	{ "failure", FIELD_TEXT, false },       { "command_id", FIELD_NAME, false },
	{ "machine", FIELD_NAME, false },       { "repository", FIELD_TEXT, false },
	{ "agent", FIELD_NAME, false },         { "run", FIELD_OBJECT, false },
	{ "masked", FIELD_OBJECT, false },      { 0 },
};

static const struct field restriction_fields[] = {
	{ "decision", FIELD_TEXT, true },
	{ "reason", FIELD_TEXT, false },
	{ "rule", FIELD_TEXT, false },
	{ 0 },
};

static const struct field run_fields[] = {
	{ "id", FIELD_NAME, true },
	{ "mode", FIELD_NAME, false },
	{ "boundary", FIELD_ANY, false },
	{ 0 },
};

static const struct field masked_fields[] = {
	{ "action", FIELD_OBJECT, false },
	{ "evidence", FIELD_OBJECT, false },
	{ "privileges", FIELD_TEXTS, false },
	{ "restriction", FIELD_OBJECT, false },
	{ 0 },
};

static int check_restriction(struct restriction *restriction, json_t *json, struct error *err)
{
	if (!json)
		return 0;
	if (field_check_all(json, "restriction.", restriction_fields, err) < 0)
		return -1;
	int decision = field_choose(json, "restriction.", "decision", record_decision_names,
				    DECISION_ALLOW, -1, err);
	restriction->decision = decision == DECISION_REVIEW ? DECISION_REVIEW : DECISION_DENY;
	return decision;
}

/* Checks every field, and fills in the members that are enums. */
static int check(struct record *record, json_t *json, struct error *err)
{
	if (!json_is_object(json))
		return error_set(err, "a record must be a JSON object");
	if (field_check_all(json, "", fields, err) < 0)
		return -1;
	int category =
		field_choose(json, "", "category", record_category_names, CATEGORY_COUNT, 0, err);
	int ask = field_choose(json, "", "ask", record_asking_names, COUNT_OF(record_asking_names),
			       0, err);
	if (category < 0 || ask < 0)
		return -1;
	record->category = (enum category)category;
	record->ask = (enum asking)ask;
	json_t *context = json_object_get(json, "context");
	json_t *run = json_object_get(json, "run");
	if ((context && entry_check_all(context, "context", err) < 0) ||
	    (run && field_check_all(run, "run.", run_fields, err) < 0) ||
	    check_restriction(&record->restriction, json_object_get(json, "restriction"), err) < 0)
		return -1;
	return action_parse(&record->action, json_object_get(json, "action"), err);
}

static bool lacks(const json_t *evidence, const char *key)
{
	const json_t *value = json_object_get(evidence, key);

	return !value || json_is_null(value) || json_is_false(value);
}

static bool only_adds(const json_t *refs)
{
	for (size_t i = 0; i < json_array_size(refs); i++)
		if (!text_list_has("created fast-forward",
				   jsonx_get_text(json_array_get(refs, i), "change")))
			return false;
	return json_array_size(refs);
}

static void read_evidence(struct record *record)
{
	json_t *evidence = json_object_get(record->json, "evidence");

	record->evidence = evidence;
	record->facts = (struct record_facts){
		.regular = lacks(evidence, "irregular"),
		.irregular = jsonx_get_text(evidence, "irregular"),
		.unprotected = lacks(evidence, "protected"),
		.trusted_executable = jsonx_get_flag(evidence, "trusted_executable"),
		.no_workspace_code = lacks(evidence, "workspace_code"),
		.agent_asks = !lacks(evidence, "agent_asks"),
		.only_signs =
			jsonx_get_flag(json_object_get(evidence, "signs"), "with_configured_key"),
		.known = lacks(evidence, "unknown"),
		.before_push = jsonx_get_text(evidence, "before_push"),
		.push_only_adds = only_adds(jsonx_get_in(evidence, "push", "refs")),
		.secret_files = json_object_get(evidence, "secret_files"),
		.sends = json_object_get(evidence, "sends"),
		.scripts = json_object_get(evidence, "scripts"),
	};
}

void record_set_evidence(struct record *record, json_t *evidence)
{
	json_object_set_new(record->json, "evidence", evidence);
	read_evidence(record);
}

void record_init_like(struct record *record, const struct record *original, json_t *json)
{
	const json_t *restriction = json_object_get(json, "restriction");

	*record = (struct record){
		.json = json_incref(json),
		.id = jsonx_get_text(json, "id"),
		.thread = jsonx_get_text(json, "thread"),
		.turn = jsonx_get_text(json, "turn"),
		.action = original->action,
		.justification = jsonx_get_text(json, "justification"),
		.context = json_object_get(json, "context"),
		.privileges = json_object_get(json, "privileges"),
		.workspace = json_object_get(json, "workspace"),
		.category = original->category,
		.shadow = jsonx_get_flag(json, "shadow"),
		.ask = original->ask,
		.confined = jsonx_get_flag(json, "confined"),
		.restriction = { restriction != NULL, original->restriction.decision,
				 jsonx_get_text(restriction, "reason"),
				 jsonx_get_text(restriction, "rule") },
		.failure = jsonx_get_text(json, "failure"),
		.command_id = jsonx_get_text(json, "command_id"),
		.machine = jsonx_get_text(json, "machine"),
		.repository = jsonx_get_text(json, "repository"),
		.agent = jsonx_get_text(json, "agent"),
		.run = json_object_get(json, "run"),
	};
	action_point_at(&record->action, json_object_get(json, "action"));
	read_evidence(record);
}

json_t *record_show(const json_t *json)
{
	json_t *shown = json_copy((json_t *)json);

	json_object_update(shown, json_object_get(json, "masked"));
	json_object_del(shown, "masked");
	return shown;
}

static int check_masked(const struct record *record, json_t *json, struct error *err)
{
	json_t *masked = json_object_get(json, "masked");
	struct record checked = { 0 };

	if (!masked)
		return 0;
	if (field_check_all(masked, "masked.", masked_fields, err) < 0)
		return -1;
	json_t *shown = record_show(json);
	int rc = check(&checked, shown, err) < 0 ? error_wrap(err, "masked") : 0;
	json_decref(shown);
	if (rc == 0 && checked.action.kind != record->action.kind)
		return error_set(err, "masked.action is of another kind than action");
	return rc;
}

int record_init(struct record *record, json_t *json, struct error *err)
{
	struct record checked = { 0 };

	if (check(&checked, json, err) < 0 || check_masked(&checked, json, err) < 0)
		return -1;
	record_init_like(record, &checked, json);
	return 0;
}

int record_parse(struct record *record, const char *bytes, size_t len, struct error *err)
{
	if (len > RECORD_MAX_BYTES)
		return error_set(err, "the record is larger than %d bytes", RECORD_MAX_BYTES);
	json_t *json = jsonx_parse(bytes, len, err);
	if (!json)
		return -1;
	int rc = record_init(record, json, err);
	json_decref(json);
	return rc;
}

void record_release(struct record *record)
{
	json_decref(record->json);
	*record = (struct record){ 0 };
}
