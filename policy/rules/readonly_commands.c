#include "policy/rules/readonly_commands.h"

#include "policy/base/text.h"
#include "policy/rules/filter_script.h"
#include "policy/shell/part.h"

#define DIGITS "-0123456789 "

#define GIT_DIFF                                                                              \
	DIGITS "-puswbzRWa -UMCB? -SG= --stat? --numstat --shortstat --dirstat? --summary "   \
	       "--compact-summary --name-only --name-status --raw --patch --no-patch "        \
	       "--patch-with-stat "                                                           \
	       "--unified? --cached --staged --merge-base --check --color? --no-color "       \
	       "--color-words? "                                                              \
	       "--word-diff? --color-moved? --diff-filter? --find-renames? --find-copies? "   \
	       "--no-renames "                                                                \
	       "--no-ext-diff --no-textconv --ignore-all-space --ignore-space-change "        \
	       "--ignore-blank-lines --ignore-space-at-eol --minimal --patience --histogram " \
	       "--relative? "                                                                 \
	       "--exit-code --quiet --function-context --no-prefix --full-index --abbrev? --cc "

#define GIT_LOG                                                                                    \
	GIT_DIFF "-n= -L: -iEFPgmq --oneline --graph --decorate? --no-decorate --all --branches? " \
		 "--tags? --remotes? --format? --pretty? --date? --relative-date --abbrev-commit " \
		 "--since? "                                                                       \
		 "--until? --after? --before? --author? --committer? --grep? --all-match "         \
		 "--invert-grep "                                                                  \
		 "--regexp-ignore-case --max-count? --skip? --reverse --merges --no-merges "       \
		 "--first-parent "                                                                 \
		 "--follow --left-right --left-only --right-only --cherry-pick --cherry "          \
		 "--topo-order "                                                                   \
		 "--date-order --ancestry-path --parents --not --count --no-walk --source "        \
		 "--boundary "                                                                     \
		 "--full-history --simplify-by-decoration --no-notes --pickaxe-regex "

#define GIT_REFS                                                                              \
	"-l~ --list~ --contains= --no-contains= --merged~ --no-merged~ --points-at= --sort= " \
	"--format= --color? --no-color --column? --no-column "

#define GREP_COMMON                                                                             \
	"-nilvwxcoqFPHa -ABCm= -e! --regexp! --line-number --ignore-case --files-with-matches " \
	"--files-without-match --invert-match --word-regexp --line-regexp --count "             \
	"--only-matching --quiet --fixed-strings --text --null --after-context= "               \
	"--before-context= --context= --max-count= "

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

