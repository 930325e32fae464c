#include "policy/rules/filter_script.h"

#include "policy/base/text.h"

/* Returns the closing bracket, or NULL. Versions of sed differ over a delimiter within brackets. */
static const char *skip_brackets(const char *at, char delimiter)
{
	at += 1 + (at[1] == '^');
	for (at += *at == ']'; *at != ']'; at++) {
		size_t class_len = *at == '[' && at[1] == ':'
					   ? strspn(at + 2, "abcdefghijklmnopqrstuvwxyz")
					   : 0;

		if (class_len && strncmp(at + 2 + class_len, ":]", 2) == 0)
			at += class_len + 3;
		else if (!*at || *at == delimiter || strchr("\n[", *at) ||
			 (*at == '\\' && at[1] == ']'))
			return NULL;
	}
	return at;
}

/* Returns what follows the closing delimiter, or NULL. */
static const char *skip_delimited(const char *at, char delimiter, bool is_pattern)
{
	for (; *at != delimiter; at++) {
		at = is_pattern && *at == '[' ? skip_brackets(at, delimiter) : at + (*at == '\\');
		if (!at || !*at || *at == '\n')
			return NULL;
	}
	return at + 1;
}

static const char *skip_addresses(const char *at)
{
	while (at && *(at += strspn(at, "0123456789$,~+! ")) == '/') {
		at = skip_delimited(at + 1, '/', true);
		at = at ? at + (*at == 'I') : NULL;
	}
	return at;
}

static const char *skip_substitution(const char *at)
{
	char delimiter = *at;

	if (!delimiter || !strchr("/|#,@!%:~", delimiter))
		return NULL;
	at = skip_delimited(at + 1, delimiter, true);
	at = at ? skip_delimited(at, delimiter, false) : NULL;
	return at ? at + strspn(at, "gpiI0123456789") : NULL;
}

bool filter_script_is_safe_sed(const char *script)
{
	for (const char *at = script; *(at += strspn(at, " ;\n}"));) {
		at = skip_addresses(at);
		if (at && *at == '{') {
			at++;
			continue;
		}
		if (at && *at == 's')
			at = skip_substitution(at + 1);
		else
			at = at && *at && strchr("pPdDqQ=lnNgGhHx", *at) ? at + 1 : NULL;
		if (!at || !strchr(";\n}", at[strspn(at, " ")]))
			return false;
	}
	return true;
}

static bool has_any(const char *text, const char *const *words)
{
	while (*words && !strstr(text, *words))
		words++;
	return *words;
}

/* Whether a print is redirected. Past a / or #, quotes may be no quotes, so any > or | counts. */
static bool may_redirect(const char *script)
{
	bool printing = false, lost = false;

	for (const char *at = script; *at;) {
		if (*at == '"' && !lost) {
			if (!(at = skip_delimited(at + 1, '"', false)))
				return true;
			continue;
		}
		if (printing && (*at == '>' || *at == '|'))
			return true;
		lost |= *at == '/' || *at == '#';
		printing = (printing && (lost || (*at != ';' && *at != '}'))) ||
			   text_starts(at, "print");
		at++;
	}
	return false;
}

bool filter_script_is_safe_awk(const char *script)
{
	static const char *const barred[] = { "system", "getline",  "ENVIRON",   "ARG",
					      "SYMTAB", "PROCINFO", "extension", "@",
					      "\\\n",   "\\\r",     NULL };

	return !has_any(script, barred) && !may_redirect(script);
}

/* A name that follows a dot is a field. */
bool filter_script_is_safe_jq(const char *script)
{
	static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_";
	static const char *const barred[] = { "env", "ENV", "import", "include", "modulemeta" };

	for (const char *at = script; *(at += strcspn(at, letters));) {
		size_t len = strspn(at, letters);
		bool is_field = at > script && at[-1] == '.' &&
				(at == script + 1 || !strchr(".0123456789", at[-2]));

		for (size_t i = 0; i < COUNT_OF(barred) && !is_field; i++)
			if (len == strlen(barred[i]) && memcmp(at, barred[i], len) == 0)
				return false;
		at += len;
	}
	return true;
}

/* %n sets a variable, and zsh reads the argument of %d as arithmetic. */
bool filter_script_is_safe_printf(const char *format)
{
	for (const char *at = format; (at = strchr(at, '%')); at++) {
		at += 1 + strspn(at + 1, "-.0123456789");
		if (*at != 's' && *at != '%')
			return false;
	}
	return true;
}
