#!/bin/sh
# Usage: review.sh COMMAND
# Asks the endpoint at $APPROVD_URL about a shell command, with the token in $APPROVD_TOKEN.
# Prints the reason. Succeeds only on an allow. Needs curl and jq.
set -eu

# The token goes in through a descriptor, since any user can read a process's arguments.
verdict=$(
    jq -n --arg command "$1" --arg cwd "$PWD" '{action: {kind: "command", $command, $cwd}}' |
        curl --silent --show-error --fail-with-body --header @/dev/fd/3 \
            --json @- "$APPROVD_URL/v1/reviews" 3<<END
Authorization: Bearer $APPROVD_TOKEN
END
)
printf '%s' "$verdict" | jq -r .reason
test "$(printf '%s' "$verdict" | jq -r .outcome)" = allow
