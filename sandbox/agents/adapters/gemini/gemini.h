/* What the files of Gemini CLI's adapter share. */
#pragma once

#include "sandbox/agents/adapter.h"

/* The events that approvd listens to, as Gemini CLI names them. Ends with a zeroed row. */
extern const struct event_type gemini_events[];

void gemini_read_event(json_t *event);
void gemini_write_reply(json_t *reply);
enum row_kind gemini_classify_row(const char *line);
void gemini_read_row(struct conversation *conversation, const json_t *row);

/*
 * The settings of the user and the administrator as one object, which means the same in another
 * home folder. NULL if a file is broken.
 */
MUST_CHECK json_t *gemini_settings_load(const struct preset *preset, struct error *err);
/* Fails if settings, which came from path, could keep approvd's hook from running. */
MUST_CHECK int gemini_settings_check(const json_t *settings, const char *path, struct error *err);
/* Plans a home folder with these settings, which otherwise leads to the user's own files. */
MUST_CHECK int gemini_settings_add_home(struct agent_setup *setup, const json_t *settings,
					struct error *err);
/* Has the hook match the user's "ask_user" rules. Changes settings and setup->hook. */
MUST_CHECK int gemini_policies_take_over(struct agent_setup *setup, json_t *settings,
					 struct error *err);
