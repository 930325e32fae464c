/* The names that agents give their tools. No I/O; safe from any thread. */
#pragma once

/* An MCP server's tool is judged as mcp__SERVER__TOOL, whatever its agent calls it. */
#define TOOLS_MCP_PREFIX "mcp__"
#define TOOLS_MCP_SEPARATOR "__"

enum tools_kind {
	TOOLS_UNKNOWN,
	TOOLS_MCP,
	TOOLS_FETCH,
	TOOLS_SEARCH,
	TOOLS_LOCAL, /* runs a command, reads or edits a file, or asks for permissions */
};

/* name may be NULL. */
enum tools_kind tools_kind_of(const char *name);
/* Every agent's name for a tool of this kind, in lower case and split by spaces; or "". */
const char *tools_spellings(enum tools_kind kind);
