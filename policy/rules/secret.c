#include "policy/rules/secret.h"

#include "policy/base/text.h"
#include "policy/shell/flags.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>

static const char names[] =
	".git .ssh .aws .azure .gcloud .gnupg .kube .docker .dockercfg .netrc _netrc .npmrc "
	".pypirc "
	".pgpass .htpasswd .my.cnf .yarnrc.yml .dev.vars .envrc .flaskenv .terraformrc .boto "
	".s3cfg "
	"auth.json hosts.yml cookies.txt kubeconfig wp-config.php local.properties secrets.sh "
	".secrets.sh credentials.sh";
static const char extensions[] = "env key pem p8 p12 pfx ppk jks keystore kdbx gpg asc age ovpn "
				 "keytab kubeconfig tfstate tfvars secret secrets token";
static const char *const prefixes[] = { ".env", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519" };
/* These mark a file of data; a source file of such a name is ordinary. */
static const char *const stems[] = {
	"secret",         "credential", "passwd",          "password",
	"_pass",          "token",      "service-account", "service_account",
	"serviceaccount", "adminsdk",   "apikey",          "privatekey",
	"_key",           "-key",       "tfstate",         "tfvars",
	"_history"
};
static const char data_extensions[] = "json yml yaml toml ini cfg conf txt xml csv properties";
static const char copy_extensions[] = "bak backup old orig save tmp";
static const char code_extensions[] = "c h cc cpp hpp cs go rs java kt swift ts tsx jsx";
static const char stages[] = "local production prod development dev staging test";

/* Without an extension it may be a folder of code, such as tokenstore, so the stem must end it. */
static bool has_stem(const char *name, bool anywhere)
{
	for (size_t i = 0; i < COUNT_OF(stems); i++) {
		const char *found = strstr(name, stems[i]),
			   *rest = found ? found + strlen(stems[i]) : "";
		bool ends = !*rest || text_is(rest, "s");

		/* Not us_keyboard.json, nor tokenizer.json. */
		if (found && anywhere)
			ends = isalpha(*stems[i]) ? !text_starts(rest, "iz")
						  : !isalpha((unsigned char)rest[*rest == 's']);
		if (found && ends)
			return true;
	}
	return false;
}

/* A copy is as secret as what it copies. Returns the dot before what is then the extension, or
 * NULL. */
static const char *drop_copy_marks(char *name)
{
	for (char *dot;; *dot = '\0') {
		for (size_t len = strlen(name); len > 1 && name[len - 1] == '~';)
			name[--len] = '\0';
		dot = strrchr(name + 1, '.');
		if (!dot || !flags_list_has(copy_extensions, dot + 1))
			return dot;
	}
}

/* Of a folder that holds source code, such as internal/token, the name says little. */
static bool is_secret_name(char *name, bool holds_code)
{
	const char *dot = drop_copy_marks(name), *extension = dot ? dot + 1 : "";

	if (flags_list_has("example sample template dist pub", extension))
		return false;
	if (flags_list_has(names, name) || flags_list_has(extensions, extension) ||
	    (text_starts(name, "env.") && flags_list_has(stages, extension)))
		return true;
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (*name == *prefixes[i] && text_starts(name, prefixes[i]))
			return true;
	if (holds_code && *name != '.' && !strstr(name, "secret"))
		return false;
	return (!dot || flags_list_has(data_extensions, extension)) && has_stem(name, dot);
}

bool secret_in_path(const char *path)
{
	const char *dot = strrchr(path, '.');
	bool is_code = dot && flags_list_has(code_extensions, dot + 1);

	while (*(path += strspn(path, "/"))) {
		char name[NAME_MAX + 1];
		size_t len = 0;

		for (; *path && *path != '/'; path++) {
			if (len == NAME_MAX)
				return true;
			name[len++] = (char)tolower((unsigned char)*path);
		}
		name[len] = '\0';
		if (is_secret_name(name, is_code))
			return true;
	}
	return false;
}

/* extension has len bytes. stem is the pattern's last name up to and with its dot. */
static bool could_be_secret(const char *stem, int stem_len, const char *extension, size_t len)
{
	static const char *const likely[] = { "secrets", "credentials", "auth", "token",
					      "wp-config" };
	char pattern[NAME_MAX + 1], name[NAME_MAX + 1];

	if (!len || (size_t)stem_len + len > NAME_MAX - 16 || strcspn(extension, "*?[]{\\") < len)
		return true;
	snprintf(pattern, sizeof(pattern), "%.*s%.*s", stem_len, stem, (int)len, extension);
	for (size_t i = 0; i < COUNT_OF(likely); i++) {
		snprintf(name, sizeof(name), "%s.%.*s", likely[i], (int)len, extension);
		if (secret_in_path(name) && fnmatch(pattern, name, FNM_CASEFOLD) == 0)
			return true;
	}
	/* .env.local, .env.production and their like */
	return secret_in_path(pattern) || flags_list_has(stages, pattern + stem_len) ||
	       flags_list_has(copy_extensions, pattern + stem_len);
}

bool secret_in_pattern(const char *pattern)
{
	const char *slash = strrchr(pattern, '/'), *name = slash ? slash + 1 : pattern;
	const char *dot = strrchr(name, '.'), *at;

	if (secret_in_path(pattern))
		return true;
	if (!strpbrk(name, "*?[{\\") ||
	    flags_list_has("README* LICENSE* CHANGELOG* CONTRIBUTING* Makefile* Dockerfile*", name))
		return false;
	if (!dot || *name == '.' || memchr(name, '{', (size_t)(dot - name)))
		return true;
	if (dot[1] != '{' || !text_ends(dot, "}"))
		return could_be_secret(name, (int)(dot + 1 - name), dot + 1, strlen(dot + 1));
	for (at = dot + 2; *at; at += strcspn(at, ",}") + 1)
		if (could_be_secret(name, (int)(dot + 1 - name), at, strcspn(at, ",}")))
			return true;
	return false;
}
