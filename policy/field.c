#include "policy/field.h"

static bool is_text(const json_t *value)
{
	return json_is_string(value);
}

static bool is_name(const json_t *value)
{
	const char *text = json_string_value(value);

	if (!text || !*text || json_string_length(value) > FIELD_NAME_MAX_BYTES)
		return false;
	while (*text && !iscntrl((unsigned char)*text))
		text++;
	return !*text;
}

static bool is_path(const json_t *value)
{
	return json_is_string(value) && json_string_value(value)[0] == '/' &&
	       json_string_length(value) <= FIELD_PATH_MAX_BYTES;
}

static bool is_array_of(const json_t *value, bool (*fits)(const json_t *))
{
	for (size_t i = 0; i < json_array_size(value); i++)
		if (!fits(json_array_get(value, i)))
			return false;
	return json_is_array(value);
}

/* NULL when the value fits, else what it should have been. */
static const char *wanted_instead(const json_t *value, enum field_type type)
{
	json_int_t number = json_integer_value(value);

	switch (type) {
	case FIELD_TEXT:
		return is_text(value) ? NULL : "a string";
	case FIELD_NAME:
		return is_name(value) ? NULL : "a string of 1 to 256 bytes, on one line";
	case FIELD_PATH:
		return is_path(value) ? NULL : "an absolute path of at most 8192 bytes";
	case FIELD_PATHS:
		return is_array_of(value, is_path) ? NULL : "an array of absolute paths";
	case FIELD_TEXTS:
		return is_array_of(value, is_text) ? NULL : "an array of strings";
	case FIELD_COMMAND:
		if (json_string_length(value) ||
		    (json_array_size(value) && is_array_of(value, is_text)))
			return NULL;
		return "a string or an array of strings, and not empty";
	case FIELD_PORT:
		return number >= 1 && number <= 65535 ? NULL : "a whole number from 1 to 65535";
	case FIELD_FLAG:
		return json_is_boolean(value) ? NULL : "true or false";
	case FIELD_OBJECT:
		return json_is_object(value) ? NULL : "an object";
	case FIELD_ARRAY:
		return json_is_array(value) ? NULL : "an array";
	case FIELD_ANY:
		break;
	}
	return NULL;
}

int field_check_all(json_t *object, const char *prefix, const struct field *fields,
		    struct error *err)
{
	const char *key, *wanted;
	json_t *value;
	void *next;

	json_object_foreach_safe (object, next, key, value) {
		const struct field *field = fields;

		while (field->key && strcmp(field->key, key) != 0)
			field++;
		if (!field->key)
			return error_set(err, "%s%.80s is not a known field", prefix, key);
		if (json_is_null(value))
			json_object_del(object, field->key);
		else if ((wanted = wanted_instead(value, field->type)))
			return error_set(err, "%s%s must be %s", prefix, key, wanted);
	}
	for (; fields->key; fields++)
		if (fields->required && !json_object_get(object, fields->key))
			return error_set(err, "%s%s is missing", prefix, fields->key);
	return 0;
}

int field_choose(const json_t *object, const char *prefix, const char *key,
		 const char *const *names, size_t count, int fallback, struct error *err)
{
	const json_t *value = json_object_get(object, key);
	int index = value ? text_index(json_string_value(value), names, count) : fallback;
	struct buf choices = BUF_INIT;

	if (index >= 0)
		return index;
	for (size_t i = 0; i < count; i++)
		if (names[i])
			buf_printf(&choices, "%s%s", choices.len ? ", " : "", names[i]);
	error_fill(err, 0, "%s%s must be one of %s", prefix, key, buf_text(&choices));
	buf_release(&choices);
	return -1;
}
