#include "policy/mask/settings_scan.h"

#include "policy/mask/secret_value.h"

#define BLANKS " \t"
#define LINE_ENDS "\r\n"

enum { VALUE_MAX_BYTES = 16384, CODE_SECRET_MIN_BYTES = 16 };

static const char code_names[] = "*.py *.js *.mjs *.cjs *.ts *.lua *.vim *.el *.rb *.pl *.pm *.php "
				 "*.go *.rs *.c *.h *.cc *.cpp *.java *.tcl *.awk *.cmake";
static const char shell_names[] = "*sh *shrc *profile *shenv *login *aliases";
static const char keywords[] =
	"true false True False yes no on off none None null nil never always "
	"auto ask prompt required optional enabled disabled default";

struct settings {
	struct secret_scan scan; /* only its two ends, to step through the text */
	enum settings_style style;
	bool *secret;
	const char *line;  /* where the current one starts */
	const char *words; /* the same, past its indentation */
};

/* A secret's name, and what stands around it. */
struct setting {
	const char *name, *name_end;
	enum secret_kind kind;
	bool is_variable; /* in capitals */
	bool leads;       /* it is the first word of its line */
	bool spaced;      /* blanks come before its value */
	bool doubtful;    /* the value could as well be an ordinary word */
	char quote;
};

/* Such as .github_token or api-key.txt, with one word that assigns nothing. */
static bool is_lone_value(const char *name, const char *text)
{
	const size_t len = strcspn(text, LINE_ENDS), padded = strcspn(text, "=");
	const enum secret_kind kind =
		secret_kind_of_ending(name, strlen(name) - (text_ends(name, ".txt") ? 4 : 0));

	return kind && len == strcspn(text, BLANKS LINE_ENDS "{[<\"") && !strchr("#;", *text) &&
	       (padded >= len || padded + strspn(text + padded, "=") == len) &&
	       secret_fits(kind, text, len < SECRET_LOOK_BYTES ? len : SECRET_LOOK_BYTES, false);
}

enum settings_style settings_style_of(const char *name, const char *text)
{
	if (is_lone_value(name, text))
		return SETTINGS_VALUE;
	if (text_starts(text, "#!"))
		return holds(text, strchrnul(text, '\n'), "sh") ? SETTINGS_SHELL : SETTINGS_CODE;
	if (text_list_matches(code_names, name) || text_starts(text, "#compdef "))
		return SETTINGS_CODE;
	return text_list_matches(shell_names, name) ? SETTINGS_SHELL : SETTINGS_PLAIN;
}

static void mark(struct settings *file, const char *at, const char *end)
{
	memset(file->secret + (at - file->scan.start), true, (size_t)(end - at));
}

static const char *find(const struct settings *file, const char *at, const char *set)
{
	const char *end = ahead(&file->scan, at, VALUE_MAX_BYTES);

	while (at < end && !strchr(set, *at))
		at++;
	return at;
}

static bool is_among(const char *list, const char *at, const char *end)
{
	char word[24];

	return snprintf(word, sizeof(word), "%.*s", (int)(end - at), at) < (int)sizeof(word) &&
	       text_list_has(list, word);
}

/* Whether the value is computed from something else, or says where the secret is to be had. */
static bool is_reference(const struct settings *file, const struct setting *setting, const char *at,
			 const char *end)
{
	const char *dollar = memchr(at, '$', (size_t)(end - at));

	if (holds(at, end, "${") && memchr(at, '}', (size_t)(end - at)))
		return true;
	if (file->style == SETTINGS_LOGINS)
		return reads(&file->scan, at, "$(") && end[-1] == ')';
	if (holds(at, end, "$(") || holds(at, end, "{{") || *at == '`' ||
	    (strchr("{<%", *at) && strchr("}>%", end[-1])) || (*at == '!' && holds(at, end, " ")))
		return true;
	if (!setting->quote && (strchr("{[(*|\\", *at) || (end[-1] == ')' && holds(at, end, "("))))
		return true;
	return dollar && setting->quote != '\'' &&
	       (dollar == at || (file->style == SETTINGS_SHELL && dollar[-1] != '\\' &&
				 !secret_is_random_piece(at, (size_t)(dollar - at))));
}

