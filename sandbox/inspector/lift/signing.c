/* The calls by which git has a commit or a tag signed. */
#include "sandbox/inspector/evidence/git_programs.h"
#include "sandbox/inspector/lift/lift_check.h"

enum { KEY_MAX_BYTES = 64 << 10, SUBJECT_MAX_BYTES = 200 };

/* Steps over one header with that name, and with an object's id if has_id. */
static bool take_header(const char **at, const char *name, bool has_id)
{
	if (!text_starts(*at, name))
		return false;
	const char *value = *at + strlen(name);
	const size_t len = strcspn(value, "\n");
	if (!value[len] ||
	    (has_id && ((len != 40 && len != 64) || strspn(value, "0123456789abcdef") != len)))
		return false;
	*at = value + len + 1;
	return true;
}

/* "commit", "tag" or NULL. *signer is at its committer or tagger. */
static const char *read_object(const char *at, const char **signer)
{
	const bool is_commit = take_header(&at, "tree ", true);

	while (is_commit && take_header(&at, "parent ", true))
		;
	if (is_commit ? !take_header(&at, "author ", false)
		      : !take_header(&at, "object ", true) || !take_header(&at, "type ", false) ||
				!take_header(&at, "tag ", false))
		return NULL;
	*signer = at + strcspn(at, " ");
	if (!take_header(&at, is_commit ? "committer " : "tagger ", false))
		return NULL;
	while (is_commit && (take_header(&at, "encoding ", false) ||
			     take_header(&at, "mergetag ", false) || take_header(&at, " ", false)))
		;
	return *at != '\n' ? NULL : is_commit ? "commit" : "tag";
}

/* The key, if the arguments are exactly git's. */
static const char *find_key(const struct lift_check *check)
{
	char *const *argv = check->argv.items;
	const size_t count = check->argv.count;

	if (check->row->kind == LIFTED_SIGNS_INPUT)
		return count == 4 && text_is(argv[1], "--status-fd=2") && text_is(argv[2], "-bsau")
			       ? argv[3]
			       : NULL;
	return (count == 8 || (count == 9 && text_is(argv[7], "-U"))) && text_is(argv[1], "-Y") &&
			       text_is(argv[2], "sign") && text_is(argv[3], "-n") &&
			       text_is(argv[4], "git") && text_is(argv[5], "-f")
		       ? argv[6]
		       : NULL;
}

/* The last value in a file that the sandbox cannot write; or "". */
static const char *users_setting(const struct lift_check *check, const char *name)
{
	struct repository *repository =
		repository_find(check->view, check->cwd, NULL, NULL, REPOSITORY_SETTINGS);
	const char *value = "";

	repository_read_settings(repository);
	for (size_t i = 0; i < repository->setting_count; i++) {
		const struct git_setting *setting = &repository->settings[i];

		if (text_is(setting->name, name) && !setting->unmet &&
		    !(setting->file && git_programs_is_writable(check->view, setting->file)))
			value = setting->value;
	}
	return value;
}

/* git puts a key that is given as text into a temporary file. */
static bool is_users_ssh_key(const struct lift_check *check, const char *key)
{
	const char *wanted = users_setting(check, "user.signingkey");
	char *path = path_expand(check->cwd, wanted), *given = path_resolve(check->cwd, key);
	struct buf text = BUF_INIT;
	const char *literal = wanted + (text_starts(wanted, "key::") ? strlen("key::") : 0);
	const bool same =
		literal != wanted || text_starts(wanted, "ssh-")
			? disk_read(check->view, NULL, given, KEY_MAX_BYTES, &text) == 0 &&
				  text_is(buf_text(&text), literal)
			: *wanted && text_is(path, given) && !strstr(key, "../");

	buf_release(&text);
	free(given);
	free(path);
	return same;
}

/* With no key set, git names the committer. */
static bool is_users_gpg_key(const struct lift_check *check, const char *key)
{
	const char *wanted = users_setting(check, "user.signingkey");
	char *identity = mem_printf("%s <%s>", users_setting(check, "user.name"),
				    users_setting(check, "user.email"));
	const bool same = text_is(key, *wanted ? wanted : identity);

	free(identity);
	return same;
}

/* As a test suite's own key is. */
static bool is_readable_inside(const struct lift_check *check, const char *key)
{
	char *path = path_resolve(check->cwd, key);
	struct buf text = BUF_INIT;

	if (text_ends(path, ".pub"))
		path[strlen(path) - strlen(".pub")] = '\0';
	const bool readable = disk_read(check->view, NULL, path, KEY_MAX_BYTES, &text) == 0 &&
			      text_starts(buf_text(&text), "-----BEGIN") &&
			      git_programs_is_writable(check->view, path);
	buf_release(&text);
	free(path);
	return readable;
}

void lift_check_signing(struct lift_check *check, const char *payload)
{
	const bool by_ssh = check->row->kind == LIFTED_SIGNS_FILE;
	const char *key = find_key(check), *signer = NULL, *kind = read_object(payload, &signer);

	if (key && by_ssh && is_readable_inside(check, key)) {
		check->inspection->may_lift = false;
		return;
	}
	if (!key || !kind || strlen(payload) > SIGNED_MAX_BYTES) {
		lift_check_keep(check, "the user's key signs only commits and tags, as git asks");
		return;
	}
	const char *subject = strstr(signer, "\n\n") + 2;
	json_object_set_new(
		check->inspection->details, "signs",
		json_pack("{ss so so sb}", "kind", kind, "as",
			  jsonx_bytes(signer + 1, text_cut(signer + 1, strcspn(signer + 1, "\n"),
							   SUBJECT_MAX_BYTES)),
			  "subject",
			  jsonx_bytes(subject,
				      text_cut(subject, strcspn(subject, "\n"), SUBJECT_MAX_BYTES)),
			  "with_configured_key",
			  (by_ssh ? is_users_ssh_key : is_users_gpg_key)(check, key)));
}
