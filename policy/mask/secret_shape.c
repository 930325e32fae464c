#include "policy/mask/secret_shape.h"

#define WORD(text) text, sizeof(text) - 1

/* clang-format off */
/* How a name ends, in any case. Without glued, it must be a whole part: "db_pass", not "bypass". */
static const struct ending {
	const char *text;
	size_t len;
	enum secret_kind kind;
	bool glued;
} endings[] = {
	{ WORD("password"), SECRET_PASSWORD, true },   { WORD("passwd"), SECRET_PASSWORD, true },
	{ WORD("passphrase"), SECRET_PASSWORD, true }, { WORD("_pass"), SECRET_PASSWORD, true },
	{ WORD("sshpass"), SECRET_PASSWORD, true },    { WORD("_pwd"), SECRET_PASSWORD, true },
	{ WORD("token"), SECRET_TOKEN, true },         { WORD("secret"), SECRET_TOKEN, true },
	{ WORD("apikey"), SECRET_TOKEN, true },        { WORD("api_key"), SECRET_TOKEN, true },
	{ WORD("secret_key"), SECRET_TOKEN, true },    { WORD("secretkey"), SECRET_TOKEN, true },
	{ WORD("access_key"), SECRET_TOKEN, true },    { WORD("accesskey"), SECRET_TOKEN, true },
	{ WORD("private_key"), SECRET_TOKEN, true },   { WORD("key_base"), SECRET_TOKEN, false },
	{ WORD("cookie"), SECRET_TOKEN, false },       { WORD("credentials"), SECRET_MAYBE, false },
	{ WORD("credential"), SECRET_MAYBE, false },   { WORD("key"), SECRET_MAYBE, false },
	{ WORD("auth"), SECRET_MAYBE, false },         { WORD("pat"), SECRET_MAYBE, false },
	{ WORD("sig"), SECRET_MAYBE, false },          { WORD("signature"), SECRET_MAYBE, false },
	{ WORD("storepass"), SECRET_PASSWORD, true },  { WORD("keypass"), SECRET_PASSWORD, true },
	{ WORD("dbpass"), SECRET_PASSWORD, true },     { WORD("_pw"), SECRET_PASSWORD, true },
	{ WORD("authorization"), SECRET_CREDENTIAL, true },
};

/* Each is followed by at least 16 bytes. A dotted one has parts, as a JSON Web Token has. */
static const struct prefix {
	const char *text;
	size_t len;
	bool dotted;
} prefixes[] = {
	{ WORD("sk-"), false },      { WORD("sk_live_"), false }, { WORD("sk_test_"), false },
	{ WORD("rk_live_"), false }, { WORD("whsec_"), false },   { WORD("github_pat_"), false },
	{ WORD("ghp_"), false },     { WORD("gho_"), false },     { WORD("ghu_"), false },
	{ WORD("ghs_"), false },     { WORD("ghr_"), false },     { WORD("glpat-"), true },
	{ WORD("xoxb-"), false },    { WORD("xoxp-"), false },    { WORD("xoxa-"), false },
	{ WORD("xapp-"), false },    { WORD("AKIA"), false },     { WORD("ASIA"), false },
	{ WORD("AIza"), false },     { WORD("ya29."), true },     { WORD("GOCSPX-"), false },
	{ WORD("npm_"), false },     { WORD("pypi-"), false },    { WORD("hf_"), false },
	{ WORD("xai-"), false },     { WORD("gsk_"), false },     { WORD("dop_v1_"), false },
	{ WORD("dckr_pat_"), false }, { WORD("hvs."), false },    { WORD("SG."), true },
	{ WORD("AGE-SECRET-KEY-"), false }, { WORD("approvd_"), false }, { WORD("eyJ"), true },
};

