#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/text.h"
#include "sandbox/plan/steps.h"

#include <unistd.h>

/* Closed at their usual place, and also where the variable, if it is set, moves them. */
static const struct store {
	const char *path; /* from the home folder */
	const char *variable;
	const char *in_variable;
} stores[] = {
	{ ".ssh", NULL, NULL },
	{ ".gnupg", "GNUPGHOME", "." },
	{ ".aws", "AWS_SHARED_CREDENTIALS_FILE", "." },
	{ ".azure", "AZURE_CONFIG_DIR", "." },
	{ ".kube", "KUBECONFIG", "." },
	{ ".oci", NULL, NULL },
	{ ".docker/config.json", "DOCKER_CONFIG", "config.json" },
	{ ".netrc", "NETRC", "." },
	{ ".git-credentials", NULL, NULL },
	{ ".npmrc", "NPM_CONFIG_USERCONFIG", "." },
	{ ".pypirc", NULL, NULL },
	{ ".pgpass", "PGPASSFILE", "." },
	{ ".my.cnf", NULL, NULL },
	{ ".vault-token", NULL, NULL },
	{ ".password-store", "PASSWORD_STORE_DIR", "." },
	{ ".pki", NULL, NULL },
	{ ".mozilla", NULL, NULL },
	{ ".thunderbird", NULL, NULL },
	{ ".Xauthority", "XAUTHORITY", "." },
	{ ".bash_history", NULL, NULL },
	{ ".zsh_history", NULL, NULL },
	{ ".gem/credentials", NULL, NULL },
	{ ".terraform.d/credentials.tfrc.json", NULL, NULL },
	{ ".cargo/credentials", "CARGO_HOME", "credentials" },
	{ ".cargo/credentials.toml", "CARGO_HOME", "credentials.toml" },
	{ ".cache/huggingface/token", "HF_HOME", "token" },
	{ ".config/gh", "GH_CONFIG_DIR", "." },
	{ ".config/gh", "XDG_CONFIG_HOME", "gh" },
	{ ".config/glab-cli", "XDG_CONFIG_HOME", "glab-cli" },
	{ ".config/hub", "XDG_CONFIG_HOME", "hub" },
	{ ".config/gcloud", "CLOUDSDK_CONFIG", "." },
	{ ".config/gcloud", "GOOGLE_APPLICATION_CREDENTIALS", "." },
	{ ".config/git/credentials", "XDG_CONFIG_HOME", "git/credentials" },
	{ ".config/containers/auth.json", "XDG_RUNTIME_DIR", "containers/auth.json" },
	{ ".config/github-copilot", "XDG_CONFIG_HOME", "github-copilot" },
	{ ".config/op", "XDG_CONFIG_HOME", "op" },
	{ ".config/rclone", "XDG_CONFIG_HOME", "rclone" },
	{ ".config/sops", "XDG_CONFIG_HOME", "sops" },
	{ ".config/google-chrome", "XDG_CONFIG_HOME", "google-chrome" },
	{ ".config/chromium", "XDG_CONFIG_HOME", "chromium" },
	{ ".config/BraveSoftware", "XDG_CONFIG_HOME", "BraveSoftware" },
	{ ".local/share/keyrings", "XDG_DATA_HOME", "keyrings" },
	{ ".local/share/kwalletd", "XDG_DATA_HOME", "kwalletd" },
	{ "/run/secrets", NULL, NULL },
	/* WSL's way to Windows programs, and WSLg's second view of the root. */
	{ "/run/WSL", NULL, NULL },
	{ "/mnt/wslg/distro", NULL, NULL },
};

/* What a process with root's id can read even with no capability. */
static const char *const stores_of_root[] = {
	"/etc/shadow",
	"/etc/shadow-",
	"/etc/gshadow",
	"/etc/gshadow-",
	"/etc/ssl/private",
	"/etc/ssh/ssh_host_rsa_key",
	"/etc/ssh/ssh_host_ecdsa_key",
	"/etc/ssh/ssh_host_ed25519_key",
};

static void close_moved(struct plan *plan, const struct store *store, const char *value)
{
	const char *separators = text_is(store->variable, "KUBECONFIG") ? ":" : "";
	char *list = mem_strdup(value), *rest = list;

	while (rest) {
		const char *place = strsep(&rest, separators);
		char *path = path_resolve(place, store->in_variable);

		if (place[0] == '/')
			entries_restrict(plan, NULL, path, PLAN_CLOSED, ORIGIN_CREDENTIAL);
		free(path);
	}
	free(list);
}

void credentials_close(struct plan *plan, const char *home, const struct strlist *of_agents)
{
	for (size_t i = 0; i < COUNT_OF(stores); i++) {
		const char *moved = stores[i].variable ? getenv(stores[i].variable) : NULL;

		entries_restrict(plan, home, stores[i].path, PLAN_CLOSED, ORIGIN_CREDENTIAL);
		if (moved)
			close_moved(plan, &stores[i], moved);
	}
	for (size_t i = 0; geteuid() == 0 && i < COUNT_OF(stores_of_root); i++)
		entries_restrict(plan, NULL, stores_of_root[i], PLAN_CLOSED, ORIGIN_CREDENTIAL);
	for (size_t i = 0; i < of_agents->count; i++)
		entries_restrict(plan, NULL, of_agents->items[i], PLAN_CLOSED, ORIGIN_CREDENTIAL);
}
