#include "policy/rules/readonly_commands.h"

/*
 * Whether a script in a small language only prints what it is given: it runs nothing, and opens no
 * file or variable of its own. Each check knows a common part of its language and refuses the rest.
 */

/* Returns the closing bracket, or NULL. Versions of sed differ over a delimiter within brackets. */
static const char *skip_brackets(const char *at, char delimiter)
{
	at += 1 + (at[1] == '^');
	for (at += *at == ']'; *at != ']'; at++) {
		size_t class_len = *at == '[' && at[1] == ':'
					   ? strspn(at + 2, "abcdefghijklmnopqrstuvwxyz")
					   : 0;

		if (class_len && strncmp(at + 2 + class_len, ":]", 2) == 0)
			at += class_len + 3;
		else if (!*at || *at == delimiter || strchr("\n[", *at) ||
			 (*at == '\\' && at[1] == ']'))
			return NULL;
	}
	return at;
}

/* Returns what follows the closing delimiter, or NULL. */
static const char *skip_delimited(const char *at, char delimiter, bool is_pattern)
{
	for (; *at != delimiter; at++) {
		at = is_pattern && *at == '[' ? skip_brackets(at, delimiter) : at + (*at == '\\');
		if (!at || !*at || *at == '\n')
			return NULL;
	}
	return at + 1;
}

static const char *skip_addresses(const char *at)
{
	while (at && *(at += strspn(at, "0123456789$,~+! ")) == '/') {
		at = skip_delimited(at + 1, '/', true);
		at = at ? at + (*at == 'I') : NULL;
	}
	return at;
}

static const char *skip_substitution(const char *at)
{
	char delimiter = *at;

	if (!delimiter || !strchr("/|#,@!%:~", delimiter))
		return NULL;
	at = skip_delimited(at + 1, delimiter, true);
	at = at ? skip_delimited(at, delimiter, false) : NULL;
	return at ? at + strspn(at, "gpiI0123456789") : NULL;
}

static bool sed_is_safe(const char *script)
{
	for (const char *at = script; *(at += strspn(at, " ;\n}"));) {
		at = skip_addresses(at);
		if (at && *at == '{') {
			at++;
			continue;
		}
		if (at && *at == 's')
			at = skip_substitution(at + 1);
		else
			at = at && *at && strchr("pPdDqQ=lnNgGhHx", *at) ? at + 1 : NULL;
		if (!at || !strchr(";\n}", at[strspn(at, " ")]))
			return false;
	}
	return true;
}

/* Whether a print is redirected. Past a / or #, quotes may be no quotes, so any > or | counts. */
static bool may_redirect(const char *script)
{
	bool printing = false, lost = false;

	for (const char *at = script; *at;) {
		if (*at == '"' && !lost) {
			if (!(at = skip_delimited(at + 1, '"', false)))
				return true;
			continue;
		}
		if (printing && (*at == '>' || *at == '|'))
			return true;
		lost |= *at == '/' || *at == '#';
		printing = (printing && (lost || (*at != ';' && *at != '}'))) ||
			   text_starts(at, "print");
		at++;
	}
	return false;
}

static bool awk_is_safe(const char *script)
{
	const char *barred = "*system* *getline* *ENVIRON* *ARG* *SYMTAB* *PROCINFO* *extension* "
			     "*@* *\\\n* *\\\r*";

	return !text_list_matches(barred, script) && !may_redirect(script);
}

/* A name that follows a dot is a field. */
bool readonly_jq_is_safe(const char *script)
{
	static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_";
	static const char *const barred[] = { "env", "ENV", "import", "include", "modulemeta" };

	for (const char *at = script; *(at += strcspn(at, letters));) {
		size_t len = strspn(at, letters);
		bool is_field = at > script && at[-1] == '.' &&
				(at == script + 1 || !strchr(".0123456789", at[-2]));

		for (size_t i = 0; i < COUNT_OF(barred) && !is_field; i++)
			if (len == strlen(barred[i]) && memcmp(at, barred[i], len) == 0)
				return false;
		at += len;
	}
	return true;
}

