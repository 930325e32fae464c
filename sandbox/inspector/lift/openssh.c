/* The arguments of ssh, scp and sftp. Only options that are known to run nothing may be lifted. */
#include "sandbox/inspector/lift/lift_check.h"

#define HARMLESS_SETTINGS                                                                        \
	"addressfamily batchmode bindaddress certificatefile checkhostip ciphers "               \
	"clearallforwardings compression connectionattempts connecttimeout controlmaster "       \
	"controlpath controlpersist dynamicforward escapechar exitonforwardfailure "             \
	"forwardagent forwardx11 hashknownhosts hostkeyalgorithms hostkeyalias hostname "        \
	"identitiesonly identityfile ipqos *authentication kexalgorithms localforward loglevel " \
	"macs numberofpasswordprompts port preferredauthentications proxyjump pubkeyaccepted* "  \
	"remoteforward requesttty sendenv serveralive* sessiontype setenv stdinnull "            \
	"stricthostkeychecking tcpkeepalive updatehostkeys user *knownhostsfile visualhostkey"

/* The user's own ProxyCommand or Match exec puts such a name into a shell's line. */
static void check_name(struct lift_check *check, const char *name, size_t len)
{
	if (strcspn(name, "`$;&|<>(){}'\"\\ \t\n*?!#") < len)
		lift_check_keep(check, "%.300s is no plain name of a host or user", name);
}

static void check_setting(struct lift_check *check, const char *setting)
{
	const size_t len = text_name_length(setting);
	const char *value = setting + len + strspn(setting + len, "= \t");
	char *name = mem_strndup(setting, len);

	for (char *at = name; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	if (!strchr("= \t", setting[len]) ||
	    (!text_list_matches(HARMLESS_SETTINGS, name) && !text_list_has("no none", value)))
		lift_check_keep(check, "-o %.100s may run a program", name);
	if (text_list_matches("hostname hostkeyalias user proxyjump *knownhostsfile", name))
		check_name(check, value, strlen(value));
	if (text_ends(name, "knownhostsfile") && !text_starts(path_name(value), "known_hosts"))
		lift_check_paths(check, value);
	free(name);
}

static void check_option(struct lift_check *check, bool is_ssh, char letter, const char *value)
{
	if (letter == 'F')
		lift_check_settings(check, "-F", value);
	else if (letter == 'o')
		check_setting(check, value);
	else if (strchr(is_ssh ? "I" : "DS", letter))
		lift_check_keep(check, "-%c runs a program", letter);
	else if (strchr("JlP", letter))
		check_name(check, value, strlen(value));
	else if (strchr("Eb", letter))
		lift_check_paths(check, value);
}

/* Returns whether it is a file on another host. */
static bool check_copied(struct lift_check *check, const char *operand)
{
	const size_t len = strcspn(operand, ":/");
	const bool remote = len && operand[len] == ':';

	if (remote)
		check_name(check, operand, strstr(operand, "://") ? strlen(operand) : len);
	else
		lift_check_paths(check, operand);
	return remote;
}

void lift_check_openssh(struct lift_check *check)
{
	char *const *argv = check->argv.items;
	const bool is_ssh = text_is(argv[0], "ssh"), is_scp = text_is(argv[0], "scp");
	const char *with_value = is_ssh   ? SSH_VALUE_OPTIONS
				 : is_scp ? "DFJMPSXcilo"
					  : "BDFJPRSXbcilos";
	bool has_host = false, only_operands = false;

	for (size_t i = 1; argv[i]; i++) {
		const char *word = argv[i], *letter = strpbrk(word, with_value);

		if (!only_operands && text_is(word, "--")) {
			only_operands = true;
		} else if (!only_operands && word[0] == '-' && word[1]) {
			if (letter && (letter[1] || argv[i + 1]))
				check_option(check, is_ssh, *letter,
					     letter[1] ? letter + 1 : argv[++i]);
		} else if (is_scp || (has_host && !is_ssh)) {
			has_host |= check_copied(check, word);
		} else if (has_host) {
			lift_check_git_ssh(check, i);
			break; /* The remote command starts here. */
		} else {
			check_name(check, word,
				   is_ssh || strstr(word, "://") ? strlen(word)
								 : strcspn(word, ":"));
			has_host = true;
		}
	}
	if (!is_ssh && !is_scp)
		lift_check_tell(check, "sftp", "takes commands that are not shown");
	check->inspection->may_lift &= has_host;
}
