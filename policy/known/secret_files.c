#include "policy/known/secret_files.h"

#include <fnmatch.h>

const struct secret_file secret_files[] = {
	{ .path = ".ssh" },
	{ ".gnupg", .moved_by = "GNUPGHOME" },
	{ ".aws", .moved_by = "AWS_SHARED_CREDENTIALS_FILE" },
	{ ".azure", .moved_by = "AZURE_CONFIG_DIR" },
	{ ".kube", .moved_by = "KUBECONFIG", .is_list = true },
	{ .path = ".oci" },
	{ ".docker/config.json", .moved_by = "DOCKER_CONFIG", .below = "config.json" },
	{ ".netrc", .moved_by = "NETRC" },
	{ .path = ".dockercfg" },
	{ .path = ".gcloud" },
	{ .path = ".boto" },
	{ .path = ".s3cfg" },
	{ .path = ".git-credentials" },
	{ ".npmrc", .moved_by = "NPM_CONFIG_USERCONFIG" },
	{ .path = ".pypirc" },
	{ ".pgpass", .moved_by = "PGPASSFILE" },
	{ .path = ".my.cnf" },
	{ .path = ".vault-token" },
	{ ".password-store", .moved_by = "PASSWORD_STORE_DIR" },
	{ .path = ".pki" },
	{ .path = ".mozilla" },
	{ .path = ".thunderbird" },
	{ ".Xauthority", .moved_by = "XAUTHORITY" },
	{ .path = ".bash_history" },
	{ .path = ".zsh_history" },
	{ .path = ".gem/credentials" },
	{ .path = ".terraform.d/credentials.tfrc.json" },
	{ ".cargo/credentials", .moved_by = "CARGO_HOME", .below = "credentials" },
	{ ".cargo/credentials.toml", .moved_by = "CARGO_HOME", .below = "credentials.toml" },
	{ ".cache/huggingface/token", .moved_by = "HF_HOME", .below = "token" },
	{ ".config/gh", .moved_by = "GH_CONFIG_DIR" },
	{ ".config/gh", .moved_by = "XDG_CONFIG_HOME", .below = "gh" },
	{ ".config/glab-cli", .moved_by = "XDG_CONFIG_HOME", .below = "glab-cli" },
	{ ".config/hub", .moved_by = "XDG_CONFIG_HOME", .below = "hub" },
	{ ".config/gcloud", .moved_by = "CLOUDSDK_CONFIG" },
	{ ".config/gcloud", .moved_by = "GOOGLE_APPLICATION_CREDENTIALS" },
	{ ".config/git/credentials", .moved_by = "XDG_CONFIG_HOME", .below = "git/credentials" },
	{ ".config/containers/auth.json", .moved_by = "XDG_RUNTIME_DIR",
	  .below = "containers/auth.json" },
	{ ".config/github-copilot", .moved_by = "XDG_CONFIG_HOME", .below = "github-copilot" },
	{ ".config/op", .moved_by = "XDG_CONFIG_HOME", .below = "op" },
	{ ".config/rclone", .moved_by = "XDG_CONFIG_HOME", .below = "rclone" },
	{ ".config/sops", .moved_by = "XDG_CONFIG_HOME", .below = "sops" },
	{ ".config/google-chrome", .moved_by = "XDG_CONFIG_HOME", .below = "google-chrome" },
	{ ".config/chromium", .moved_by = "XDG_CONFIG_HOME", .below = "chromium" },
	{ ".config/BraveSoftware", .moved_by = "XDG_CONFIG_HOME", .below = "BraveSoftware" },
	{ ".local/share/keyrings", .moved_by = "XDG_DATA_HOME", .below = "keyrings" },
	{ ".local/share/kwalletd", .moved_by = "XDG_DATA_HOME", .below = "kwalletd" },
	{ .path = "/run/secrets" },
	/* WSL's way to Windows programs, and WSLg's second view of the root. */
	{ .path = "/run/WSL" },
	{ .path = "/mnt/wslg/distro" },
	/* These hold settings too, without which their tools fail. */
	{ ".yarnrc.yml", .stays_readable = true },
	{ ".terraformrc", .stays_readable = true },
	/* What a process with root's id can read even with no capability. */
	{ "/etc/shadow", .root_only = true },
	{ "/etc/shadow-", .root_only = true },
	{ "/etc/gshadow", .root_only = true },
	{ "/etc/gshadow-", .root_only = true },
	{ "/etc/ssl/private", .root_only = true },
	{ "/etc/ssh/ssh_host_rsa_key", .root_only = true },
	{ "/etc/ssh/ssh_host_ecdsa_key", .root_only = true },
	{ "/etc/ssh/ssh_host_ed25519_key", .root_only = true },
	{ 0 },
};

/* These have no one place, and are known by their name alone. */
static const char names[] =
	".git .docker _netrc .htpasswd .dev.vars .envrc .flaskenv auth.json hosts.yml cookies.txt "
	"kubeconfig wp-config.php local.properties secrets.sh .secrets.sh credentials.sh";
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

/* A copy is as secret as what it copies. Returns the dot of the extension that is left, or NULL. */
static const char *drop_copy_marks(char *name)
{
	for (char *dot;; *dot = '\0') {
		for (size_t len = strlen(name); len > 1 && name[len - 1] == '~';)
			name[--len] = '\0';
		dot = strrchr(name + 1, '.');
		if (!dot || !text_list_has(copy_extensions, dot + 1))
			return dot;
	}
}

/* Of a folder that holds source code, such as internal/token, the name says little. */
static bool is_secret_name(char *name, bool holds_code)
{
	const char *dot = drop_copy_marks(name), *extension = dot ? dot + 1 : "";

	if (text_list_has("example sample template dist pub", extension))
		return false;
	if (text_list_has(names, name) || text_list_has(extensions, extension) ||
	    (text_starts(name, "env.") && text_list_has(stages, extension)))
		return true;
	for (const struct secret_file *file = secret_files; *name == '.' && file->path; file++)
		if (strcasecmp(name, file->path) == 0)
			return true;
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (*name == *prefixes[i] && text_starts(name, prefixes[i]))
			return true;
	if (holds_code && *name != '.' && !strstr(name, "secret"))
		return false;
	return (!dot || text_list_has(data_extensions, extension)) && has_stem(name, dot);
}

bool secret_files_match_path(const char *path)
{
	const char *dot = strrchr(path, '.');
	bool is_code = dot && text_list_has(code_extensions, dot + 1);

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
		if (secret_files_match_path(name) && fnmatch(pattern, name, FNM_CASEFOLD) == 0)
			return true;
	}
	/* .env.local, .env.production and their like */
	return secret_files_match_path(pattern) || text_list_has(stages, pattern + stem_len) ||
	       text_list_has(copy_extensions, pattern + stem_len);
}

bool secret_files_match_pattern(const char *pattern)
{
	const char *name = path_name(pattern), *dot = strrchr(name, '.');

	if (secret_files_match_path(pattern))
		return true;
	if (!strpbrk(name, "*?[{\\") ||
	    text_list_has("README* LICENSE* CHANGELOG* CONTRIBUTING* Makefile* Dockerfile*", name))
		return false;
	if (!dot || *name == '.' || memchr(name, '{', (size_t)(dot - name)))
		return true;
	if (dot[1] != '{' || !text_ends(dot, "}"))
		return could_be_secret(name, (int)(dot + 1 - name), dot + 1, strlen(dot + 1));
	for (const char *at = dot + 2; *at; at += strcspn(at, ",}") + 1)
		if (could_be_secret(name, (int)(dot + 1 - name), at, strcspn(at, ",}")))
			return true;
	return false;
}