static const char schemes[] = "bearer basic token bot";
/* The options that take a password. The program is any word of the command, such as a verb. */
static const struct password_option {
	const char *program;
	size_t len;
	const char *option;
} password_options[] = {
	{ WORD("mysql"), "-p" },         { WORD("mysqldump"), "-p" },
	{ WORD("mysqladmin"), "-p" },    { WORD("mariadb"), "-p" },
	{ WORD("mariadb-dump"), "-p" },  { WORD("mongo"), "-p" },
	{ WORD("mongosh"), "-p" },       { WORD("mongodump"), "-p" },
	{ WORD("mongorestore"), "-p" },  { WORD("cqlsh"), "-p" },
	{ WORD("redis-cli"), "-a" },     { WORD("valkey-cli"), "-a" },
	{ WORD("sqlcmd"), "-P" },        { WORD("ipmitool"), "-P" },
	{ WORD("mosquitto_pub"), "-P" }, { WORD("mosquitto_sub"), "-P" },
	{ WORD("ldapsearch"), "-w" },    { WORD("ldapmodify"), "-w" },
	{ WORD("ldapadd"), "-w" },       { WORD("sshpass"), "-p" },
	{ WORD("ssh-keygen"), "-N" },    { WORD("ssh-keygen"), "-P" },
	{ WORD("openssl"), "-k" },       { WORD("security"), "-w" },
	{ WORD("zip"), "-P" },           { WORD("unzip"), "-P" },
	{ WORD("7z"), "-p" },            { WORD("unrar"), "-p" },
	{ WORD("twine"), "-p" },         { WORD("login"), "-p" },
	{ WORD("secret"), "-b" },        { WORD("secret"), "--body" },
	{ WORD("secret"), "--value" },   { WORD("smbclient"), "-U" },
};
static const char not_secrets[] = "true false null none undefined string";
/* A variable with one of these as its last part says where a secret is, or how it is used. */
static const char harmless_parts[] = "file path dir sock url limit type";
/* After a secret's name, these parts make it the name of something about the secret. */
static const char describing_parts[] =
	"name id ref arn uri endpoint host command cmd helper program script stdin env var count "
	"length usage budget ttl at field header prompt mode";
/* clang-format on */

enum {
	NAME_MIN_BYTES = 3,
	ISSUED_MIN_REST = 16,
	PASSWORD_MIN_BYTES = 4,
	TOKEN_MIN_BYTES = 6,
	RANDOM_MIN_BYTES = 16
};

/* Whether text, in any case, is one of the words of a list. */
static bool is_among(const char *text, size_t len, const char *list)
{
	for (const char *end; *list; list = end + (*end == ' '))
		if ((end = strchrnul(list, ' ')) == list + len && strncasecmp(text, list, len) == 0)
			return true;
	return false;
}

static bool has_ending(const char *name, size_t len, const struct ending *ending)
{
	if (len < ending->len)
		return false;
	const char *tail = name + len - ending->len;
	for (size_t i = ending->len; i--;)
		if (ending->text[i] == '_' ? tail[i] != '_' && tail[i] != '-'
					   : (tail[i] | 0x20) != ending->text[i])
			return false;
	return ending->glued || tail == name || !isalpha((unsigned char)tail[-1]) ||
	       (isupper((unsigned char)*tail) && islower((unsigned char)tail[-1]));
}

/* Two letters' place in a Bloom filter. */
static inline uint64_t letters_bit(const char *pair)
{
	return UINT64_C(1) << ((pair[0] & 31) * 5 + (pair[1] & 31)) % 64;
}

/* Asked of every word. Unrolled, the first loop becomes a constant that rules most of them out. */
enum secret_kind secret_kind_of_ending(const char *name, size_t len)
{
	uint64_t known = 0;

#pragma GCC unroll 64
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		known |= letters_bit(endings[i].text + endings[i].len - 2);
	if (len < NAME_MIN_BYTES || !(known & letters_bit(name + len - 2)))
		return SECRET_NONE;
#pragma GCC unroll 64
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if ((name[len - 1] | 0x20) == endings[i].text[endings[i].len - 1] &&
		    has_ending(name, len, &endings[i]))
			return endings[i].kind;
	return SECRET_NONE;
}

static bool starts_part(const char *at)
{
	return !isalpha((unsigned char)*at) || !isalpha((unsigned char)at[-1]) ||
	       (isupper((unsigned char)*at) && islower((unsigned char)at[-1]));
}

enum secret_kind secret_kind_of_name(const char *name, size_t len)
{
	enum secret_kind kind = secret_kind_of_ending(name, len);
	size_t last = len;

