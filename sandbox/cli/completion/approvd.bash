# Completion for approvd. The words come from its own --help, so they are never out of date.

_approvd_commands() {
	"$@" --help 2>/dev/null | sed -n '/^Commands:/,/^$/s/^  \([a-z][a-z-]*\).*/\1/p'
}

_approvd() {
	local current=${COMP_WORDS[COMP_CWORD]} words index

	for ((index = 2; index < COMP_CWORD; index++)); do
		if [[ ${COMP_WORDS[index]} == -- ]]; then
			[[ ${COMP_WORDS[1]} == undo || ${COMP_WORDS[1]} == diff ]] && return
			((index + 1 == COMP_CWORD)) && mapfile -t COMPREPLY < <(compgen -c -- "$current")
			return
		fi
	done
	if ((COMP_CWORD == 1)); then
		words="$(_approvd_commands "${COMP_WORDS[0]}") --help --version"
	elif [[ $current == -* ]]; then
		words=$("${COMP_WORDS[0]}" help "${COMP_WORDS[1]}" 2>/dev/null |
			sed '/^Examples:/,$d' | grep -oE -- '--[a-z][a-z-]+' | sort -u)
	elif ((COMP_CWORD == 2)); then
		words=$(_approvd_commands "${COMP_WORDS[0]}" help "${COMP_WORDS[1]}")
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _approvd approvd
