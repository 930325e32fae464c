#include "policy/mask.h"

#include "policy/mask/secret_scan.h"

static bool mask_bytes(struct buf *out, const char *bytes, size_t len, enum secret_context context)
{
	struct secret_scan scan = { .out = out, .context = context };

	if (len && secret_scan_text(&scan, bytes, len, SECRET_NONE))
		return true;
	buf_add(out, len ? bytes : "", len);
	return false;
}

bool mask_text(struct buf *out, const char *bytes, size_t len)
{
	return mask_bytes(out, bytes, len, SECRET_IN_CODE);
}

void mask_copy(char *field, size_t size, const char *text)
{
	struct buf masked = BUF_INIT;

	mask_text(&masked, text, strlen(text));
	text_copy(field, size, buf_text(&masked));
	buf_release(&masked);
}

bool mask_data(struct buf *out, const char *bytes, size_t len)
{
	return mask_bytes(out, bytes, len, SECRET_IN_DATA);
}

static json_t *mask_member(struct secret_scan *scan, const json_t *value, enum secret_kind kind);

/* These three return NULL when there is nothing to hide. */
static json_t *mask_array(struct buf *scratch, const json_t *array, enum secret_kind kind)
{
	const json_t *program = json_array_get(array, 0);
	struct secret_scan scan = { .out = scratch,
				    .may_be_run = !json_is_string(program) ||
						  !secret_is_client(json_string_value(program),
								    json_string_length(program)) };
	json_t *copy = NULL, *item;
	size_t i;

	json_array_foreach (array, i, item) {
		bool is_flag = json_is_string(item) && json_string_value(item)[0] == '-';
		json_t *masked =
			mask_member(&scan, item, is_flag || !scan.pending ? kind : scan.pending);

		if (masked && !copy)
			copy = json_copy((json_t *)array);
		if (masked)
			json_array_set_new(copy, i, masked);
	}
	return copy;
}

/* Variables and headers often come as {"name": ..., "value": ...}. */
static enum secret_kind kind_of_member(const json_t *object, const char *key)
{
	const char *name = strcmp(key, "value") == 0 ? jsonx_get_text(object, "name") : NULL;

	name = name ? name : key;
	return secret_kind_of_name(name, strlen(name));
}

/* A conversation's entries are history, which is never run. */
static enum secret_context context_of_member(const json_t *object, const char *key)
{
	if (strcmp(key, "text") == 0 && jsonx_get_text(object, "role"))
		return SECRET_IN_DATA;
	return strcmp(key, "command") == 0 ? SECRET_IN_SHELL : SECRET_IN_CODE;
}

static json_t *mask_object(struct buf *scratch, const json_t *object)
{
	json_t *copy = NULL, *value;
	const char *key;
	size_t hidden_keys = 0;

	json_object_foreach ((json_t *)object, key, value) {
		struct secret_scan scan = { .out = scratch,
					    .context = context_of_member(object, key) };
		size_t len = strlen(key);
		json_t *masked = mask_member(&scan, value, kind_of_member(object, key));

		buf_set_len(scratch, 0);
		bool hide_key = len >= SECRET_ISSUED_MIN_BYTES &&
				secret_scan_text(&scan, key, len, SECRET_NONE);
		if (!masked && !hide_key)
			continue;
		if (!copy)
			copy = json_copy((json_t *)object);
		/* A hidden key must not take the place of another member. */
		for (len = scratch->len; hide_key && json_object_get(copy, scratch->data);) {
			buf_set_len(scratch, len);
			buf_printf(scratch, " (%zu)", ++hidden_keys);
		}
		json_object_set_new(copy, hide_key ? scratch->data : key,
				    masked ? masked : json_incref(value));
		if (hide_key)
			json_object_del(copy, key);
	}
	return copy;
}

static json_t *mask_member(struct secret_scan *scan, const json_t *value, enum secret_kind kind)
{
	if (json_is_object(value))
		return mask_object(scan->out, value);
	if (json_is_array(value))
		return mask_array(scan->out, value, kind);
	buf_set_len(scan->out, 0);
	if (!json_is_string(value) ||
	    !secret_scan_text(scan, json_string_value(value), json_string_length(value), kind))
		return NULL;
	return jsonx_bytes(scan->out->data, scan->out->len);
}

json_t *mask_json(const json_t *value)
{
	struct buf scratch = BUF_INIT;
	struct secret_scan scan = { .out = &scratch };
	json_t *masked = mask_member(&scan, value, SECRET_NONE);

	buf_release(&scratch);
	return masked ? masked : json_incref((json_t *)value);
}

bool mask_is_secret_variable(const char *name, const char *value)
{
	struct buf scratch = BUF_INIT;
	bool secret =
		secret_is_variable(name) || (value && mask_data(&scratch, value, strlen(value)));

	buf_release(&scratch);
	return secret;
}