/* Under a name such as key: words run together, a public key, or the id of an OpenPGP one. */
static bool is_no_key(const struct setting *setting, const char *at, const char *end)
{
	char name[64];

	snprintf(name, sizeof(name), "%.*s", (int)(setting->name_end - setting->name),
		 setting->name);
	const char *digits = at + (text_starts(at, "0x") ? 2 : 0);
	const size_t len = strspn(digits, "0123456789ABCDEFabcdef");

	return (find_any(at, end, "0123456789") == end && end - at < 2 * CODE_SECRET_MIN_BYTES) ||
	       holds(at, end, " ") || strcasestr(name, "public") ||
	       ((len == 16 || len == 40) &&
		(strcasestr(name, "signing") || strcasestr(name, "gpg")));
}

/* As in a lock file's "cookie": "^0.7.1", or a theme's token: "#d8dee9". */
static bool is_version_or_colour(const struct setting *setting, const char *at, const char *end)
{
	const struct secret_scan value = { .end = end };

	if (*at == '#')
		return setting->kind != SECRET_PASSWORD && end - at == 7 &&
		       skip_any(&value, at + 1, "0123456789ABCDEFabcdef") == end;
	at = skip_any(&value, at, "^~>=");
	for (int part = 0; part < 3; part++) {
		const char *digits = at + (part && reads(&value, at, "."));

		at = skip_any(&value, digits, "0123456789");
		if (at == digits || at - digits > 4)
			return false;
	}
	return at == end ||
	       (strchr(" -", *at) &&
		skip_any(&value, at, "abcdefghijklmnopqrstuvwxyz0123456789 |^<.-") == end &&
		end - at < CODE_SECRET_MIN_BYTES);
}

static bool is_secret(const struct settings *file, const struct setting *setting, const char *at,
		      const char *end)
{
	const size_t len = (size_t)(end - at);
	const bool doubtful = setting->doubtful || file->style == SETTINGS_CODE;

	if (!len || is_reference(file, setting, at, end) ||
	    (setting->kind == SECRET_MAYBE && is_no_key(setting, at, end)))
		return false;
	if (file->style == SETTINGS_LOGINS && !doubtful && setting->kind != SECRET_MAYBE)
		return !is_among("true false null", at, end);
	if (is_among(keywords, at, end) || is_version_or_colour(setting, at, end) ||
	    (doubtful && holds(at, end, " ")) ||
	    (doubtful && skip_any(&file->scan, at, "0123456789") >= end) ||
	    (file->style == SETTINGS_CODE &&
	     (!setting->quote || find_any(at, end, "0123456789") == end)))
		return false;
	return secret_fits(setting->kind, at, len < SECRET_LOOK_BYTES ? len : SECRET_LOOK_BYTES,
			   doubtful);
}

/* A scheme and a user's name stay. Returns the value's end if it is a secret, and else at. */
static const char *take(struct settings *file, struct setting *setting, const char *at,
			const char *end)
{
	const char *first = find_any(at, end, " "), *colon = find_any(at, end, ":");

	if (first < end && secret_is_scheme(at, (size_t)(first - at))) {
		at = first + 1;
		setting->kind = SECRET_TOKEN;
	} else if (setting->kind == SECRET_LOGIN) {
		at = colon < end ? colon + 1 : at;
		setting->kind = SECRET_PASSWORD;
	}
	if (!is_secret(file, setting, at, end))
		return at;
	mark(file, at, end);
	return end;
}

/* A quote within the value is escaped, doubled as in YAML, or spliced in as in a shell. */
static const char *take_quoted(struct settings *file, struct setting *setting, const char *at)
{
	const char triple[] = { *at, *at, *at, '\0' },
		   *limit = ahead(&file->scan, at, VALUE_MAX_BYTES);
	const char *end;

	setting->quote = *at;
	if (reads(&file->scan, at, triple) &&
	    (end = memmem(at + 3, (size_t)(limit - at - 3), triple, 3)))
		return take(file, setting, skip_any(&file->scan, at + 3, LINE_ENDS), end);
	for (end = at + 1; end < limit && *end != '\n'; end++) {
		if (*at == '\'' && reads(&file->scan, end, "'\\''"))
			end += 3;
		else if (*at == '"' ? *end == '\\' : reads(&file->scan, end, "''"))
			end++;
		else if (*end == *at)
			return take(file, setting, at + 1, end);
	}
	return file->style == SETTINGS_LOGINS ? take(file, setting, at, find(file, at, LINE_ENDS))
					      : at;
}

