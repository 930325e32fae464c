#include "policy/known/lifted_programs.h"

#define SSH_AGENTS "$SSH_AUTH_SOCK .1password/agent.sock"
#define KEYRING "$XDG_RUNTIME_DIR/bus"
#define HELP "--version --help* -h help help,* completion,* "

static const struct lifted_needs docker = {
	.places = ".docker $DOCKER_CONFIG $DOCKER_CERT_PATH $DOCKER_HOST /var/run/docker.sock "
		  "$XDG_RUNTIME_DIR/docker.sock .colima/default/docker.sock " KEYRING,
	.settings = ".docker/config.json .docker/cli-plugins .docker/contexts "
		    "$DOCKER_CONFIG/config.json $DOCKER_CONFIG/cli-plugins",
	.follows_links = true,
	.host_variable = "DOCKER_HOST",
	.secret_variables = "DOCKER_* DBUS_SESSION_BUS_ADDRESS",
	.passed_variables =
		"DOCKER_BUILDKIT DOCKER_DEFAULT_PLATFORM DOCKER_CONTEXT BUILDKIT_PROGRESS "
		"COMPOSE_PROJECT_NAME COMPOSE_PROFILES COMPOSE_FILE",
	.own_variables = "DOCKER_HOST DOCKER_CONFIG DOCKER_CERT_PATH",
	/* The daemon then fetches a registry's tokens itself. */
	.set_variables = "BUILDKIT_NO_CLIENT_TOKEN=1",
	.privileges = { "the container daemon's socket, which can reach any file and host",
			"registry logins in ~/.docker and the keyring" },
};

static const struct lifted_needs podman = {
	.places = "$CONTAINER_HOST $XDG_RUNTIME_DIR/podman /run/podman .config/containers "
		  "$XDG_RUNTIME_DIR/containers",
	.settings = ".config/containers/*.conf* .config/containers/containers.conf",
	.follows_links = true,
	.secret_variables = "CONTAINER_* REGISTRY_AUTH_FILE",
	.own_variables = "CONTAINER_HOST CONTAINERS_*",
	/* With this set, even to nothing, podman is a client of its service. */
	.set_variables = "CONTAINER_CONNECTION=",
	.privileges = { "the container daemon's socket, which can reach any file and host",
			"registry logins in ~/.config/containers" },
};

static const struct lifted_needs ssh = {
	.places = ".ssh " SSH_AGENTS,
	.settings = ".ssh/config .ssh/*conf* .ssh/*.d .ssh/authorized_keys .ssh/authorized_keys2 "
		    ".ssh/rc .ssh/environment .ssh/id_*",
	.network = true,
	.secret_variables = "SSH_*",
	.passed_variables = "GIT_PROTOCOL",
	.privileges = { "ssh keys in ~/.ssh", "the ssh agent", "host network" },
};

static const struct lifted_needs kubernetes = {
	.places = ".kube $KUBECONFIG .minikube .config/helm .cache/helm",
	.settings = ".kube/config .kube/kuberc .minikube",
	.network = true,
	.secret_variables = "KUBE* HELM_*",
	.passed_variables = "HELM_NAMESPACE HELM_KUBECONTEXT",
	.own_variables = "KUBECONFIG HELM_KUBEAPISERVER HELM_*_HOME",
	.set_variables = "KUBE_EDITOR=false",
	.privileges = { "cluster logins in ~/.kube", "host network" },
};

static const struct lifted_needs aws = {
	.places = ".aws $AWS_CONFIG_FILE $AWS_SHARED_CREDENTIALS_FILE $AWS_WEB_IDENTITY_TOKEN_FILE",
	.settings = ".aws/config .aws/credentials .aws/cli/alias",
	.network = true,
	.secret_variables = "AWS_*",
	.passed_variables = "AWS_PROFILE AWS_DEFAULT_PROFILE AWS_REGION AWS_DEFAULT_REGION "
			    "AWS_DEFAULT_OUTPUT",
	.own_variables = "AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE AWS_ACCESS_KEY_ID "
			 "AWS_ENDPOINT_URL*",
	.set_variables = "AWS_PAGER=",
	.privileges = { "AWS logins in ~/.aws and AWS_*", "host network" },
};

