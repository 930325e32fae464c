"""The real `codex execpolicy check`, without the start-up time of its Node launcher."""

from support import isolation


def command():
    """The start of its argv, or None where Codex is not installed."""
    found = list((isolation.TOOLS / "agents/node_modules/@openai").glob("*/vendor/*/*/codex"))
    return [found[0], "execpolicy", "check"] if found else None