/* YAML's value on the lines that follow, which are indented further. */
static const char *take_block(struct settings *file, struct setting *setting, const char *at)
{
	const ptrdiff_t indent = file->words - file->line;

	for (at = find(file, at, "\n"); *at == '\n'; at = find(file, at, "\n")) {
		const char *text = skip_any(&file->scan, at + 1, BLANKS);
		const char *end = find(file, text, LINE_ENDS);

		if (text - (at + 1) <= indent || end[-1] == ':' || holds(text, end, ": ") ||
		    strchr("-#", *text))
			break;
		take(file, setting, text, end);
		at = end;
	}
	return at;
}

static const char *take_bare(struct settings *file, struct setting *setting, const char *at)
{
	const bool in_shell = file->style == SETTINGS_SHELL;
	const char *end;

	if (in_shell || !setting->leads) {
		end = find(file, at, LINE_ENDS BLANKS "\"'`;&|<>)},");
		setting->doubtful |= in_shell && !setting->is_variable && !setting->leads;
		if ((!setting->is_variable || setting->spaced) && *end == ' ' &&
		    secret_is_scheme(at, (size_t)(end - at)))
			end = find(file, end + 1, LINE_ENDS BLANKS "\"'`;&|<>)},");
		return take(file, setting, at, end);
	}
	end = find(file, at,
		   setting->is_variable && !setting->spaced ? LINE_ENDS BLANKS : LINE_ENDS);
	for (const char *blank = at; file->style != SETTINGS_LOGINS && blank < end; blank++)
		if ((*blank == ' ' && strchr("#;", blank[1])) ||
		    (blank == at && setting->spaced && reads(&file->scan, at, "# ")) ||
		    (*setting->name == '-' && reads(&file->scan, blank, " --")))
			end = blank;
	while (end > at && strchr(file->style == SETTINGS_LOGINS ? BLANKS : BLANKS ",;", end[-1]))
		end--;
	return take(file, setting, at, end);
}

/* <password>VALUE</password>, also in a CDATA section or on a line of its own. */
static const char *take_element(struct settings *file, struct setting *setting, const char *at)
{
	const char *end;

	at = skip_any(&file->scan, at, BLANKS LINE_ENDS);
	if (reads(&file->scan, at, "<![CDATA[")) {
		at += strlen("<![CDATA[");
		end = memmem(at, (size_t)(ahead(&file->scan, at, VALUE_MAX_BYTES) - at), "]]>", 3);
	} else if (!reads(&file->scan, end = find(file, at, "<"), "</")) {
		return at;
	}
	while (end && end > at && isspace((unsigned char)end[-1]))
		end--;
	setting->quote = '\'';
	return end ? take(file, setting, at, end) : at;
}

/* With no sign: netrc, `setenv NAME VALUE`, `set -x NAME VALUE`, and `name "value"`. */
static const char *take_unsigned(struct settings *file, struct setting *setting, const char *at)
{
	const bool is_netrc = file->style == SETTINGS_LOGINS &&
			      is_among("password passwd", setting->name, setting->name_end);
	const char *first = file->words;
	const bool sets = setting->is_variable && (reads(&file->scan, first, "set ") ||
						   reads(&file->scan, first, "setenv "));

	at = is_netrc ? skip_any(&file->scan, at, BLANKS LINE_ENDS) : at;
	const char *end = find(file, at, sets ? BLANKS LINE_ENDS ";" : BLANKS LINE_ENDS);
	const bool is_last = strchr(LINE_ENDS, *skip_any(&file->scan, end, BLANKS));
	const bool is_quoted = *at == '"' || *at == '\'';
	const bool is_entry =
		(setting->leads && (is_last || is_quoted)) || reads(&file->scan, first, "machine ");

	if (at == setting->name_end || (!is_netrc && strchr("-<", *at)))
		return at;
	setting->doubtful |=
		!is_netrc && !sets &&
		!(is_entry &&
		  (file->style == SETTINGS_LOGINS ||
		   (file->style == SETTINGS_PLAIN && setting->kind == SECRET_PASSWORD)));
	if (!is_netrc && !sets && !is_entry && !(is_quoted && reads(&file->scan, first, "(setq ")))
		setting->kind = SECRET_MAYBE;
	return is_quoted ? take_quoted(file, setting, at) : take(file, setting, at, end);
}