/* %n sets a variable, and zsh reads the argument of %d as arithmetic. */
static bool printf_is_safe(const char *format)
{
	for (const char *at = format; (at = strchr(at, '%')); at++) {
		at += 1 + strspn(at + 1, "-.0123456789");
		if (*at != 's' && *at != '%')
			return false;
	}
	return true;
}

// NOLINTBEGIN(bugprone-suspicious-missing-comma): a long list of options goes on over lines
// clang-format off
static const char *const git_diff[OPT_KINDS] = {
	[OPT_SWITCH] = "-0123456789 -puswbzRWa --numstat --shortstat --summary --compact-summary "
		"--name-only --name-status --raw --patch --no-patch --patch-with-stat --cached "
		"--staged --merge-base --check --no-color --no-renames --no-ext-diff --no-textconv "
		"--ignore-all-space --ignore-space-change --ignore-blank-lines "
		"--ignore-space-at-eol --minimal --patience --histogram --exit-code --quiet "
		"--function-context --no-prefix --full-index --cc",
	[OPT_OPTIONAL] = "-UMCB --stat --dirstat --unified --color --color-words --word-diff "
		"--color-moved --diff-filter --find-renames --find-copies --relative --abbrev",
	[OPT_VALUE] = "-SG",
};

static const char *const git_refs[OPT_KINDS] = {
	[OPT_SWITCH] = "--no-color --no-column",
	[OPT_NAMES_ONLY] = "-l --list --merged --no-merged", [OPT_OPTIONAL] = "--color --column",
	[OPT_VALUE] = "--contains --no-contains --points-at --sort --format",
};

static const char *const grep_common[OPT_KINDS] = {
	[OPT_SWITCH] = "-nilvwxcoqFPHa --line-number --ignore-case --files-with-matches "
		"--files-without-match --invert-match --word-regexp --line-regexp --count "
		"--only-matching --quiet --fixed-strings --text --null",
	[OPT_VALUE] = "-ABCm --after-context --before-context --context --max-count",
	[OPT_PATTERN] = "-e --regexp",
};

#define GIT_LOG .shared = git_diff, .options = { \
	[OPT_SWITCH] = "-iEFPgmq --oneline --graph --no-decorate --all --relative-date " \
		"--abbrev-commit --all-match --invert-grep --regexp-ignore-case --reverse " \
		"--merges --no-merges --first-parent --follow --left-right --left-only " \
		"--right-only --cherry-pick --cherry --topo-order --date-order --ancestry-path " \
		"--parents --not --count --no-walk --source --boundary --full-history " \
		"--simplify-by-decoration --no-notes --pickaxe-regex", \
	[OPT_OPTIONAL] = "--decorate --branches --tags --remotes --format --pretty --date " \
		"--since --until --after --before --author --committer --grep --max-count --skip", \
	[OPT_VALUE] = "-n", [OPT_LINE_RANGE] = "-L" }
// clang-format on

static bool is_date_format(const char *text)
{
	return *text == '+';
}

static bool is_bare_name(const char *text)
{
	return !strchr(text, '/');
}

static bool is_number(const char *text)
{
	return !text[strspn(text, "0123456789.sm")];
}

