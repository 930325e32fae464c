#include "policy/rules/file_use.h"

#include "policy/rules/readonly_commands.h"

enum operand_role {
	ROLE_DELETED,
	ROLE_WRITTEN,
	ROLE_CHMODDED,
	ROLE_COPIED, /* the last is the destination, as in the next two */
	ROLE_MOVED,
	ROLE_LINKED,
	ROLE_URL,
};

#define GNU_COPY "-fiuvT --force --interactive --update --verbose --no-target-directory"

// NOLINTBEGIN(bugprone-suspicious-missing-comma): a long list of options goes on over lines
// clang-format off
static const struct file_program {
	const char *names;
	enum operand_role role;
	bool has_remote_operands; /* HOST:PATH */
	const char *options[OPT_KINDS];
} programs[] = {
	{ "rm unlink", ROLE_DELETED, .options = { [OPT_SWITCH] = "-dfiIrRv --dir --force --recursive "
	  "--verbose --interactive --one-file-system --preserve-root --no-preserve-root" } },
	{ "rmdir", ROLE_DELETED,
	  .options = { [OPT_SWITCH] = "-v --verbose --ignore-fail-on-non-empty" } },
	{ "shred", ROLE_DELETED, .options = { [OPT_SWITCH] = "-fuvxz --force --remove --zero",
	  [OPT_VALUE] = "-ns --iterations --size" } },
	{ "mkdir", ROLE_WRITTEN,
	  .options = { [OPT_SWITCH] = "-pv --parents --verbose", [OPT_VALUE] = "-m --mode" } },
	{ "touch", ROLE_WRITTEN, .options = { [OPT_SWITCH] = "-acm", [OPT_VALUE] = "-drt" } },
	{ "tee", ROLE_WRITTEN, .options = { [OPT_SWITCH] = "-aip --append" } },
	{ "truncate", ROLE_WRITTEN, .options = { [OPT_SWITCH] = "-c", [OPT_VALUE] = "-s --size" } },
	{ "gofmt", ROLE_WRITTEN, .options = { [OPT_SWITCH] = "-delsw" } },
	{ "chmod", ROLE_CHMODDED, .options = { [OPT_SWITCH] = "-cfvRrwxX --recursive" } },
	{ "cp", ROLE_COPIED, .options = {
	  [OPT_SWITCH] = GNU_COPY " -adnpPrR --archive --no-clobber --preserve --recursive",
	  [OPT_FOLDER] = "-t --target-directory" } },
	{ "install", ROLE_COPIED, .options = { [OPT_SWITCH] = "-cCDpvT",
	  [OPT_VALUE] = "-gmo --group --mode --owner", [OPT_FOLDER] = "-t --target-directory" } },
	{ "mv", ROLE_MOVED, .options = { [OPT_SWITCH] = GNU_COPY " -n --no-clobber",
	  [OPT_FOLDER] = "-t --target-directory" } },
	{ "ln", ROLE_LINKED, .options = { [OPT_SWITCH] = "-fnrsvT --force --relative --symbolic",
	  [OPT_FOLDER] = "-t --target-directory" } },
	{ "scp", ROLE_COPIED, true,
	  .options = { [OPT_SWITCH] = "-346BCOpqrTv", [OPT_VALUE] = "-ciJloP" } },
	{ "rsync", ROLE_COPIED, true, .options = {
	  [OPT_SWITCH] = "-acDghilnoOpPqrtuvxz --archive --checksum --compress --dry-run --links "
	  "--human-readable --partial --progress --quiet --recursive --stats --times --update "
	  "--verbose",
	  [OPT_EFFECT] = "--delete --delete-before --delete-during --delete-after --delete-excluded",
	  [OPT_VALUE] = "-e --rsh --exclude --include --chmod --info --port --timeout" } },
	{ "curl", ROLE_URL, .options = {
	  [OPT_SWITCH] = "-#046fgGiIkLNqsSv --compressed --fail --fail-with-body --get --globoff "
	  "--head --http1.1 --http2 --include --insecure --location --no-buffer "
	  "--no-progress-meter --progress-bar --silent --show-error --verbose",
	  [OPT_VALUE] = "-AemruwxX --connect-timeout --data-raw --form-string --max-time "
	  "--max-redirs --noproxy --oauth2-bearer --proto --proxy --range --referer --request "
	  "--retry --retry-delay --user --user-agent --write-out",
	  [OPT_FILE] = "-T --upload-file", [OPT_OUTPUT] = "-cDo --cookie-jar --dump-header --output",
	  [OPT_DATA] = "-dH --data --data-ascii --data-binary --header --json",
	  [OPT_FORM] = "-F --form --data-urlencode --url-query" } },
};
// clang-format on
// NOLINTEND(bugprone-suspicious-missing-comma)

