#include "store/audit/query.h"

#include "store/time_parse.h"

const char *const audit_groupings[] = {
	"decider", [AUDIT_GROUP_BY_DAY] = "day",
	"subject", "repository",
	"agent",   "program",
	"host",    "rule",
	"risk",    "kind",
	"model",   "thread",
	"tenant",  "run",
};
static const char *const formats[] = { [AUDIT_JSONL] = "jsonl", [AUDIT_CSV] = "csv" };

static int choose(const char *text, const char *const *names, size_t count, int64_t *index,
		  struct error *err)
{
	struct buf choices = BUF_INIT;

	if ((*index = text_index(text, names, count)) >= 0)
		return 0;
	for (size_t i = 0; i < count; i++)
		if (names[i])
			buf_printf(&choices, "%s%s", choices.len ? ", " : "", names[i]);
	error_fill(err, 0, "\"%s\" is not one of %s", text, buf_text(&choices));
	buf_release(&choices);
	return -1;
}

static int parse_flag(const char *text, int64_t *flag, struct error *err)
{
	static const char *const names[] = { "false", "true", "0", "1" };

	if (choose(*text ? text : "true", names, COUNT_OF(names), flag, err) < 0)
		return -1;
	*flag %= 2;
	return 0;
}

static int parse_time(const char *text, int64_t *wall_ms, struct error *err)
{
	return time_parse(text, clock_wall_ms(), wall_ms, err);
}

/* A cursor is a row's time, "_", and its seq. */
static int parse_cursor(const char *text, int64_t *time_ms, struct error *err)
{
	char *end;

	*time_ms = strtoll(text, &end, 10);
	if (end != text && *end == '_' &&
	    text_to_int(end + 1, 0, INT64_MAX, &(int64_t){ 0 }, err) == 0)
		return 0;
	return error_set(err, "\"%s\" is not the \"next\" of a page", text);
}

static int parse_head(const char *text, int64_t *len, struct error *err)
{
	*len = (int64_t)strspn(text, "0123456789abcdef");
	if (*len == HASH_HEX_SIZE - 1 && !text[*len])
		return 0;
	return error_set(err, "\"%s\" is not a hash of 64 hexadecimal digits", text);
}

#define CHOICES(names) .choices = (names), .choice_count = COUNT_OF(names)

/* One with no parser, choices or max takes any text. */
static const struct parameter {
	const char *name;
	int (*parse)(const char *text, int64_t *number, struct error *err);
	const char *const *choices;
	size_t choice_count;
	int64_t min, max; /* of a number */
} parameters[] = {
	[AUDIT_THREAD] = { .name = "thread" },
	[AUDIT_RUN] = { .name = "run" },
	[AUDIT_SUBJECT] = { .name = "subject" },
	[AUDIT_STATUS] = { "status", CHOICES(verdict_status_names) },
	[AUDIT_DENIED] = { "denied", .parse = parse_flag },
	[AUDIT_KIND] = { "kind", CHOICES(action_kind_names) },
	[AUDIT_DECIDER] = { "decider", CHOICES(verdict_decider_names) },
	[AUDIT_RISK] = { "risk", CHOICES(verdict_risk_names) },
	[AUDIT_REPOSITORY] = { .name = "repository" },
	[AUDIT_AGENT] = { .name = "agent" },
	[AUDIT_PROGRAM] = { .name = "program" },
	[AUDIT_HOST] = { .name = "host" },
	[AUDIT_RULE] = { .name = "rule" },
	[AUDIT_GREP] = { .name = "grep" },
	[AUDIT_SINCE] = { "since", .parse = parse_time },
	[AUDIT_UNTIL] = { "until", .parse = parse_time },
	[AUDIT_LIMIT] = { "limit", .min = 1, .max = INT32_MAX },
	[AUDIT_CURSOR] = { "cursor", .parse = parse_cursor },
	[AUDIT_AFTER] = { "after", .max = INT64_MAX },
	[AUDIT_RECORDS] = { "records", .parse = parse_flag },
	[AUDIT_GROUP_BY] = { "group_by", CHOICES(audit_groupings) },
	[AUDIT_ZONE] = { "zone", .parse = time_parse_zone },
	[AUDIT_FORMAT] = { "format", CHOICES(formats) },
	[AUDIT_HEAD] = { "head", .parse = parse_head },
	[AUDIT_ID] = { .name = "id" },
	[AUDIT_DRY_RUN] = { "dry_run", .parse = parse_flag },
};