static const struct lifted_needs gcloud = {
	.places = ".config/gcloud $CLOUDSDK_CONFIG $GOOGLE_APPLICATION_CREDENTIALS",
	.settings = ".config/gcloud/configurations .config/gcloud/virtenv",
	.network = true,
	.secret_variables = "CLOUDSDK_* GOOGLE_*",
	.passed_variables = "CLOUDSDK_CORE_PROJECT CLOUDSDK_ACTIVE_CONFIG_NAME "
			    "CLOUDSDK_COMPUTE_REGION CLOUDSDK_COMPUTE_ZONE",
	.own_variables = "CLOUDSDK_CONFIG CLOUDSDK_AUTH_* CLOUDSDK_API_ENDPOINT_*",
	.privileges = { "Google Cloud logins in ~/.config/gcloud", "host network" },
};

static const struct lifted_needs azure = {
	.places = ".azure $AZURE_CONFIG_DIR",
	.settings = ".azure/config .azure/clouds.config .azure/cliextensions .azure/bin",
	.network = true,
	.secret_variables = "AZURE_*",
	.passed_variables = "AZURE_DEFAULTS_* AZURE_CORE_OUTPUT",
	.own_variables = "AZURE_CONFIG_DIR",
	.privileges = { "Azure logins in ~/.azure", "host network" },
};

/* The git that these start runs no hook, since that would have the login too. */
#define FORGE_VARIABLES \
	"GIT_EDITOR=false GH_EDITOR=false GIT_CONFIG_PARAMETERS='core.hooksPath=/dev/null'"

static const struct lifted_needs github = {
	.places = ".config/gh $GH_CONFIG_DIR $XDG_CONFIG_HOME/gh .local/state/gh " KEYRING,
	.settings =
		".config/gh/config.yml $GH_CONFIG_DIR/config.yml $XDG_CONFIG_HOME/gh/config.yml",
	.network = true,
	.secret_variables = "GH_* GITHUB_*TOKEN DBUS_SESSION_BUS_ADDRESS",
	.passed_variables = "GH_REPO",
	.own_variables = "GH_CONFIG_DIR GH_HOST GH_*TOKEN GITHUB_*TOKEN",
	.set_variables = FORGE_VARIABLES,
	.privileges = { "the GitHub login, and the keyring", "host network" },
};

static const struct lifted_needs gitlab = {
	.places = ".config/glab-cli $GLAB_CONFIG_DIR $XDG_CONFIG_HOME/glab-cli " KEYRING,
	.settings = ".config/glab-cli/*.yml $GLAB_CONFIG_DIR/*.yml $XDG_CONFIG_HOME/glab-cli/*.yml",
	.network = true,
	.secret_variables = "GITLAB_* GLAB_* DBUS_SESSION_BUS_ADDRESS",
	.own_variables = "GLAB_CONFIG_DIR GITLAB_HOST GITLAB_TOKEN",
	.set_variables = FORGE_VARIABLES,
	.privileges = { "the GitLab login, and the keyring", "host network" },
};

static const struct lifted_needs ssh_signing = {
	.places = ".ssh " SSH_AGENTS,
	.secret_variables = "SSH_*",
	.privileges = { "one signature with the user's ssh key" },
};

static const struct lifted_needs gpg_signing = {
	.places = ".gnupg $GNUPGHOME $XDG_RUNTIME_DIR/gnupg",
	.settings = ".gnupg/*.conf $GNUPGHOME/*.conf",
	.secret_variables = "GNUPGHOME GPG_*",
	.own_variables = "GNUPGHOME",
	.privileges = { "one signature with the user's gpg key" },
};