/* Their options are too many for a table, so any word that names a file counts. */
#define SENDERS                                                                                 \
	"aws az azcopy docker ftp gcloud gh glab gsutil http https kubectl lftp mail mailx mc " \
	"mutt podman rclone s3cmd sendmail sftp socat swaks twine wget xh "                     \
	"7z bzip2 dd gpg gzip openssl tar xz zip zstd"
#define NO_FILES "echo export kill killall pgrep pkill popd ps wait"
#define GIT_KEEPING_WORKTREE "add branch commit fetch ls-remote push tag"
#define GIT_CHANGING_WORKTREE                                                                     \
	"am apply checkout cherry-pick clean merge mv pull rebase reset restore revert rm stash " \
	"switch"

static void add(struct file_use *use, struct words *words, struct word word)
{
	words->items = arena_grow(&use->arena, words->items, words->count, sizeof(word));
	words->items[words->count++] = word;
}

/* A piece of a word, in which the shell expands neither a ~ nor a pattern. */
static struct word piece_of(struct file_use *use, struct word word, const char *start, size_t len)
{
	return (struct word){ arena_strndup(&use->arena, start, len),
			      word.flags ? WORD_UNKNOWN : 0 };
}

static void add_sent(struct file_use *use, struct word word)
{
	if (text_list_has("- /dev/stdin", word.text))
		use->sends_input = true;
	else
		add(use, &use->sent, word);
}

/* curl takes @FILE; in a form also NAME@FILE, NAME=@FILE,FILE;type=TYPE and NAME=<FILE. */
static void add_data(struct file_use *use, struct word word, bool is_form)
{
	const char *at = word.text + (is_form ? strcspn(word.text, "=@") : 0);
	bool is_field = is_form && *at == '=';

	at += is_field;
	if (word.flags && (strchr("$`", *word.text) || (*at && strchr("$`", *at)))) {
		add(use, &use->sent, (struct word){ word.text, WORD_UNKNOWN });
		return;
	}
	if (*at != '@' && !(is_field && *at == '<'))
		return;
	use->has_unlisted_option |= is_field && (strchr(at, '"') || strchr(at + 1, '@') ||
						 strchr(at + 1, '<') || strchr(at, ','));
	add_sent(use, piece_of(use, word, at + 1, strcspn(at + 1, is_field ? ";," : "")));
}

static void read_option(struct file_use *use, const struct flags *flags)
{
	struct word value = flags->value;

	if (flags->kind == OPT_FOLDER) {
		use->destination = value;
	} else if (flags->kind == OPT_OUTPUT) {
		add(use, &use->written, value);
	} else if (flags->kind == OPT_DATA || flags->kind == OPT_FORM) {
		add_data(use, value, flags->kind == OPT_FORM);
	} else if (flags->kind == OPT_FILE) {
		/* curl has patterns of its own. */
		value.flags |= strpbrk(value.text, "{[") ? WORD_UNKNOWN : 0;
		add_sent(use, text_is(value.text, ".") ? (struct word){ "-", 0 } : value);
	}
}

static bool is_remote(const struct file_program *program, const struct word *word)
{
	return program->has_remote_operands && word->text[strcspn(word->text, ":/")] == ':';
}