const char *audit_parameter_name(enum audit_parameter parameter)
{
	return parameters[parameter].name;
}

static int check_value(const struct parameter *parameter, const char *value, int64_t *number,
		       struct error *err)
{
	size_t len = strlen(value);

	if (len > AUDIT_VALUE_MAX_BYTES)
		return error_set(err, "longer than the limit of %d bytes", AUDIT_VALUE_MAX_BYTES);
	if (!text_is_utf8(value, len))
		return error_set(err, "not UTF-8");
	if (parameter->parse)
		return parameter->parse(value, number, err);
	if (parameter->max)
		return text_to_int(value, parameter->min, parameter->max, number, err);
	if (parameter->choices)
		return choose(value, parameter->choices, parameter->choice_count, number, err);
	return len ? 0 : error_set(err, "needs a value");
}

int audit_query_put(struct audit_query *query, enum audit_parameter parameter, const char *value,
		    struct error *err)
{
	int64_t number = 0;

	if (check_value(&parameters[parameter], value, &number, err) < 0)
		return error_wrap(err, "%s", parameters[parameter].name);
	free(query->values[parameter]);
	query->values[parameter] = mem_strdup(value);
	query->numbers[parameter] = number;
	return 0;
}

int audit_query_set(struct audit_query *query, const char *name, const char *value,
		    struct error *err)
{
	for (enum audit_parameter i = 0; i < AUDIT_PARAMETER_COUNT; i++)
		if (text_is(name, parameters[i].name))
			return query->values[i]
				       ? error_set(err, "%s: given twice", name)
				       : audit_query_put(query, i, value ? value : "", err);
	return error_set(err, "%s: there is no such filter", name);
}

void audit_query_put_number(struct audit_query *query, enum audit_parameter parameter,
			    int64_t number)
{
	free(query->values[parameter]);
	query->values[parameter] = mem_printf("%lld", (long long)number);
	query->numbers[parameter] = number;
}

void audit_query_set_age(struct audit_query *query, int64_t days)
{
	int64_t now_ms = clock_wall_ms();

	audit_query_put_number(query, AUDIT_UNTIL,
			       days < now_ms / DAY_MS ? now_ms - days * DAY_MS : 0);
}

void audit_query_release(struct audit_query *query)
{
	for (int i = 0; i < AUDIT_PARAMETER_COUNT; i++)
		free(query->values[i]);
	*query = (struct audit_query){ 0 };
}

int64_t audit_page_size(const struct audit_query *query, int64_t fallback)
{
	int64_t limit = query->values[AUDIT_LIMIT] ? query->numbers[AUDIT_LIMIT] : fallback;

	return limit < AUDIT_MAX_LIMIT ? limit : AUDIT_MAX_LIMIT;
}

void audit_answer_start(struct audit_answer *answer, const char *content_type)
{
	*answer = (struct audit_answer){ .body = answer->body, .content_type = content_type };
	buf_set_len(&answer->body, 0);
}

int audit_answer_refuse(struct audit_answer *answer, enum audit_result result, const char *why)
{
	audit_answer_start(answer, "text/plain; charset=utf-8");
	answer->result = result;
	buf_add_text(&answer->body, why);
	return 0;
}

void audit_answer_set(struct audit_answer *answer, json_t *json)
{
	audit_answer_start(answer, "application/json");
	jsonx_dump(&answer->body, json);
	json_decref(json);
}

json_t *audit_answer_parse(const struct audit_answer *answer, struct error *err)
{
	json_t *json = row_parse(answer->body.data, answer->body.len);

	if (!json)
		error_fill(err, 0, "the answer is not JSON; see whether audit verify passes");
	return json;
}