// clang-format off
static const struct readonly_command commands[] = {
	{ "cat", .operands = OPERANDS_FILES, READONLY_ANY_GLOB,
	  .options = { [OPT_SWITCH] = "-AbeEnstTuv --number --show-all" } },
	{ "sed", .operands = OPERANDS_FILES, READONLY_TEXT_FIRST,
	  .text_is_safe = sed_is_safe, .options = {
	  [OPT_SWITCH] = "-nErsuz --quiet --silent --regexp-extended",
	  [OPT_PATTERN] = "-e --expression" } },
	{ "rg", .operands = OPERANDS_TREES, READONLY_TEXT_FIRST, .shared = grep_common,
	  .options = {
	  [OPT_SWITCH] = "-SsNIUpb0 --smart-case --case-sensitive --heading --no-heading "
		"--with-filename --no-filename --no-line-number --column --vimgrep --json "
		"--multiline --multiline-dotall --pcre2 --count-matches --stats --trim "
		"--no-messages --no-config --pretty --max-columns-preview --passthru --no-unicode "
		"--crlf", [OPT_HIDDEN] = "-u --hidden --no-ignore --no-ignore-vcs",
	  [OPT_NAMES_ONLY] = "--files",
	  [OPT_VALUE] = "-TMjrd --type-not --max-columns --max-depth --max-filesize --replace "
		"--sort --sortr --color", [OPT_FILE] = "-f", [OPT_INCLUDE] = "-g --glob --iglob",
	  [OPT_FILE_TYPE] = "-t --type" } },
	{ "grep egrep fgrep", .operands = OPERANDS_TREES, READONLY_TEXT_FIRST | READONLY_ANY_GLOB,
	  .shared = grep_common, .options = {
	  [OPT_SWITCH] = "-0123456789 -EGhLIsbzZ --extended-regexp --perl-regexp --with-filename "
		"--no-filename --no-messages --line-buffered", [OPT_HIDDEN] = "-rR --recursive",
	  [OPT_OPTIONAL] = "--color --colour", [OPT_VALUE] = "--exclude-dir --binary-files",
	  [OPT_FILE] = "-f --file", [OPT_INCLUDE] = "--include", [OPT_EXCLUDE] = "--exclude" } },
	{ "head tail", .operands = OPERANDS_FILES, READONLY_ANY_GLOB,
	  .options = { [OPT_SWITCH] = "-0123456789 -qvz --quiet",
	  [OPT_VALUE] = "-nc --lines --bytes" } },
	{ "ls", .operands = OPERANDS_NAMES, READONLY_ANY_GLOB, .options = {
	  [OPT_SWITCH] = "-1aAbBcCdFfGghiklmnopqQrRsStuUvxX --all --almost-all --human-readable "
		"--recursive --reverse --directory --classify --full-time "
		"--group-directories-first", [OPT_OPTIONAL] = "--color",
	  [OPT_VALUE] = "-I --ignore --sort --time-style" } },
	{ "cd pushd", .operands = OPERANDS_FILES, READONLY_ONE_OPERAND,
	  .options = { [OPT_SWITCH] = "-LP" } },
	{ "pwd true false :", .operands = OPERANDS_NONE, .options = { [OPT_SWITCH] = "-LP" } },
	{ "printf", .operands = OPERANDS_TEXT, READONLY_TEXT_FIRST | READONLY_OPTIONS_FIRST,
	  .text_is_safe = printf_is_safe },
	{ "wc", .operands = OPERANDS_NAMES, READONLY_ANY_GLOB,
	  .options = { [OPT_SWITCH] = "-clLmw --lines --words --bytes --chars" } },
	{ "nl", .operands = OPERANDS_FILES, READONLY_ANY_GLOB,
	  .options = { [OPT_SWITCH] = "-p", [OPT_VALUE] = "-bnwsvi" } },
	{ "cut", .operands = OPERANDS_FILES, READONLY_ANY_GLOB,
	  .options = { [OPT_SWITCH] = "-sz --complement",
	  [OPT_VALUE] = "-bcdf --delimiter --fields --characters --output-delimiter" } },
	{ "sort", .operands = OPERANDS_FILES, .options = {
	  [OPT_SWITCH] = "-bcCdfghiMnrRsuVz --reverse --unique --numeric-sort --human-numeric-sort "
		"--version-sort --ignore-case --stable",
	  [OPT_VALUE] = "-kt --key --field-separator" } },
	{ "uniq", .operands = OPERANDS_FILES, READONLY_ONE_OPERAND,
	  .options = { [OPT_SWITCH] = "-cdDiuz --count --repeated --unique",
	  [OPT_VALUE] = "-fsw" } },
	{ "tr", .operands = OPERANDS_TEXT, .options = { [OPT_SWITCH] = "-cCdst" } },
	{ "find", .operands = OPERANDS_NAMES, .options = {
	  [OPT_WORD] = "-empty -executable -readable -print -print0 -ls -prune -quit -depth -xdev "
		"-not -and -or -a -o -true -false",
	  [OPT_WORD_VALUE] = "-name -iname -path -ipath -wholename -regex -iregex -regextype -type "
		"-maxdepth -mindepth -size -mtime -mmin -ctime -cmin -atime -amin -newermt -perm "
		"-user -group -printf", [OPT_WORD_FILE] = "-newer" } },
	{ "fd fdfind", .operands = OPERANDS_NAMES, READONLY_TEXT_FIRST,
	  .options = { [OPT_SWITCH] = "-HIisgFap0u --hidden --no-ignore --glob --full-path",
	  [OPT_VALUE] = "-etdES --extension --type --max-depth --exclude" } },
	{ "jq", .operands = OPERANDS_FILES, READONLY_TEXT_FIRST,
	  .text_is_safe = readonly_jq_is_safe, .options = {
	  [OPT_SWITCH] = "-rcesSnjaCMR --raw-output --compact-output --exit-status --slurp "
		"--sort-keys --null-input --raw-input --tab", [OPT_VALUE] = "--indent",
	  [OPT_TWO_VALUES] = "--arg --argjson" } },
	{ "awk gawk mawk", .operands = OPERANDS_FILES, READONLY_TEXT_FIRST | READONLY_OPTIONS_FIRST,
	  .text_is_safe = awk_is_safe, .options = { [OPT_VALUE] = "-Fv" } },
	{ "du", .operands = OPERANDS_NAMES, READONLY_ANY_GLOB,
	  .options = { [OPT_SWITCH] = "-abchkmsx --summarize --human-readable --apparent-size",
	  [OPT_VALUE] = "-d --max-depth --exclude" } },
	{ "stat", .operands = OPERANDS_NAMES, READONLY_ANY_GLOB,
	  .options = { [OPT_SWITCH] = "-t", [OPT_VALUE] = "-c --format --printf" } },
	{ "file", .operands = OPERANDS_FILES,
	  .options = { [OPT_SWITCH] = "-bi --brief --mime --mime-type" } },
	{ "tree", .operands = OPERANDS_NAMES, .options = {
	  [OPT_SWITCH] = "-adfFhiCnpsDJ --dirsfirst --gitignore --noreport --prune",
	  [OPT_VALUE] = "--charset", [OPT_WORD_VALUE] = "-L -I -P" } },
	{ "diff", .operands = OPERANDS_SEARCHED, .options = {
	  [OPT_SWITCH] = "-uqswbBiyaNcpr --brief --recursive --side-by-side --ignore-all-space",
	  [OPT_OPTIONAL] = "--unified --color", [OPT_VALUE] = "-UC" } },
	{ "cmp comm tac rev paste", .operands = OPERANDS_FILES,
	  .options = { [OPT_SWITCH] = "-sl123", [OPT_VALUE] = "-d" } },
	{ "md5sum sha1sum sha256sum sha512sum cksum", .operands = OPERANDS_FILES,
	  .options = { [OPT_SWITCH] = "-b --tag" } },
	{ "shasum", .operands = OPERANDS_FILES, .options = { [OPT_VALUE] = "-a" } },
	{ "od", .operands = OPERANDS_FILES,
	  .options = { [OPT_SWITCH] = "-abcdoxv", [OPT_VALUE] = "-AtNj" } },
	{ "hexdump", .operands = OPERANDS_FILES,
	  .options = { [OPT_SWITCH] = "-Ccv", [OPT_VALUE] = "-ns" } },
	{ "xxd", .operands = OPERANDS_FILES, READONLY_ONE_OPERAND | READONLY_OPTIONS_FIRST,
	  .options = { [OPT_WORD] = "-p -u -b", [OPT_WORD_VALUE] = "-l -s -c -g" } },
	{ "column", .operands = OPERANDS_FILES,
	  .options = { [OPT_SWITCH] = "-t", [OPT_VALUE] = "-s" } },
	{ "fold fmt", .operands = OPERANDS_FILES,
	  .options = { [OPT_SWITCH] = "-s", [OPT_VALUE] = "-w" } },
	{ "realpath readlink", .operands = OPERANDS_NAMES, .options = { [OPT_SWITCH] = "-efms" } },
	{ "basename dirname seq", .operands = OPERANDS_TEXT,
	  .options = { [OPT_SWITCH] = "-aw", [OPT_VALUE] = "-s" } },
	{ "expand", .operands = OPERANDS_FILES, .options = { [OPT_VALUE] = "-t" } },
	{ "base64", .operands = OPERANDS_FILES, READONLY_ONE_OPERAND,
	  .options = { [OPT_SWITCH] = "-d --decode", [OPT_VALUE] = "-w" } },
	{ "whoami nproc", .operands = OPERANDS_NONE },
	{ "uname id", .operands = OPERANDS_NONE, .options = { [OPT_SWITCH] = "-amnrsug" } },
	{ "test [", .operands = OPERANDS_NAMES, .options = {
	  [OPT_WORD] = "-e -f -d -r -w -x -s -L -h -n -z -a -o -eq -ne -lt -le -gt -ge" } },
	{ "[[", .operands = OPERANDS_NAMES,
	  .options = { [OPT_WORD] = "-e -f -d -r -w -x -s -L -h -n -z" } },
	{ "sleep exit", .operands = OPERANDS_TEXT, .text_is_safe = is_number },
	{ "date", .operands = OPERANDS_TEXT, .text_is_safe = is_date_format,
	  .options = { [OPT_SWITCH] = "-uR --utc", [OPT_OPTIONAL] = "-I --iso-8601" } },
	{ "which type", .operands = OPERANDS_TEXT, .text_is_safe = is_bare_name,
	  .options = { [OPT_SWITCH] = "-a" } },
	{ "command", "-v -V", .operands = OPERANDS_TEXT, .text_is_safe = is_bare_name },

	{ "git", "status", .operands = OPERANDS_GIT_NAMES, .options = {
	  [OPT_SWITCH] = "-sbzv --ahead-behind --short --branch --long --show-stash --no-renames",
	  [OPT_OPTIONAL] = "-u --porcelain --untracked-files --ignored" } },
	{ "git", "diff", .operands = OPERANDS_GIT, .shared = git_diff },
	{ "git", "log show rev-list whatchanged", .operands = OPERANDS_GIT, GIT_LOG },
	{ "git", "diff-tree", .operands = OPERANDS_GIT, .shared = git_diff,
	  .options = { [OPT_SWITCH] = "-r --no-commit-id --root" } },
	{ "git", "shortlog", .operands = OPERANDS_GIT_NAMES, .options = {
	  [OPT_SWITCH] = "-0123456789 -sne --summary --numbered --email --all --no-merges",
	  [OPT_OPTIONAL] = "--since" } },
	{ "git", "blame", .operands = OPERANDS_GIT,
	  .options = { [OPT_SWITCH] = "-wselpfnct --porcelain --line-porcelain --show-email",
	  [OPT_OPTIONAL] = "-MC --date", [OPT_VALUE] = "-L" } },
	{ "git", "grep", .operands = OPERANDS_GIT, READONLY_TEXT_FIRST, .shared = grep_common,
	  .options = {
	  [OPT_SWITCH] = "-EGhLIpWz --cached --name-only --heading --break --full-name "
		"--extended-regexp", [OPT_OPTIONAL] = "--color" } },
	{ "git", "ls-files", .operands = OPERANDS_GIT_NAMES, .options = {
	  [OPT_SWITCH] = "-cdmoisuzvt --cached --deleted --modified --others --ignored --stage "
		"--unmerged --exclude-standard --error-unmatch --directory --full-name --eol" } },
	{ "git", "ls-tree", .operands = OPERANDS_GIT_NAMES,
	  .options = { [OPT_SWITCH] = "-rdtlz --name-only --long --full-tree" } },
	{ "git", "cat-file", .operands = OPERANDS_GIT, .options = { [OPT_SWITCH] = "-ptse" } },
	{ "git", "check-ignore", .operands = OPERANDS_GIT_NAMES,
	  .options = { [OPT_SWITCH] = "-vq --verbose" } },
	{ "git", "rev-parse", .operands = OPERANDS_GIT_NAMES, .options = {
	  [OPT_SWITCH] = "-q --quiet --verify --symbolic-full-name --show-toplevel --show-prefix "
		"--git-dir --absolute-git-dir --git-common-dir --is-inside-work-tree "
		"--is-shallow-repository", [OPT_OPTIONAL] = "--short --abbrev-ref" } },
	{ "git", "merge-base describe show-ref name-rev cherry count-objects",
	  .operands = OPERANDS_GIT_NAMES, .options = {
	  [OPT_SWITCH] = "-v --all --is-ancestor --fork-point --tags --heads --always --long "
		"--dirty --exact-match --contains --verify --quiet --name-only",
	  [OPT_OPTIONAL] = "--abbrev" } },
	{ "git", "symbolic-ref", .operands = OPERANDS_GIT_NAMES, READONLY_ONE_OPERAND,
	  .options = { [OPT_SWITCH] = "-q --quiet --short" } },
	{ "git", "range-diff", .operands = OPERANDS_GIT,
	  .options = { [OPT_SWITCH] = "-s --no-patch --no-color" } },
	{ "git", "submodule", "status", .operands = OPERANDS_NONE,
	  .options = { [OPT_SWITCH] = "--cached" } },
	{ "git", "--version version", .operands = OPERANDS_NONE },
	{ "git", "for-each-ref", .operands = OPERANDS_TEXT,
	  .options = { [OPT_VALUE] = "--format --sort --count" } },
	{ "git", "branch", .operands = OPERANDS_LISTED, .shared = git_refs,
	  .options = { [OPT_SWITCH] = "-arv --all --remotes --verbose --show-current" } },
	{ "git", "tag", .operands = OPERANDS_LISTED, .shared = git_refs,
	  .options = { [OPT_OPTIONAL] = "-n" } },
	{ "git", "stash", "list show", .operands = OPERANDS_GIT, GIT_LOG },
	{ "git", "reflog", "show", .operands = OPERANDS_GIT, GIT_LOG },
	{ "git", "reflog", .operands = OPERANDS_NONE,
	  .options = { [OPT_SWITCH] = "-0123456789 --oneline --all", [OPT_OPTIONAL] = "--date",
	  [OPT_VALUE] = "-n" } },
	{ "git", "worktree", "list", .operands = OPERANDS_NONE,
	  .options = { [OPT_SWITCH] = "-v --porcelain" } },
	{ "git", "remote", "get-url", .operands = OPERANDS_TEXT,
	  .options = { [OPT_SWITCH] = "--push --all" } },
	{ "git", "remote", .operands = OPERANDS_NONE,
	  .options = { [OPT_SWITCH] = "-v --verbose" } },
};
// clang-format on
// NOLINTEND(bugprone-suspicious-missing-comma)

const struct readonly_command *readonly_commands_find(const struct part *part)
{
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		if (part_is_among(part, commands[i].names, commands[i].subcommands,
				  commands[i].verbs))
			return &commands[i];
	return NULL;
}