static void read_copy(struct file_use *use, const struct file_program *program,
		      struct words operands, bool deletes)
{
	if (!use->destination.text && operands.count > 1)
		use->destination = operands.items[--operands.count];
	else if (!use->destination.text)
		use->reach = REACH_ANYTHING;
	if (use->destination.text && is_remote(program, &use->destination))
		use->destination = (struct word){ 0 };
	if (use->destination.text && deletes)
		add(use, &use->deleted, use->destination);
	use->sources = operands;
	use->makes_links = true;
	for (size_t i = 0; i < operands.count && program->role != ROLE_LINKED; i++) {
		if (!is_remote(program, &operands.items[i]))
			add_sent(use, operands.items[i]);
		if (program->role == ROLE_MOVED)
			add(use, &use->removed, operands.items[i]);
	}
}

static void read_urls(struct file_use *use, struct words urls)
{
	for (size_t i = 0; i < urls.count; i++) {
		struct word url = urls.items[i];

		use->has_unlisted_option |= strncasecmp(url.text, "file:", 5) == 0;
		if (url.flags && strchr("$`", *url.text))
			use->reach = REACH_ANYTHING;
	}
}

static void read_listed(struct file_use *use, const struct part *part,
			const struct file_program *program)
{
	struct flags flags = { .words = &part->words, .options = program->options, .at = 1 };
	struct words operands = { 0 };
	bool deletes = false;

	use->reach = REACH_NAMED;
	for (enum flag_found found; (found = flags_next(&flags)) != FLAG_END;) {
		use->has_unlisted_option |= found == FLAG_UNLISTED;
		deletes |= flags.kind == OPT_EFFECT;
		if (found == FLAG_OPERAND)
			add(use, &operands, flags.value);
		else if (found == FLAG_OPTION)
			read_option(use, &flags);
	}
	switch (program->role) {
	case ROLE_DELETED:
		use->deleted = use->removed = operands;
		break;
	case ROLE_WRITTEN:
		use->written = operands;
		use->sends_input = text_is(program->names, "tee");
		break;
	case ROLE_CHMODDED:
		use->chmodded = operands;
		break;
	case ROLE_COPIED:
	case ROLE_MOVED:
	case ROLE_LINKED:
		read_copy(use, program, operands, deletes);
		break;
	case ROLE_URL:
		read_urls(use, operands);
		break;
	}
}

/* The commands of -exec are parts of their own. */
static void read_find(struct file_use *use, const struct part *part)
{
	struct words starts = { 0 };
	size_t at = 1 + text_is(part_word(part, 1), "-P");
	bool deletes = part_has_argument(part, "-delete");

	at += text_list_has("-H -L", part_word(part, at));
	at += text_is(part_word(part, at), "--");
	for (; at < part->words.count && *part_word(part, at) != '-' &&
	       !text_list_has("( !", part_word(part, at));
	     at++)
		add(use, &starts, part->words.items[at]);
	if (!starts.count)
		add(use, &starts, (struct word){ ".", 0 });
	if (deletes)
		use->deleted = use->removed = starts;
	use->has_unlisted_option =
		deletes && part_has_argument(part, "-H -L -D -O* -follow -files0-from");
	if (!part_has_argument(part, "-fprint* -fls") && !part_has_unknown_word(part))
		use->reach = REACH_NAMED;
}

/* Returns whether the part is known to only read. */
static bool read_reader(struct file_use *use, const struct part *part)
{
	const struct readonly_command *row = readonly_commands_find(part);
	bool only_reads = true, has_text = false;

	if (!row)
		return false;
	bool prints = row->operands == OPERANDS_FILES || row->operands == OPERANDS_TREES ||
		      row->operands == OPERANDS_SEARCHED;
	struct flags flags = { .words = &part->words,
			       .options = row->options,
			       .shared = row->shared,
			       .at = 1u + (row->subcommands != NULL) + (row->verbs != NULL) };
	for (enum flag_found found; (found = flags_next(&flags)) != FLAG_END;) {
		bool is_text =
			flags.kind == OPT_PATTERN ||
			(found == FLAG_OPERAND && row->traits & READONLY_TEXT_FIRST && !has_text);

		has_text |= is_text;
		only_reads &= found != FLAG_UNLISTED &&
			      !(found == FLAG_OPERAND && row->operands == OPERANDS_LISTED);
		if (is_text && row->text_is_safe)
			only_reads &= !flags.value.flags && row->text_is_safe(flags.value.text);
		if (prints && found == FLAG_OPERAND && !is_text && !text_is(flags.value.text, "-"))
			add(use, &use->printed, flags.value);
	}
	return only_reads && !(row->traits & READONLY_ONE_OPERAND && use->printed.count > 1);
}