static const char *take_value(struct settings *file, struct setting *setting)
{
	const struct secret_scan *scan = &file->scan;
	const char *name = setting->name, *at = setting->name_end, *sign;
	const int before = name > scan->start ? (unsigned char)name[-1] : '\n';
	const bool is_quoted = *at == '"' || *at == '\'';

	if (before == '<' && *at == '>')
		return take_element(file, setting, at + 1);
	if (reads(scan, at, "</name>") &&
	    reads(scan, sign = skip_any(scan, at + strlen("</name>"), BLANKS LINE_ENDS), "<value>"))
		return take_element(file, setting, sign + strlen("<value>"));
	if (before == '{' && (reads(scan, at, ":-") || reads(scan, at, ":=")))
		return take(file, setting, at + 2, find(file, at, "}" LINE_ENDS));
	sign = skip_any(scan, at + is_quoted + (is_quoted && at[1] == ']'), BLANKS);
	sign += is_quoted && reads(scan, sign, "value=") ? strlen("value") : 0;
	if (*sign != '=' && *sign != ':')
		return before == '$' ? at : take_unsigned(file, setting, sign);
	if (reads(scan, sign, "==") || reads(scan, sign, "::") ||
	    (*sign == ':' && !strchr(BLANKS LINE_ENDS "=\"'", sign[1]) &&
	     (!setting->leads || strchr("@/", before))))
		return at;
	at = sign + 1 + (reads(scan, sign, "=>") || reads(scan, sign, ":="));
	/* In `NAME= word` the word is a command. */
	if (*sign == '=' && sign == setting->name_end && *at == ' ' &&
	    (file->style == SETTINGS_SHELL ||
	     (!setting->leads && find(file, at + 1, BLANKS LINE_ENDS "\"")[-1] == '=' &&
	      !secret_is_random_piece(at + 1, (size_t)(find(file, at, "=") - at - 1)))))
		return at;
	setting->spaced = *at == ' ' || *at == '\t';
	at = skip_any(scan, at, BLANKS);
	at = reads(scan, at, "!!") && *sign == ':'
		     ? skip_any(scan, find(file, at, BLANKS LINE_ENDS), BLANKS)
		     : at;
	if (*sign == ':' && strchr(LINE_ENDS, *skip_any(scan, at, "|>+-")))
		return take_block(file, setting, at);
	at += reads(scan, at, "$'") && file->style == SETTINGS_SHELL;
	return *at == '"' || *at == '\'' ? take_quoted(file, setting, at)
					 : take_bare(file, setting, at);
}

/* Its value is a command, which may print the secret or only ask for it. */
static void read_alias(struct settings *file, const char *at)
{
	const char *line_end = find(file, at, LINE_ENDS);

	for (const char *end; at < line_end; at = end + 1) {
		end = find(file, at, BLANKS LINE_ENDS "\"'");
		if (is_among("echo printf", at, end)) {
			const char *word = skip_any(&file->scan, end, " ");

			while (*word == '-' || reads(&file->scan, word, "%s "))
				word = skip_any(&file->scan, find(file, word, BLANKS LINE_ENDS),
						" ");
			word = skip_any(&file->scan, word, "\\\"'");
			take(file, &(struct setting){ .kind = SECRET_PASSWORD }, word,
			     find(file, word, BLANKS LINE_ENDS "\\\"'|;"));
		}
	}
}