static const struct readonly_command commands[] = {
	{ "cat", .operands = OPERANDS_FILES, READONLY_ANY_GLOB, "-AbeEnstTuv --number --show-all" },
	{ "sed", .operands = OPERANDS_FILES, READONLY_TEXT_FIRST,
	  "-nErsuz -e! --expression! --quiet --silent --regexp-extended",
	  filter_script_is_safe_sed },
	{ "rg", .operands = OPERANDS_TREES, READONLY_TEXT_FIRST,
	  GREP_COMMON
	  "-SsNIUpb0 -u^ --hidden^ --no-ignore^ --no-ignore-vcs^ --files~ -f< -g* --glob* --iglob* "
	  "-t% --type% -TMjrd= --type-not= --max-columns= --max-depth= --max-filesize= --replace= "
	  "--sort= "
	  "--sortr= --color= --smart-case --case-sensitive --heading --no-heading --with-filename "
	  "--no-filename --no-line-number --column --vimgrep --json --multiline --multiline-dotall "
	  "--pcre2 --count-matches --stats --trim --no-messages --no-config --pretty "
	  "--max-columns-preview --passthru --no-unicode --crlf" },
	{ "grep egrep fgrep", .operands = OPERANDS_TREES, READONLY_TEXT_FIRST | READONLY_ANY_GLOB,
	  GREP_COMMON DIGITS
	  "-EGhLIsbzZ -rR^ --recursive^ -f< --file< --include* --exclude/ --exclude-dir= "
	  "--color? --colour? --extended-regexp --perl-regexp --with-filename --no-filename "
	  "--no-messages --binary-files= --line-buffered" },
	{ "head tail", .operands = OPERANDS_FILES, READONLY_ANY_GLOB,
	  DIGITS "-qvz -nc= --lines= --bytes= --quiet" },
	{ "ls", .operands = OPERANDS_NAMES, READONLY_ANY_GLOB,
	  "-1aAbBcCdFfGghiklmnopqQrRsStuUvxX -I= --ignore= --all --almost-all --color? "
	  "--human-readable "
	  "--recursive "
	  "--reverse --directory --classify --full-time --group-directories-first --sort= "
	  "--time-style=" },
	{ "cd pushd", .operands = OPERANDS_FILES, READONLY_ONE_OPERAND, "-LP" },
	{ "pwd true false :", .options = "-LP" },

	{ "printf", .operands = OPERANDS_TEXT, READONLY_TEXT_FIRST | READONLY_OPTIONS_FIRST, "",
	  filter_script_is_safe_printf },
	{ "wc", .operands = OPERANDS_NAMES, READONLY_ANY_GLOB,
	  "-clLmw --lines --words --bytes --chars" },
	{ "nl", .operands = OPERANDS_FILES, READONLY_ANY_GLOB, "-p -bnwsvi=" },
	{ "cut", .operands = OPERANDS_FILES, READONLY_ANY_GLOB,
	  "-sz -bcdf= --delimiter= --fields= --characters= --output-delimiter= --complement" },
	{ "sort", .operands = OPERANDS_FILES, 0,
	  "-bcCdfghiMnrRsuVz -kt= --key= --field-separator= --reverse --unique --numeric-sort "
	  "--human-numeric-sort --version-sort --ignore-case --stable" },
	{ "uniq", .operands = OPERANDS_FILES, READONLY_ONE_OPERAND,
	  "-cdDiuz -fsw= --count --repeated --unique" },
	{ "tr", .operands = OPERANDS_TEXT, 0, "-cCdst" },
	{ "find", .operands = OPERANDS_NAMES, 0,
	  "+name= +iname= +path= +ipath= +wholename= +regex= +iregex= +regextype= +type= "
	  "+maxdepth= "
	  "+mindepth= +size= +mtime= +mmin= +ctime= +cmin= +atime= +amin= +newermt= +newer< +perm= "
	  "+user= "
	  "+group= +printf= +empty +executable +readable +print +print0 +ls +prune +quit +depth "
	  "+xdev "
	  "+not +and +or +a +o +true +false" },
	{ "fd fdfind", .operands = OPERANDS_NAMES, READONLY_TEXT_FIRST,
	  "-HIisgFap0u -etdES= --extension= --type= --max-depth= --exclude= --hidden --no-ignore "
	  "--glob --full-path" },
	{ "jq", .operands = OPERANDS_FILES, READONLY_TEXT_FIRST,
	  "-rcesSnjaCMR --raw-output --compact-output --exit-status --slurp --sort-keys "
	  "--null-input "
	  "--raw-input --tab --indent= --arg+ --argjson+",
	  filter_script_is_safe_jq },
	{ "awk gawk mawk", .operands = OPERANDS_FILES, READONLY_TEXT_FIRST | READONLY_OPTIONS_FIRST,
	  "-Fv=", filter_script_is_safe_awk },
	{ "du", .operands = OPERANDS_NAMES, READONLY_ANY_GLOB,
	  "-abchkmsx -d= --max-depth= --exclude= --summarize --human-readable --apparent-size" },
	{ "stat", .operands = OPERANDS_NAMES, READONLY_ANY_GLOB, "-t -c= --format= --printf=" },
	{ "file", .operands = OPERANDS_FILES, 0, "-bi --brief --mime --mime-type" },
	{ "tree", .operands = OPERANDS_NAMES, 0,
	  "-adfFhiCnpsDJ --dirsfirst --gitignore --noreport --prune --charset= +L= +I= +P=" },
	{ "diff", .operands = OPERANDS_SEARCHED, 0,
	  "-uqswbBiyaNcpr -UC= --unified? --brief --recursive --color? --side-by-side "
	  "--ignore-all-space" },
	{ "cmp comm tac rev paste", .operands = OPERANDS_FILES, 0, "-sl123 -d=" },
	{ "md5sum sha1sum sha256sum sha512sum cksum", .operands = OPERANDS_FILES, 0, "-b --tag" },
	{ "shasum", .operands = OPERANDS_FILES, 0, "-a=" },
	{ "od", .operands = OPERANDS_FILES, 0, "-abcdoxv -AtNj=" },
	{ "hexdump", .operands = OPERANDS_FILES, 0, "-Ccv -ns=" },
	{ "xxd", .operands = OPERANDS_FILES, READONLY_ONE_OPERAND | READONLY_OPTIONS_FIRST,
	  "+p +u +b +l= +s= +c= +g=" },
	{ "column", .operands = OPERANDS_FILES, 0, "-t -s=" },
	{ "fold fmt", .operands = OPERANDS_FILES, 0, "-s -w=" },
	{ "realpath readlink", .operands = OPERANDS_NAMES, 0, "-efms" },
	{ "basename dirname seq", .operands = OPERANDS_TEXT, 0, "-aw -s=" },
	{ "expand", .operands = OPERANDS_FILES, 0, "-t=" },
	{ "base64", .operands = OPERANDS_FILES, READONLY_ONE_OPERAND, "-d --decode -w=" },
	{ "whoami nproc", .options = "" },
	{ "uname id", .options = "-amnrsug" },
	{ "test [", .operands = OPERANDS_NAMES, 0,
	  "+e +f +d +r +w +x +s +L +h +n +z +a +o +eq +ne +lt +le +gt +ge" },
	{ "[[", .operands = OPERANDS_NAMES, 0, "+e +f +d +r +w +x +s +L +h +n +z" },
	{ "sleep exit", .operands = OPERANDS_TEXT, 0, "", is_number },
	{ "date", .operands = OPERANDS_TEXT, 0, "-uR -I? --utc --iso-8601?", is_date_format },
	{ "which type", .operands = OPERANDS_TEXT, 0, "-a", is_bare_name },
	{ "command", "-v -V", .operands = OPERANDS_TEXT, 0, "", is_bare_name },

	{ "git", "status", .operands = OPERANDS_GIT_NAMES, 0,
	  "-sbzv -u? --ahead-behind --short --branch --long --porcelain? --untracked-files? "
	  "--ignored? "
	  "--show-stash --no-renames" },
	{ "git", "diff", .operands = OPERANDS_GIT, 0, GIT_DIFF },
	{ "git", "log show rev-list whatchanged", .operands = OPERANDS_GIT, 0, GIT_LOG },
	{ "git", "diff-tree", .operands = OPERANDS_GIT, 0, GIT_DIFF "-r --no-commit-id --root" },
	{ "git", "shortlog", .operands = OPERANDS_GIT_NAMES, 0,
	  DIGITS "-sne --summary --numbered --email --all --no-merges --since?" },
	{ "git", "blame", .operands = OPERANDS_GIT, 0,
	  "-wselpfnct -MC? -L= --porcelain --line-porcelain --date? --show-email" },
	{ "git", "grep", .operands = OPERANDS_GIT, READONLY_TEXT_FIRST,
	  GREP_COMMON "-EGhLIpWz --cached --name-only --heading --break --full-name --color? "
		      "--extended-regexp" },
	{ "git", "ls-files", .operands = OPERANDS_GIT_NAMES, 0,
	  "-cdmoisuzvt --cached --deleted --modified --others --ignored --stage --unmerged "
	  "--exclude-standard "
	  "--error-unmatch --directory --full-name --eol" },
	{ "git", "ls-tree", .operands = OPERANDS_GIT_NAMES, 0,
	  "-rdtlz --name-only --long --full-tree" },
	{ "git", "cat-file", .operands = OPERANDS_GIT, 0, "-ptse" },
	{ "git", "check-ignore", .operands = OPERANDS_GIT_NAMES, 0, "-vq --verbose" },
	{ "git", "rev-parse", .operands = OPERANDS_GIT_NAMES, 0,
	  "-q --quiet --verify --short? --abbrev-ref? --symbolic-full-name --show-toplevel "
	  "--show-prefix "
	  "--git-dir --absolute-git-dir --git-common-dir --is-inside-work-tree "
	  "--is-shallow-repository" },
	{ "git", "merge-base describe show-ref name-rev cherry count-objects",
	  .operands = OPERANDS_GIT_NAMES, 0,
	  "-v --all --is-ancestor --fork-point --tags --heads --always --long --dirty --abbrev? "
	  "--exact-match "
	  "--contains --verify --quiet --name-only" },
	{ "git", "symbolic-ref", .operands = OPERANDS_GIT_NAMES, READONLY_ONE_OPERAND,
	  "-q --quiet --short" },
	{ "git", "range-diff", .operands = OPERANDS_GIT, 0, "-s --no-patch --no-color" },
	{ "git", "submodule", "status", .options = "--cached" },
	{ "git", "--version version", .options = "" },
	{ "git", "for-each-ref", .operands = OPERANDS_TEXT, 0, "--format= --sort= --count=" },
	{ "git", "branch", .operands = OPERANDS_LISTED, 0,
	  GIT_REFS "-arv --all --remotes --verbose --show-current" },
	{ "git", "tag", .operands = OPERANDS_LISTED, 0, GIT_REFS "-n?" },
	{ "git", "stash", "list show", .operands = OPERANDS_GIT, 0, GIT_LOG },
	{ "git", "reflog", "show", .operands = OPERANDS_GIT, 0, GIT_LOG },
	{ "git", "reflog", .options = DIGITS "-n= --oneline --date? --all" },
	{ "git", "worktree", "list", .options = "-v --porcelain" },
	{ "git", "remote", "get-url", .operands = OPERANDS_TEXT, 0, "--push --all" },
	{ "git", "remote", .options = "-v --verbose" },
};

static bool is_among(const char *list, const char *word)
{
	return !list || (word && text_list_has(list, word));
}

const struct readonly_command *readonly_commands_find(const struct part *part)
{
	const char *name = part_program(part);
	bool is_git = text_is(name, "git");

	for (const struct readonly_command *row = commands; row < commands + COUNT_OF(commands);
	     row++)
		if ((is_git ? text_is(row->names, name) : text_list_has(row->names, name)) &&
		    is_among(row->subcommands, part_word(part, 1)) &&
		    is_among(row->verbs, part_word(part, 2)))
			return row;
	return NULL;
}
