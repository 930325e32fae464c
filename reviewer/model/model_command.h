/* Asks a command provider, which the monitor runs. Loop thread only. */
#pragma once

#include "policy/config/model_choice.h"
#include "reviewer/loop.h"
#include "reviewer/model/answer.h"

struct model_command;

/* NULL if it cannot start. done is called once, from the loop; the command is then gone. */
MUST_CHECK struct model_command *model_command_start(
	struct loop *loop, const struct model_choice *choice, const struct question *question,
	void (*done)(void *arg, const struct answer *answer), void *arg, struct error *err);
/* Kills it, with its process group, and does not call done. Accepts NULL. */
void model_command_cancel(struct model_command *command);