static const char *read_setting(struct settings *file, const char *name, const char *end)
{
	const size_t len = (size_t)(end - name);
	struct setting setting = { name, end, .kind = secret_kind_of_name(name, len) };

	if (len == 4 || len == 5 || len == strlen("npmAuthIdent"))
		if (is_among("_auth npmAuthIdent pass PASS", name, end))
			setting.kind = *name == 'n' ? SECRET_LOGIN : SECRET_PASSWORD;
	/* curl's user:password */
	const bool is_login = len == 4 && name == file->words && reads(&file->scan, name, "user") &&
			      holds(end, find(file, end, LINE_ENDS), "=") &&
			      holds(end + 1, find(file, end, LINE_ENDS), ":");
	setting.kind = is_login ? SECRET_LOGIN : setting.kind;
	if (!setting.kind)
		return end;
	if (reads(&file->scan, file->words, "alias ") && name == file->words + strlen("alias ")) {
		read_alias(file, end);
		return end;
	}
	const char *first =
		skip_any(&(struct secret_scan){ .end = ahead(&file->scan, file->words, 8) },
			 file->words, BLANKS "-#;\"");
	const bool in_comment = *file->words == '#';

	setting.leads = name - file->line < AHEAD_MAX_BYTES &&
			find_any(first, name, BLANKS "=?\"'{(") >= name;
	setting.is_variable = true;
	for (const char *at = name; at < end; at++)
		setting.is_variable &= !islower((unsigned char)*at);
	/* In such as password_store, the secret's name is only a part. */
	setting.doubtful =
		!setting.is_variable && *name != '_' && setting.kind != SECRET_LOGIN &&
		((in_comment && file->style != SETTINGS_LOGINS) ||
		 (len > 4 && secret_kind_of_ending(name, len) != setting.kind) ||
		 (len == 4 && *skip_any(&file->scan, end, BLANKS) != '=' && *end != ':'));
	setting.doubtful |= is_login;
	const char *next = take_value(file, &setting);
	return next > end && file->secret[next - 1 - file->scan.start] ? next : end;
}

/* Nothing expands here but ${NAME}, so the password is all up to the last @. */
static void read_login_url(struct settings *file, const char *authority)
{
	const char *end = find(file, authority, BLANKS LINE_ENDS "\"<");
	const char *next = memmem(authority, (size_t)(end - authority), "://", 3);
	const char *sign = memrchr(authority, '@', (size_t)((next ? next : end) - authority));
	const char *colon = sign ? find_any(authority, sign, ":/") : NULL;

	if (sign && *colon == ':' && !holds(colon, sign, "${") &&
	    *skip_any(&file->scan, colon + 1, "0123456789") != '/')
		mark(file, colon + 1, sign);
}

static void note_masked(void *arg, const char *at, const char *end)
{
	struct settings *file = arg;
	const char *before = at;

	/* sk-ssh-ed25519 and sk-ecdsa are kinds of public key. */
	if ((file->style == SETTINGS_CODE && end - at < CODE_SECRET_MIN_BYTES) ||
	    reads(&file->scan, at, "ssh-ed25519") || reads(&file->scan, at, "ecdsa-sha2"))
		return;
	/* A mask leaves these showing in the middle of a secret. */
	while (before > file->scan.start && before[-1] && strchr("!#*?~", before[-1]))
		before--;
	mark(file,
	     before > file->scan.start && file->secret[before - 1 - file->scan.start] ? before : at,
	     end);
}

/* A vendor's prefix belongs to its token, though a mask leaves it showing. */
static void read_issued(struct settings *file, const char *word)
{
	size_t prefix, len = secret_issued(word, (size_t)(file->scan.end - word), &prefix);

	if (len && file->secret[word + prefix - file->scan.start])
		mark(file, word, word + len);
}

static void start_line(struct settings *file, const char *line)
{
	file->line = line;
	file->words = skip_any(&file->scan, line, BLANKS);
}

bool *settings_scan(const char *text, size_t len, enum settings_style style)
{
	struct settings file = { .scan = { .start = text, .end = text + len },
				 .style = style,
				 .secret = mem_alloc(len + 1) };
	struct buf masked = BUF_INIT;
	struct secret_scan shapes = { .out = &masked, .found = note_masked, .found_arg = &file };

	secret_scan_text(&shapes, text, len, SECRET_NONE);
	buf_release(&masked);
	start_line(&file, text);
	if (style == SETTINGS_VALUE)
		mark(&file, text, text + strcspn(text, LINE_ENDS));
	for (const char *at = text, *end; at < file.scan.end; at = end) {
		end = skip(&file.scan, at, WORD);
		if (end == at) {
			if (*end++ == '\n')
				start_line(&file, end);
			continue;
		}
		read_issued(&file, at);
		if (style == SETTINGS_LOGINS && reads(&file.scan, end, "://"))
			read_login_url(&file, end + 3);
		end = read_setting(&file, at, end);
		const char *newline = memrchr(at, '\n', (size_t)(end - at));
		if (newline)
			start_line(&file, newline + 1);
	}
	return file.secret;
}
