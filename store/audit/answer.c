#include "store/audit/query.h"
#include "store/row.h"

void audit_answer_start(struct audit_answer *answer, const char *content_type)
{
	*answer = (struct audit_answer){ .body = answer->body, .content_type = content_type };
	buf_set_len(&answer->body, 0);
}

void audit_answer_refuse(struct audit_answer *answer, enum audit_result result, const char *why)
{
	audit_answer_start(answer, "text/plain; charset=utf-8");
	answer->result = result;
	buf_add_text(&answer->body, why);
}

void audit_answer_set(struct audit_answer *answer, json_t *json)
{
	audit_answer_start(answer, "application/json");
	doc_dump(&answer->body, json);
	json_decref(json);
}

json_t *audit_answer_parse(const struct audit_answer *answer, struct error *err)
{
	json_t *json = row_parse(answer->body.data, answer->body.len);

	if (!json)
		error_fill(err, 0, "the answer is not JSON; see whether audit verify passes");
	return json;
}
