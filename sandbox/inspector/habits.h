/*
 * What well-known programs do besides what they are told, by which a write is put to the reviewer
 * under a name that means something, or not at all. A process can claim to be any of them.
 */
#pragma once

#include "policy/base/message.h"

/* Serves INSPECT_HABITS. */
MUST_CHECK int habits_answer(struct message *request, int socket, struct error *err);
