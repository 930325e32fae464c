#include "policy/record.h"

#include "policy/entry.h"
#include "policy/field.h"

static const char *const category_names[] = {
	"sandbox_approval", "rules", "mcp_elicitations", "request_permissions", "skill_approval",
};
static const char *const asking_names[] = { "model", "model_then_person", "person", "nobody" };
static const char *const decision_names[] = { NULL, "prompt", "forbidden" };

static const struct field fields[] = {
	{ "action", FIELD_OBJECT, true },
	{ "id", FIELD_NAME, false },
	{ "thread", FIELD_NAME, false },
	{ "turn", FIELD_NAME, false },
	{ "justification", FIELD_TEXT, false },
	{ "context", FIELD_ARRAY, false },
	{ "evidence", FIELD_OBJECT, false },
	{ "workspace", FIELD_PATHS, false },
	{ "category", FIELD_TEXT, false },
	{ "shadow", FIELD_FLAG, false },
	{ "ask", FIELD_TEXT, false },
	{ "confined", FIELD_FLAG, false },
	{ "restriction", FIELD_OBJECT, false },
	{ "command_id", FIELD_NAME, false },
	{ "machine", FIELD_NAME, false },
	{ "repository", FIELD_TEXT, false },
	{ "agent", FIELD_NAME, false },
	{ "run", FIELD_OBJECT, false },
	{ 0 },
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

static int parse_restriction(struct restriction *restriction, json_t *json, struct error *err)
{
	int decision;

	if (!json)
		return 0;
	if (field_check_all(json, "restriction.", restriction_fields, err) < 0)
		return -1;
	decision = field_choose(json, "restriction.", "decision", decision_names,
				COUNT_OF(decision_names), -1, err);
	if (decision < 0)
		return -1;
	restriction->decision = decision == RESTRICT_PROMPT ? RESTRICT_PROMPT : RESTRICT_FORBIDDEN;
	restriction->reason = doc_get_text(json, "reason");
	restriction->rule = doc_get_text(json, "rule");
	return 0;
}

static int parse_nested(struct record *record, struct error *err)
{
	json_t *json = record->json;
	int category, ask;

	category = field_choose(json, "", "category", category_names, CATEGORY_COUNT, 0, err);
	ask = field_choose(json, "", "ask", asking_names, COUNT_OF(asking_names), 0, err);
	if (category < 0 || ask < 0)
		return -1;
	record->category = (enum category)category;
	record->ask = (enum asking)ask;
	if (record->context && entry_check_all(record->context, "context", err) < 0)
		return -1;
	if (record->run && field_check_all(record->run, "run.", run_fields, err) < 0)
		return -1;
	if (parse_restriction(&record->restriction, json_object_get(json, "restriction"), err) < 0)
		return -1;
	return action_parse(&record->action, json_object_get(json, "action"), err);
}

int record_init(struct record *record, json_t *json, struct error *err)
{
	struct record parsed;

	if (!json_is_object(json))
		return error_set(err, "a record must be a JSON object");
	if (field_check_all(json, "", fields, err) < 0)
		return -1;
	parsed = (struct record){
		.json = json,
		.id = doc_get_text(json, "id"),
		.thread = doc_get_text(json, "thread"),
		.turn = doc_get_text(json, "turn"),
		.justification = doc_get_text(json, "justification"),
		.context = json_object_get(json, "context"),
		.evidence = json_object_get(json, "evidence"),
		.workspace = json_object_get(json, "workspace"),
		.shadow = doc_get_flag(json, "shadow"),
		.confined = doc_get_flag(json, "confined"),
		.command_id = doc_get_text(json, "command_id"),
		.machine = doc_get_text(json, "machine"),
		.repository = doc_get_text(json, "repository"),
		.agent = doc_get_text(json, "agent"),
		.run = json_object_get(json, "run"),
	};
	if (parse_nested(&parsed, err) < 0)
		return -1;
	json_incref(json);
	*record = parsed;
	return 0;
}

int record_parse(struct record *record, const char *bytes, size_t len, struct error *err)
{
	json_t *json;
	int rc;

	if (len > RECORD_MAX_BYTES)
		return error_set(err, "the record is larger than %d bytes", RECORD_MAX_BYTES);
	json = doc_parse(bytes, len, err);
	if (!json)
		return -1;
	rc = record_init(record, json, err);
	json_decref(json);
	return rc;
}

void record_release(struct record *record)
{
	json_decref(record->json);
	*record = (struct record){ 0 };
}

const char *record_category_name(enum category category)
{
	return category_names[category];
}

const char *record_asking_name(enum asking ask)
{
	return asking_names[ask];
}
