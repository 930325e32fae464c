#include "policy/known/secret_files.h"

#include <fnmatch.h>

const struct secret_file secret_files[] = {
	{ .path = ".ssh" },
	{ ".gnupg", .moved_by = "GNUPGHOME" },
	{ ".aws", .moved_by = "AWS_SHARED_CREDENTIALS_FILE" },
	{ ".aws", .moved_by = "AWS_CONFIG_FILE" },
	{ ".aws", .moved_by = "AWS_WEB_IDENTITY_TOKEN_FILE" },
	{ ".azure", .moved_by = "AZURE_CONFIG_DIR" },
	{ ".kube", .moved_by = "KUBECONFIG", .is_list = true },
	{ .path = ".oci" },
	{ ".docker/config.json", .moved_by = "DOCKER_CONFIG", .below = "config.json" },
	{ ".docker/key.pem", .moved_by = "DOCKER_CERT_PATH", .below = "key.pem" },
	{ .path = ".dockercfg" },
	{ .path = ".gcloud" },
	{ .path = ".boto" },
	{ .path = ".s3cfg" },
	{ .path = ".git-credentials" },
	{ ".pgpass", .moved_by = "PGPASSFILE" },
	{ ".mylogin.cnf", .moved_by = "MYSQL_TEST_LOGIN_FILE" },
	{ .path = ".vault-token" },
	{ ".password-store", .moved_by = "PASSWORD_STORE_DIR" },
	{ .path = ".pki" },
	{ .path = ".mozilla" },
	{ .path = ".thunderbird" },
	{ ".Xauthority", .moved_by = "XAUTHORITY" },
	{ ".bash_history", .moved_by = "HISTFILE" },
	{ ".zsh_history", .moved_by = "ZDOTDIR", .below = ".zsh_history" },
	{ ".psql_history", .moved_by = "PSQL_HISTORY" },
	{ ".mysql_history", .moved_by = "MYSQL_HISTFILE" },
	{ ".rediscli_history", .moved_by = "REDISCLI_HISTFILE" },
	{ ".sqlite_history", .moved_by = "SQLITE_HISTORY" },
	{ ".python_history", .moved_by = "PYTHON_HISTORY" },
	{ ".node_repl_history", .moved_by = "NODE_REPL_HISTORY" },
	{ ".local/share/fish/fish_history", .moved_by = "XDG_DATA_HOME",
	  .below = "fish/fish_history" },
	{ ".local/share/atuin", .moved_by = "XDG_DATA_HOME", .below = "atuin" },
	{ .path = "snap/firefox" },
	{ .path = "snap/chromium" },
	{ .path = "snap/thunderbird" },
	{ .path = "snap/brave" },
	{ .path = ".var/app/org.mozilla.firefox" },
	{ .path = ".var/app/org.mozilla.Thunderbird" },
	{ .path = ".var/app/org.chromium.Chromium" },
	{ .path = ".var/app/com.google.Chrome" },
	{ .path = ".var/app/com.brave.Browser" },
	{ .path = ".librewolf" },
	{ .path = ".m2/settings-security.xml" },
	{ .path = ".gem/credentials" },
	{ .path = ".terraform.d/credentials.tfrc.json" },
	{ ".cache/huggingface/token", .moved_by = "HF_HOME", .below = "token" },
	{ ".cache/huggingface/token", .moved_by = "HF_TOKEN_PATH" },
	{ ".cache/huggingface/stored_tokens", .moved_by = "HF_HOME", .below = "stored_tokens" },
	{ ".cache/huggingface/token", .moved_by = "XDG_CACHE_HOME", .below = "huggingface/token" },
	{ ".cache/huggingface/stored_tokens", .moved_by = "XDG_CACHE_HOME",
	  .below = "huggingface/stored_tokens" },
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
	{ ".config/sops", .moved_by = "SOPS_AGE_KEY_FILE" },
	{ ".config/mozilla", .moved_by = "XDG_CONFIG_HOME", .below = "mozilla" },
	{ ".config/microsoft-edge", .moved_by = "XDG_CONFIG_HOME", .below = "microsoft-edge" },
	{ ".config/vivaldi", .moved_by = "XDG_CONFIG_HOME", .below = "vivaldi" },
	{ ".config/opera", .moved_by = "XDG_CONFIG_HOME", .below = "opera" },
	{ ".config/google-chrome", .moved_by = "XDG_CONFIG_HOME", .below = "google-chrome" },
	{ ".config/chromium", .moved_by = "XDG_CONFIG_HOME", .below = "chromium" },
	{ ".config/BraveSoftware", .moved_by = "XDG_CONFIG_HOME", .below = "BraveSoftware" },
	{ ".local/share/keyrings", .moved_by = "XDG_DATA_HOME", .below = "keyrings" },
	{ ".local/share/kwalletd", .moved_by = "XDG_DATA_HOME", .below = "kwalletd" },
	{ .path = "/run/secrets" },
	{ "/tmp/krb5cc_*", .moved_by = "KRB5CCNAME", .has_type = true },
	/* WSL's way to Windows programs, and WSLg's second view of the root. */
	{ .path = "/run/WSL" },
	{ .path = "/mnt/wslg/distro" },
	/* These hold settings too, without which their tools fail. */
	{ ".netrc", .moved_by = "NETRC", .has_settings = true },
	{ ".npmrc", .moved_by = "NPM_CONFIG_USERCONFIG", .has_settings = true },
	{ ".npmrc", .moved_by = "npm_config_userconfig", .has_settings = true },
	{ ".yarnrc", .has_settings = true },
	{ ".yarnrc.yml", .has_settings = true },
	{ ".config/pnpm/rc", .moved_by = "XDG_CONFIG_HOME", .below = "pnpm/rc",
	  .has_settings = true },
	{ ".config/pnpm/auth.ini", .moved_by = "XDG_CONFIG_HOME", .below = "pnpm/auth.ini",
	  .has_settings = true },
	{ ".local/share/uv/credentials/credentials.toml", .moved_by = "XDG_DATA_HOME",
	  .below = "uv/credentials/credentials.toml", .has_settings = true },
	{ ".bunfig.toml", .has_settings = true },
	{ ".pypirc", .has_settings = true },
	{ ".pip/pip.conf", .moved_by = "PIP_CONFIG_FILE", .has_settings = true },
	{ ".config/pip/pip.conf", .moved_by = "XDG_CONFIG_HOME", .below = "pip/pip.conf",
	  .has_settings = true },
	{ ".config/uv/uv.toml", .moved_by = "XDG_CONFIG_HOME", .below = "uv/uv.toml",
	  .has_settings = true },
	{ ".config/uv/uv.toml", .moved_by = "UV_CONFIG_FILE", .has_settings = true },
	{ ".cargo/credentials", .moved_by = "CARGO_HOME", .below = "credentials",
	  .has_settings = true },
	{ ".cargo/credentials.toml", .moved_by = "CARGO_HOME", .below = "credentials.toml",
	  .has_settings = true },
	{ ".m2/settings.xml", .has_settings = true },
	{ ".gradle/gradle.properties", .moved_by = "GRADLE_USER_HOME", .below = "gradle.properties",
	  .has_settings = true },
	{ ".config/gh/hosts.yml", .moved_by = "GH_CONFIG_DIR", .below = "hosts.yml",
	  .has_settings = true },
	{ ".config/gh/hosts.yml", .moved_by = "XDG_CONFIG_HOME", .below = "gh/hosts.yml",
	  .has_settings = true },
	{ ".config/glab-cli/config.yml", .moved_by = "GLAB_CONFIG_DIR", .below = "config.yml",
	  .has_settings = true },
	{ ".config/glab-cli/config.yml", .moved_by = "XDG_CONFIG_HOME",
	  .below = "glab-cli/config.yml", .has_settings = true },
	{ ".terraformrc", .moved_by = "TF_CLI_CONFIG_FILE", .has_settings = true },
	{ ".my.cnf", .has_settings = true },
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

char *secret_file_find_moved(const struct secret_file *file)
{
	const char *place = file->moved_by ? getenv(file->moved_by) : NULL;

	return place && *place == '/' ? path_resolve(place, file->below ? file->below : ".") : NULL;
}

bool secret_files_is_history(const char *name)
{
	return text_list_matches("*_history *-history .*history .histfile history .dbshell", name);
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

bool secret_files_holds_secrets(const char *path)
{
	const char *name = path_name(path), *dot = strrchr(name, '.');

	if (text_list_matches(".git *.example* *.sample* *.template* *.d.ts *.md", name))
		return false;
	if (secret_files_match_path(name))
		return true;
	char *folder = mem_strndup(path, (size_t)(name - path));
	const bool is_stored = text_list_matches("*/secrets/ */.secrets/", folder);
	free(folder);
	return is_stored && (!dot || text_list_has(data_extensions, dot + 1));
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