static enum file_reach reach_of_git(const struct part *part)
{
	if (part_is_among(part, "git", GIT_KEEPING_WORKTREE, NULL))
		return REACH_REPOSITORY;
	if (part_is_among(part, "git", GIT_CHANGING_WORKTREE, NULL))
		return REACH_WORKTREE;
	if (part_is_among(part, "gh glab", "pr mr issue run repo release workflow auth",
			  "view list diff checks status watch comment"))
		return REACH_NAMED;
	return REACH_ANYTHING;
}

/* As in `gh api -F body=@FILE`, `wget --post-file=FILE`, `dd if=FILE` or `--body file://FILE`. */
static void read_unlisted(struct file_use *use, const struct part *part)
{
	bool is_sender = text_list_has(SENDERS, part_program(part));

	use->sends_input = true;
	for (size_t i = 1; i < part->words.count; i++) {
		struct word word = part->words.items[i];
		const char *marks[] = { strchr(word.text, '@'),
					is_sender ? strchr(word.text, '=') : NULL,
					is_sender ? strstr(word.text, "://") : NULL };

		if (is_sender && *word.text != '-')
			add(use, &use->operands, word);
		for (size_t j = 0; j < COUNT_OF(marks) && !text_starts(word.text, "of="); j++) {
			const char *name = !marks[j] ? "" : marks[j] + (*marks[j] == ':' ? 3 : 1);

			if (*name && !word.flags)
				add(use, &use->operands, piece_of(use, word, name, strlen(name)));
		}
	}
}

/* These run a command where they are, and do nothing to files themselves. */
static bool only_wraps(const struct part *part)
{
	return part->transparent ||
	       (part_wraps(part) && !part->unmodelled &&
		text_list_has("sudo doas xargs setsid npx uv poetry bundle pipenv",
			      part_program(part)));
}

void file_use_init(struct file_use *use, const struct part *part)
{
	const struct file_program *program = NULL;

	*use = (struct file_use){ 0 };
	for (size_t i = 0; i < COUNT_OF(programs); i++)
		if (text_list_has(programs[i].names, part_program(part)))
			program = &programs[i];
	if (program)
		read_listed(use, part, program);
	else if (text_is(part_program(part), "find"))
		read_find(use, part);
	else if (!part->words.count || only_wraps(part) ||
		 text_list_has(NO_FILES, part_program(part)) || read_reader(use, part))
		use->reach = REACH_NAMED;
	else {
		use->reach = reach_of_git(part);
		read_unlisted(use, part);
	}
	if (use->has_unlisted_option ||
	    (part->words.count &&
	     (part->words.items->flags || !programs_is_system(part_word(part, 0)))))
		use->reach = REACH_ANYTHING;
}

void file_use_release(struct file_use *use)
{
	arena_release(&use->arena);
}

bool file_use_output_leaves(const struct script *script)
{
	bool leaves = false;

	for (const struct part *part = script->parts; part && !leaves; part = part->next) {
		struct file_use use;

		for (const struct redirect *each = part->redirects; each; each = each->next)
			leaves |= each->writes && !text_is(each->path.text, "/dev/null");
		file_use_init(&use, part);
		leaves |= (part->fed && use.sends_input) ||
			  (part_has_unknown_word(part) && !use.printed.count &&
			   !text_is(part_program(part), "echo") && !part->transparent);
		file_use_release(&use);
	}
	return leaves;
}
