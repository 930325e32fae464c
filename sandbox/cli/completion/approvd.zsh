#compdef approvd
# The words come from approvd's own --help, so they are never out of date.

local listed='/^Commands:/,/^$/s/^  \([a-z][a-z-]*\)  */\1:/p'
local -a found
local dashes=${words[(i)--]}

if ((dashes < CURRENT)) && [[ $words[2] == (undo|diff) ]]; then
	_files
elif ((dashes < CURRENT)); then
	shift $dashes words
	((CURRENT -= dashes))
	_normal
elif ((CURRENT == 2)); then
	found=(${(f)"$($words[1] --help | sed -n $listed)"})
	_describe command found
elif [[ $PREFIX == -* ]]; then
	found=($($words[1] help $words[2] 2>/dev/null | sed '/^Examples:/,$d' |
		grep -oE -- '--[a-z][a-z-]+'))
	compadd -a found
else
	((CURRENT == 3)) && found=(${(f)"$($words[1] help $words[2] 2>/dev/null | sed -n $listed)"})
	_describe command found || _files
fi
