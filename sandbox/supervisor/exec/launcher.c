#include "sandbox/supervisor/exec/launcher.h"

#include "policy/known/programs.h"

#define PACKAGE_RUNNERS "npx npm pnpm pnpx yarn bunx"

bool launcher_hands_over(const struct image *parent, const struct image *image)
{
	const struct strlist *outer = &parent->exec.argv, *inner = &image->exec.argv;
	size_t i = outer->count - 1, j = inner->count - 1;

	/* A package runner starts its program by way of a shell. */
	if (exec_shell_line(&image->exec))
		return parent->head &&
		       text_list_has(PACKAGE_RUNNERS, path_name(exec_operand(&parent->exec)));
	if (exec_shell_line(&parent->exec))
		return parent->head;
	for (; i && j && text_is(outer->items[i], inner->items[j]); i--)
		j--;
	/* A script passes on all of its arguments. */
	if (programs_is_shell(parent->runner))
		return j < inner->count - 1 && i <= programs_is_shell(path_name(parent->exec.path));
	/* A wrapper's arguments end with the command, or with a script for its interpreter. */
	return !j &&
	       ((i && text_is(path_name(outer->items[i]), path_name(inner->items[0]))) ||
		(inner->count > 1 && i && programs_is_interpreter(path_name(inner->items[0]))));
}
