#include "sandbox/supervisor/broker/habit.h"

#include "sandbox/supervisor/ask/ask.h"
#include "sandbox/supervisor/command.h"
#include "sandbox/supervisor/inspector_client.h"
#include "sandbox/supervisor/process.h"

struct habit habit_find(const struct grant_match *match, const struct trapped_call *call,
			const struct file_change *change)
{
	const struct image *image = match->command->image;
	const char *path = change->pinned->path;
	const int64_t len = (int64_t)strlen(path);
	char *file = process_link(call->thread, "exe"), *cwd = process_link(call->thread, "cwd");
	struct message message = { INSPECT_HABITS, .fds = { match->root }, .fd_count = 1 };
	struct habit habit = { 0 };

	message_add_text(&message, file ? path_name(file) : "");
	message_add_text(&message, exec_operand(&image->exec));
	message_add_texts(&message, image->exec.argv.items);
	message_add_text(&message, cwd);
	message_add_texts(&message, (image->head ? image->head : image)->exec.argv.items);
	message_add_text(&message, path);
	message_add_int(&message, change->op);
	message_add_int(&message, call->kind);
	message_add_int(&message, pinned_path_is(change->pinned, S_IFDIR));
	if (helper_exchange(ask_inspector(match->ask)->helper, &message, &habit.failure) < 0)
		message_release(&message);
	const char *name = message_take_text(&message);
	if (name && !strchr(name, '/') && !text_list_has(". ..", name))
		habit.saved = mem_printf("%.*s%s", (int)(path_name(path) - path), path, name);
	habit.certain = message_take_flag(&message);
	habit.only_tries = message_take_flag(&message);
	habit.is_git = message_take_flag(&message);
	habit.goes_on = message_take_flag(&message);
	habit.named = (size_t)message_take_int(&message, 0, len);
	habit.whole = (size_t)message_take_int(&message, 0, len);
	habit.prefix = (size_t)message_take_int(&message, 0, len);
	habit.prefix_op =
		(enum file_op)message_take_int(&message, 0, COUNT_OF(action_op_names) - 1);
	message_release(&message);
	free(file);
	free(cwd);
	return habit;
}
