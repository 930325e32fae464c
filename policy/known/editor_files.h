/* The files at the top of a project that have an editor or a shell run code. */
#pragma once

/* Ends with NULL. */
extern const char *const editor_files[];