	for (size_t end = len; kind <= SECRET_MAYBE && end-- > NAME_MIN_BYTES;) {
		bool whole = starts_part(name + end);

		if (whole && last == len)
			last = end;
		/* Of the names, only PASSWORD is the start of no other word. */
		if (whole ? !isalpha((unsigned char)name[end - 1]) : name[end - 1] != 'D')
			continue;
		enum secret_kind inner = secret_kind_of_ending(name, end);
		if (inner <= SECRET_MAYBE) {
			kind = kind ? kind : inner;
			continue;
		}
		if (is_among(name + last, len - last, harmless_parts))
			return SECRET_NONE;
		return is_among(name + last, len - last, describing_parts) ? SECRET_MAYBE : inner;
	}
	return kind;
}

enum secret_kind secret_kind_of_flag(const char *flag, size_t len)
{
	if (len > 1 && is_among(flag + 1, len - 1, "u -user -proxy-user"))
		return SECRET_LOGIN;
	return secret_kind_of_name(flag, len);
}

static int letter_class(char c)
{
	return isupper((unsigned char)c)   ? 1
	       : islower((unsigned char)c) ? 2
	       : isdigit((unsigned char)c) ? 3
					   : 0;
}

/* Words and paths seldom switch between capitals, small letters and digits. */
static size_t count_switches(const char *value, size_t len)
{
	size_t switches = 0;

	for (size_t i = 1; i < len; i++) {
		int before = letter_class(value[i - 1]), now = letter_class(value[i]);

		switches += before && now && before != now;
	}
	return switches;
}

static bool looks_random(const char *value, size_t len)
{
	return len >= RANDOM_MIN_BYTES && count_switches(value, len) * 5 >= len;
}

bool secret_is_random_piece(const char *piece, size_t len)
{
	/* A variable may expand to nothing, which leaves what is before it. */
	const char *variable = memchr(piece, '$', len);
	unsigned classes = 0;

	len = variable ? (size_t)(variable - piece) : len;
	for (size_t i = 0; i < len; i++) {
		if (piece[i] == '/' || piece[i] == '.' || (piece[i] == '=' && i + 2 < len))
			return false;
		classes |= 1U << letter_class(piece[i]) >> 1;
	}
	return count_switches(piece, len) >= (classes == 7 ? 3 : len > 8 ? len / 2 : 4);
}

bool secret_is_webhook_key(const char *part, size_t len)
{
	size_t small = 0;

	for (size_t i = 0; i < len; i++)
		small += islower((unsigned char)part[i]) != 0;
	return len >= RANDOM_MIN_BYTES && (!small || looks_random(part, len));
}

/* A word, or a name in a program. */
static bool is_ordinary(const char *value, size_t len)
{
	for (size_t i = isupper((unsigned char)*value) ? 1 : 0; i < len; i++)
		if (!islower((unsigned char)value[i]) && value[i] != '_' && value[i] != '.')
			return false;
	return true;
}

/* A path or a URL is what the reviewer has to see, whatever the variable is called. */
static bool is_place(const char *value, size_t len)
{
	if (memmem(value, len, "://", 3) || memmem(value, len, "../", 3))
		return true;
	if (*value == '/')
		return memchr(value, '.', len) || !looks_random(value, len);
	return strchr(".~@$", *value) && memchr(value, '/', len);
}

bool secret_is_relative_path(const char *value, size_t len)
{
	return memchr(value, '/', len) && !looks_random(value, len);
}

bool secret_is_key_line(const char *run, size_t len)
{
	return len >= PASSWORD_MIN_BYTES && !is_ordinary(run, len) &&
	       !(len >= RANDOM_MIN_BYTES && secret_is_relative_path(run, len));
}

const char *secret_find_host(const char *value, size_t len)
{
	const char *sign = memrchr(value, '@', len), *at = sign;
	bool dotted = false;

	if (!sign)
		return NULL;
	while (++at < value + len && *at != ':' && *at != '/') {
		if (!isalnum((unsigned char)*at) && *at != '-' && *at != '.')
			return NULL;
		dotted |= at[-1] == '.';
	}
	return dotted ? sign : NULL;
}

bool secret_fits(enum secret_kind kind, const char *value, size_t len, bool apart)
{
	if (len < PASSWORD_MIN_BYTES || is_place(value, len) || is_among(value, len, not_secrets))
		return false;
	if ((apart || kind == SECRET_CREDENTIAL) && is_ordinary(value, len))
		return false;
	if (kind == SECRET_MAYBE)
		return looks_random(value, len);
	return kind == SECRET_PASSWORD ||
	       (len >= TOKEN_MIN_BYTES && !secret_is_relative_path(value, len));
}