#define CONTAINER_CODE                                                                         \
	"A container can be given the host's files and privileges, by an option or a compose " \
	"file. The agent can have edited any Dockerfile, compose file or code that it runs."
#define KUBE_LOCAL HELP "version,--client* "
#define FORGE_REVEALING                                                              \
	"auth,token auth,git-credential auth,docker-helper auth,-t* auth,-at alias " \
	"ext extension extensions config,get config,set codespace cs copilot"

const struct lifted_program lifted_programs[] = {
	{ "docker docker-compose", &docker, .local_calls = HELP "-v compose,version",
	  .revealing_calls = "context,export context,import", .settings_options = "--config",
	  .unsafe_options = "-H --host", .options_first = true, .workspace_code = CONTAINER_CODE },
	{ "podman", &podman, .local_calls = HELP "-v",
	  .revealing_calls = "unshare connection,add context,create",
	  .unsafe_first_options = "-H --host -c --connection -r",
	  .unsafe_options = "--runtime --conmon --hooks-dir --module --remote --url --get-login",
	  .workspace_code = CONTAINER_CODE },
	{ "ssh", &ssh, LIFTED_OPENSSH, .local_calls = "-V -G,* -Q,*" },
	{ "scp", &ssh, .kind = LIFTED_OPENSSH },
	{ "sftp", &ssh, LIFTED_OPENSSH,
	  .workspace_code =
		  "Its input or batch file can send any file in ~/.ssh, and with ! can run "
		  "a local shell that reads them." },
	{ "kubectl", &kubernetes, .local_calls = KUBE_LOCAL "kustomize* options",
	  .revealing_calls = "config,set config,set-credentials config,set-cluster config,--raw* "
			     "config,--flatten*",
	  .settings_options = "--kubeconfig --kuberc",
	  .unsafe_options = "--server -s --insecure-skip-tls-verify --certificate-authority" },
	{ "helm", &kubernetes, .local_calls = KUBE_LOCAL "version* lint* template* create,*",
	  .revealing_calls = "plugin env",
	  .settings_options = "--kubeconfig --registry-config --repository-config",
	  .unsafe_options = "--post-renderer --kube-apiserver --kube-insecure-skip-tls-verify" },
	{ "aws", &aws, .local_calls = HELP,
	  .revealing_calls =
		  "configure,export-credentials configure,get,*key* configure,get,*token* "
		  "configure,set configure,import history,show",
	  .unsafe_options = "--endpoint-url --debug" },
	{ "gcloud", &gcloud, .local_calls = HELP "version",
	  .revealing_calls = "auth,*-token auth,describe auth,*-helper "
			     "config,config-helper components,install interactive",
	  .unsafe_options = "--flags-file --log-http --ssh-flag --scp-flag" },
	{ "az", &azure, .local_calls = HELP "version",
	  .revealing_calls = "account,get-access-token extension,add cloud,register cloud,update "
			     "interactive",
	  .unsafe_options = "--debug" },
	{ "gh", &github, .only_without_proxy = true, .local_calls = HELP "version",
	  .revealing_calls = FORGE_REVEALING, .unsafe_options = "--show-token --" },
	{ "glab", &gitlab, .only_without_proxy = true, .local_calls = HELP "version -v",
	  .revealing_calls = FORGE_REVEALING, .unsafe_options = "--show-token --" },
	{ "ssh-keygen", &ssh_signing, LIFTED_SIGNS_FILE, .only_with = "sign" },
	{ "gpg gpg2", &gpg_signing, LIFTED_SIGNS_INPUT, .only_with = "-bsau" },
	{ 0 },
};

const struct lifted_program *lifted_program_find(const char *name)
{
	for (const struct lifted_program *program = lifted_programs; program->names; program++)
		if (text_list_has(program->names, name))
			return program;
	return NULL;
}

bool lifted_program_signs(const struct lifted_program *program)
{
	return program->kind == LIFTED_SIGNS_INPUT || program->kind == LIFTED_SIGNS_FILE;
}
