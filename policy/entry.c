#include "policy/entry.h"

#include "policy/field.h"

const char *const entry_role_names[] = {
	"tool_result", "tool_call", "assistant", "unverified", "goal", "user",
};

static const struct field fields[] = {
	{ "role", FIELD_TEXT, true },
	{ "text", FIELD_TEXT, true },
	{ "id", FIELD_NAME, false },
	{ 0 },
};

static int check(json_t *entry, struct error *err)
{
	if (!json_is_object(entry))
		return error_set(err, " must be an object");
	if (field_check_all(entry, ".", fields, err) < 0)
		return -1;
	return field_choose(entry, ".", "role", entry_role_names, COUNT_OF(entry_role_names), -1,
			    err);
}

int entry_check_all(json_t *entries, const char *name, struct error *err)
{
	struct error why;

	if (!json_is_array(entries))
		return error_set(err, "%s must be an array", name);
	if (json_array_size(entries) > ENTRY_MAX_COUNT)
		return error_set(err, "%s has more than %d entries", name, ENTRY_MAX_COUNT);
	for (size_t i = 0; i < json_array_size(entries); i++)
		if (check(json_array_get(entries, i), &why) < 0)
			return error_set(err, "%s[%zu]%s", name, i, why.text);
	return 0;
}

enum entry_role entry_role(const json_t *entry)
{
	int role = text_index(jsonx_get_text(entry, "role"), entry_role_names,
			      COUNT_OF(entry_role_names));

	return role < 0 ? ENTRY_TOOL_RESULT : (enum entry_role)role;
}

bool entry_is_words(enum entry_role role)
{
	return role == ENTRY_USER || role == ENTRY_GOAL || role == ENTRY_UNVERIFIED;
}

json_t *entry_new(enum entry_role role, const char *text)
{
	json_t *entry = json_object();

	jsonx_set_text(entry, "role", entry_role_names[role]);
	jsonx_set_text(entry, "text", text);
	return entry;
}

json_t *entry_new_shortened(enum entry_role role, const char *whole)
{
	bool is_tools = role == ENTRY_TOOL_CALL || role == ENTRY_TOOL_RESULT;
	size_t most = is_tools ? ENTRY_TOOL_MAX_BYTES : ENTRY_MESSAGE_MAX_BYTES;
	struct buf text = BUF_INIT;

	buf_add_text(&text, whole);
	if (text.len > most) {
		size_t head = text_cut(text.data, text.len, most / 2);
		size_t tail = text_cut(text.data, text.len, text.len - most / 2);
		char *end = mem_strdup(text.data + tail);

		buf_set_len(&text, head);
		buf_printf(&text, "\n[%zu bytes left out]\n%s", tail - head, end);
		free(end);
	}
	json_t *entry = entry_new(role, buf_text(&text));
	buf_release(&text);
	return entry;
}

void entry_append(json_t *entries, json_t *entry, const char *id)
{
	jsonx_set_text(entry, "id", id);
	json_array_append_new(entries, entry);
}
