#include <cmath>
#include <cstdint>
#include <jansson.h>

extern "C" {
#include "policy/config/toml.h"
}

#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
#define TOML_ENABLE_UNRELEASED_FEATURES 1
#define TOML_MAX_NESTED_VALUES TOML_MAX_DEPTH
/* Some of the library's assertions fail on input that it goes on to reject properly. */
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)
/*
 * Its test for a space outside ASCII has undefined behaviour on many letters, such as Greek ones.
 * TOML has no such space, so its definition is renamed and its one call is false. The first word in
 * the parentheses tells the two apart.
 */
#define is_non_ascii_horizontal_whitespace(argument) WIDE_SPACE_##argument)
#define WIDE_SPACE_char32_t unused_wide_space(char32_t
#define WIDE_SPACE_c (false

/* Its one call of pow(), for 0x1p3, would have every launch load the maths library. */
static double power_of_two(double exponent)
{
	double power = 1;

	for (int i = 0; i < std::fabs(exponent) && power > 0 && !std::isinf(power); i++)
		power *= exponent < 0 ? 0.5 : 2;
	return power;
}
#define pow(two, exponent) power_of_two(exponent)

#include <toml++/toml.h>

namespace
{

json_t *convert(const toml::node &node, int depth);

json_t *convert_value(const toml::node &node, int depth)
{
	if (const auto *text = node.as_string())
		return json_stringn(text->get().data(), text->get().size());
	if (const auto *number = node.as_integer())
		return json_integer(number->get());
	if (const auto *flag = node.as_boolean())
		return json_boolean(flag->get());
	if (node.is_value() || depth == TOML_MAX_DEPTH)
		return json_null();
	json_t *result = node.is_table() ? json_object() : json_array();

	if (const auto *table = node.as_table())
		for (auto &&[key, member] : *table)
			json_object_setn_new(result, key.data(), key.length(),
					     convert(member, depth + 1));
	else
		for (const auto &member : *node.as_array())
			json_array_append_new(result, convert(member, depth + 1));
	return result;
}

json_t *convert(const toml::node &node, int depth)
{
	json_t *pair = json_array();

	json_array_append_new(pair, json_integer(node.source().begin.line));
	json_array_append_new(pair, convert_value(node, depth));
	return pair;
}

/* The first line with too many dots, or 0. */
int crowded_line(std::string_view text)
{
	int line = 1, dots = 0;

	for (char c : text) {
		if (c == '\n') {
			line++;
			dots = 0;
		} else if (c == '.' && ++dots > TOML_MAX_DOTS_IN_LINE) {
			return line;
		}
	}
	return 0;
}

} // namespace

json_t *toml_parse(const char *bytes, size_t len, int *line, struct error *err)
{
	std::string_view text(bytes, len);

	*line = crowded_line(text);
	if (*line) {
		error_fill(err, 0, "more than %d dots in one line", TOML_MAX_DOTS_IN_LINE);
		return nullptr;
	}
	toml::parse_result result = toml::parse(text);

	if (result)
		return convert(result.table(), 0);
	*line = static_cast<int>(result.error().source().begin.line);
	error_fill(err, 0, "%s", std::string(result.error().description()).c_str());
	return nullptr;
}
