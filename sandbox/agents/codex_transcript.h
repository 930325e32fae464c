/* Codex's transcript, in its present form and its older ones: the two functions of an adapter. */
#pragma once

#include "sandbox/inspector/hook/conversation.h"

enum row_kind codex_transcript_sort_row(const char *line);
void codex_transcript_read_row(struct conversation *conversation, const json_t *row);