static size_t token_len(const char *text, size_t len, bool dotted)
{
	size_t i = 0;

	while (i < len && (isalnum((unsigned char)text[i]) || text[i] == '_' || text[i] == '-' ||
			   (dotted && text[i] == '.' && i + 1 < len && text[i + 1] != '.')))
		i++;
	return i;
}

/* Short parts at the end are no token's, and may be a domain's. */
static size_t without_short_parts(const char *text, size_t len)
{
	const char *dot, *end = text + len;

	while ((dot = memrchr(text, '.', len)) && text + len - dot <= ISSUED_MIN_REST &&
	       end - dot <= SECRET_LOOK_BYTES)
		len = (size_t)(dot - text);
	return len;
}

size_t secret_issued(const char *text, size_t len, size_t *prefix)
{
	uint64_t initials = 0;

#pragma GCC unroll 64
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		initials |= letters_bit(prefixes[i].text);
	if (len < SECRET_ISSUED_MIN_BYTES || !(initials & letters_bit(text)))
		return 0;
	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		const struct prefix *row = &prefixes[i];

		if (*text != *row->text || len < row->len + ISSUED_MIN_REST ||
		    memcmp(text, row->text, row->len) != 0)
			continue;
		const char *rest = text + row->len;
		len -= row->len;
		size_t seen = token_len(rest, len < SECRET_LOOK_BYTES ? len : SECRET_LOOK_BYTES,
					row->dotted);
		if (seen < ISSUED_MIN_REST || (memchr(rest, '_', seen) && is_ordinary(rest, seen)))
			return 0;
		*prefix = row->len;
		len = without_short_parts(rest, token_len(rest, len, row->dotted));
		/* Without its parts it is any JSON in base64, which may be what a command runs. */
		return *text == 'e' && !memchr(rest, '.', len) ? 0 : row->len + len;
	}
	return 0;
}

bool secret_is_scheme(const char *word, size_t len)
{
	return is_among(word, len, schemes);
}

uint64_t secret_program(const char *word, size_t len)
{
	uint64_t rows = 0;

#pragma GCC unroll 64
	for (size_t i = 0; i < COUNT_OF(password_options); i++)
		if (password_options[i].len == len &&
		    memcmp(word, password_options[i].program, len) == 0)
			rows |= UINT64_C(1) << i;
	return rows;
}

bool secret_is_client(const char *word, size_t len)
{
	/* sshpass runs the rest of its arguments. */
	return is_among(word, len, "psql curl") ||
	       (secret_program(word, len) && !is_among(word, len, "sshpass"));
}

size_t secret_take_option(uint64_t *programs, const char *flag, size_t len)
{
	for (size_t i = 0; *programs >> i; i++) {
		size_t own = strlen(password_options[i].option);

		if (*programs >> i & 1 && (len == own || (len > own && own == 2)) &&
		    memcmp(flag, password_options[i].option, own) == 0) {
			*programs &= ~(UINT64_C(1) << i);
			return own;
		}
	}
	return 0;
}

bool secret_is_read_by(const char *command, size_t len)
{
	static const char *const signs[] = { "-stdin",     "--with-token", "-passphrase-fd",
					     "sudo -S",    "secret set",   "secret create",
					     "secret put", "chpasswd",     "in stdin",
					     "pass stdin" };

	for (size_t i = 0; i < COUNT_OF(signs); i++) {
		const char *sign = memmem(command, len, signs[i], strlen(signs[i]));

		/* Not any --stdin: git and many others read a list of targets with it. */
		if (sign && (i || memmem(command, len, "pass", 4) ||
			     secret_kind_of_ending(command, (size_t)(sign - command))))
			return true;
	}
	return false;
}

bool secret_is_variable(const char *name)
{
	const char *last = strrchr(name, '_');
	size_t len = strlen(name);

	/* git refuses to start when one of these is missing, and each holds a setting's name. */
	if (text_starts(name, "GIT_CONFIG_KEY_") ||
	    (last && is_among(last + 1, strlen(last + 1), harmless_parts)))
		return false;
	return secret_kind_of_name(name, len) != SECRET_NONE;
}
