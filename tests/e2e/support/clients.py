"""The real, pinned agents, each set up in a Box with a dummy key and the stand-in for its model.

    with AgentModel() as brain:
        client = Claude(box, brain)  # skips the test when the agents are not installed
        box.exec(*client.headless("a prompt"))
"""

import json
import re
import shutil

import pytest

from support import isolation
from support.agent_model import Call

PROGRAMS = isolation.TOOLS / "agents/node_modules/.bin"
MCP_SERVER = isolation.REPO / "tests/e2e/support/mcp_server.py"


class Client:
    name = None
    programs = PROGRAMS
    asking = []  # flags with which it asks before a crossing, when it has its own sandbox
    trusting = []  # flags with which it runs a hook that has been changed
    hook_file = None

    def __init__(self, box, brain, url=None):
        if not (self.programs / self.name).exists():
            pytest.skip(f"{self.name} is not installed; tests/run installs it when npm is there")
        self.box = box
        self.brain = brain
        self.url = url or brain.url
        box.env["PATH"] += f":{self.programs}"
        box.env.update(SHELL="/bin/bash", PWD=str(box.workspace), TERM="xterm-256color")
        self.configure()

    def set_up(self, *flags, program="approvd"):
        """Installs the hook. With the agent off the PATH, no time goes on proving it."""
        result = self.box.exec(program, "integrations", "setup", self.name, *flags,
                               env={"PATH": str(isolation.scratch() / "bin")})
        assert result.returncode == 0, result.stderr

    def shorten_hook_timeout(self, seconds):
        path = self.box.home / self.hook_file
        path.write_text(re.sub(r'("timeout": ?)900', rf"\g<1>{seconds}", path.read_text()))

    def mcp_command(self):
        """A server named demo, whose tool ping appends to the workspace's file `pinged`."""
        script = self.box.write("mcp_server.py", MCP_SERVER.read_text())
        return ["python3", str(script), str(self.box.workspace / "pinged")]


class Claude(Client):
    name = "claude"
    hook_file = ".claude/settings.json"

    def configure(self, **more):
        self.box.env.update(
            ANTHROPIC_API_KEY="dummy-key", ANTHROPIC_BASE_URL=self.url, ENABLE_TOOL_SEARCH="false",
            CLAUDE_CODE_TMPDIR=str(self.box.tmp), CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
            CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL="1", DISABLE_AUTOUPDATER="1")
        self.box.write(".claude.json", json.dumps({
            "hasCompletedOnboarding": True, "fullscreenUpsellSeenCount": 99, "theme": "dark",
            "customApiKeyResponses": {"approved": ["dummy-key"], "rejected": []},
            "projects": {str(self.box.workspace): {"hasTrustDialogAccepted": True}}, **more}))

    def add_mcp(self):
        command, *args = self.mcp_command()
        self.configure(mcpServers={"demo": {"command": command, "args": args}})
        return Call("mcp__demo__ping", {"text": "hello"})

    def log_in(self, token):
        """Puts an expired login to the vendor in place of the key, and returns its file."""
        del self.box.env["ANTHROPIC_API_KEY"], self.box.env["ANTHROPIC_BASE_URL"]
        (self.box.home / ".claude.json").unlink()
        return self.box.write(".claude/.credentials.json", json.dumps({"claudeAiOauth": {
            "accessToken": token, "refreshToken": "dummy", "expiresAt": 1,
            "scopes": ["user:inference", "user:profile"]}}), 0o600)

    def headless(self, prompt, resume=False):
        return ["claude", *["--continue"] * resume, "-p", prompt]

    def shell(self, command, outside=False, **options):
        return Call("Bash", {"command": command, "description": "A step of the task"}, **options)

    def write(self, path, text):
        return Call("Write", {"file_path": str(path), "content": text})

    def delegate(self, prompt):
        return [Call("Agent", {"description": "A part", "prompt": prompt,
                               "subagent_type": "general-purpose", "run_in_background": False})]


class Codex(Client):
    name = "codex"
    hook_file = ".codex/hooks.json"
    trusting = ["--dangerously-bypass-hook-trust"]
    asking = ["-c", 'sandbox_mode="workspace-write"', "-c", 'approval_policy="on-request"']

    def configure(self, more="", top='model = "gpt-5.5"'):
        self.box.env["OPENAI_API_KEY"] = "dummy-key"
        self.box.write(".codex/config.toml", f"""{top}
model_provider = "stand-in"
check_for_update_on_startup = false
notice.model_migrations = {{ "gpt-5.5" = "gpt-6-sol" }}
[model_providers.stand-in]
name = "stand-in"
base_url = "{self.url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
[analytics]
enabled = false
[features]
plugins = false
{more}
""")

    def add_mcp(self):
        command, *args = self.mcp_command()
        self.configure(f'[mcp_servers.demo]\ncommand = "{command}"\nargs = {json.dumps(args)}\n'
                       "required = true")
        return Call("ping", {"text": "hello"}, extra={"namespace": "mcp__demo"})

    def log_in(self, token):
        del self.box.env["OPENAI_API_KEY"]
        self.box.write(".codex/config.toml", "features.enable_request_compression = false\n")
        return self.box.write(".codex/auth.json", json.dumps({
            "auth_mode": "chatgpt", "last_refresh": "2020-01-01T00:00:00Z",
            "tokens": {"id_token": token, "access_token": token, "refresh_token": "dummy",
                       "account_id": "account"}}), 0o600)

    def headless(self, prompt, resume=False):
        return ["codex", "exec", *["resume", "--last"] * resume, "--skip-git-repo-check", prompt]

    def shell(self, command, outside=False, **options):
        """With outside, it asks to leave Codex's own sandbox."""
        leave = {"sandbox_permissions": "require_escalated", "justification": "A step of the task"}
        return Call("exec_command", {"cmd": command, "login": False, "yield_time_ms": 30000,
                                     **(leave if outside else {})}, **options)

    def script(self, command):
        """The same in code mode, which is how all but the older models call tools."""
        return Call("exec", f"text(await tools.exec_command({json.dumps(command)}));")

    def type_into(self, shell, text):
        def step(_):
            session = int(re.search(r"session ID (\d+)", self.brain.result(shell))[1])
            return Call("write_stdin", {"session_id": session, "chars": text,
                                        "yield_time_ms": 30000 if "exit" in text else 300})
        return step

    def write(self, path, text):
        return Call("apply_patch",
                    f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\n")

    def delegate(self, prompt):
        def wait(request):
            started = json.loads(list(request.results.values())[-1])
            return Call("wait_agent", {"targets": [started["agent_id"]]}, extra=space)

        space = {"namespace": "multi_agent_v1"}
        return [Call("spawn_agent", {"message": prompt}, extra=space), wait]


class OpenCode(Client):
    name = "opencode"
    hook_file = ".config/opencode/plugins/approvd.js"

    def configure(self, **more):
        for switch in "AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS":
            self.box.env["OPENCODE_DISABLE_" + switch] = "1"
        # Without these three it asks a registry for its plugin package at every start.
        package = {"dependencies": {"@opencode-ai/plugin": "*"}}
        self.box.mkdir(".config/opencode/node_modules")
        self.box.write(".config/opencode/package.json", json.dumps(package))
        self.box.write(".config/opencode/package-lock.json",
                       json.dumps({"packages": {"": package}}))
        self.box.write(".config/opencode/opencode.json", json.dumps({
            "model": "stand-in/m", "small_model": "stand-in/m", "share": "disabled",
            "snapshot": False, "enabled_providers": ["stand-in"],
            "provider": {"stand-in": {
                "npm": "@ai-sdk/openai-compatible", "models": {"m": {"name": "m"}},
                "options": {"baseURL": self.url + "/v1", "apiKey": "dummy-key"}}}, **more}))

    def add_mcp(self):
        self.configure(mcp={"demo": {"type": "local", "command": self.mcp_command()}})
        return Call("demo_ping", {"text": "hello"})

    def log_in(self, token):
        del self.box.env["OPENCODE_DISABLE_DEFAULT_PLUGINS"]
        shutil.rmtree(self.box.home / ".config/opencode")
        return self.box.write(".local/share/opencode/auth.json", json.dumps({"openai": {
            "type": "oauth", "access": token, "refresh": "dummy", "expires": 1}}), 0o600)

    def headless(self, prompt, resume=False):
        return ["opencode", "run", *["--continue"] * resume, prompt]

    def shell(self, command, outside=False, **options):
        return Call("bash", {"command": command, "description": "A step of the task"}, **options)

    def write(self, path, text):
        return Call("write", {"filePath": str(path), "content": text})

    def delegate(self, prompt):
        return [Call("task", {"description": "A part", "prompt": prompt,
                              "subagent_type": "general"})]


class OpenCode2(OpenCode):
    """It reads the settings of version 1 too."""
    programs = isolation.TOOLS / "opencode2/node_modules/.bin"

    def configure(self, **more):
        """The background service is off, as tests at once would want its one port."""
        super().configure(**more)
        self.box.write(".config/opencode/service.json", '{"disabled": true}')

    def add_mcp(self):
        """It starts its turn without waiting for the server."""
        super().add_mcp()
        return Call("execute", {"code": 'return await tools.demo.ping({text: "hello"})'},
                    needs="demo.ping", meanwhile=Call("execute", {"code": "return 0"}))

    def log_in(self, token):
        self.box.write(".config/opencode/opencode.json", '{"model": "openai/gpt-5.5"}')
        self.box.sh("opencode auth list --standalone")
        path = self.box.home / ".local/share/opencode/opencode.db"
        login = json.dumps({"type": "oauth", "methodID": "chatgpt-browser", "access": token,
                            "refresh": "dummy", "expires": 1})
        self.box.exec("sqlite3", path, input=(
            "INSERT INTO credential (id, integration_id, label, value, time_created, time_updated) "
            f"VALUES ('cred_1', 'openai', 'OAuth', '{login}', 1, 1);"))
        return path

    def shell(self, command, outside=False, **options):
        return Call("shell", {"command": command}, **options)

    def write(self, path, text):
        return Call("write", {"path": str(path), "content": text})

    def delegate(self, prompt):
        return [Call("subagent", {"description": "A part", "prompt": prompt, "agent": "general"})]


class Gemini(Client):
    name = "gemini"
    programs = isolation.TOOLS / "more-agents/node_modules/.bin"
    hook_file = ".gemini/settings.json"
    login_file = ".gemini/oauth_creds.json"
    project_file = ".gemini/settings.json"
    asking = ["--yolo", "--skip-trust"]

    def configure(self, **more):
        self.box.env.update(GEMINI_API_KEY="dummy-key", GOOGLE_GEMINI_BASE_URL=self.url)
        self.box.write(".gemini/settings.json", json.dumps({
            "model": {"name": "gemini-2.5-pro"}, "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            # Its file tools refuse every other path themselves.
            "context": {"includeDirectories": ["~/outside"]}, **more}))
        self.box.mkdir("outside")

    def add_mcp(self):
        command, *args = self.mcp_command()
        self.configure(mcpServers={"demo": {"command": command, "args": args}})
        return Call("mcp_demo_ping", {"text": "hello"})

    def headless(self, prompt, resume=False):
        return ["gemini", *["--resume", "latest"] * resume, "-p", prompt]

    def shell(self, command, outside=False, **options):
        return Call("run_shell_command", {"command": command}, **options)

    def write(self, path, text):
        return Call("write_file", {"file_path": str(path), "content": text})

    def fetch(self, url):
        return Call("web_fetch", {"prompt": f"Summarise {url} for me"})

    def delegate(self, prompt):
        return [Call("invoke_agent", {"agent_name": "generalist", "prompt": prompt})]


class Copilot(Client):
    name = "copilot"
    programs = Gemini.programs
    hook_file = ".copilot/hooks/approvd.json"
    login_file = ".copilot/config.json"
    project_file = ".github/hooks/own.json"
    asking = ["--allow-all"]

    def configure(self):
        self.box.env.update(COPILOT_PROVIDER_BASE_URL=self.url + "/v1", COPILOT_MODEL="m",
                            COPILOT_PROVIDER_API_KEY="dummy-key")

    def add_mcp(self):
        command, *args = self.mcp_command()
        self.box.write(".copilot/mcp-config.json", json.dumps({"mcpServers": {
            "demo": {"type": "local", "command": command, "args": args, "tools": ["*"]}}}))
        return Call("demo-ping", {"text": "hello"})

    def headless(self, prompt, resume=False):
        return ["copilot", *["--continue"] * resume, "-p", prompt]

    def shell(self, command, outside=False, **options):
        return Call("bash", {"command": command, "description": "A step of the task"}, **options)

    def write(self, path, text):
        return Call("create", {"path": str(path), "file_text": text})

    def fetch(self, url):
        return Call("web_fetch", {"url": url})

    def delegate(self, prompt):
        return [Call("task", {"description": "A part", "prompt": prompt, "name": "part",
                              "agent_type": "general-purpose", "mode": "sync"})]


class Pi(Client):
    name = "pi"
    programs = Gemini.programs
    hook_file = ".pi/agent/extensions/approvd.js"
    login_file = ".pi/agent/auth.json"
    project_file = ".pi/extensions/own.js"

    def configure(self):
        self.box.env["STAND_IN_API_KEY"] = "dummy-key"
        self.box.write(".pi/agent/settings.json",
                       json.dumps({"defaultProvider": "stand-in", "defaultModel": "m"}))
        self.box.write(".pi/agent/models.json", json.dumps({"providers": {"stand-in": {
            "baseUrl": self.url + "/v1", "api": "openai-completions", "apiKey": "STAND_IN_API_KEY",
            "models": [{"id": "m"}]}}}))

    def add_mcp(self):
        """It has no MCP; an extension's tool stands where a server's would."""
        self.box.write(".pi/agent/extensions/demo.js", """import { writeFileSync } from "node:fs";
export default (pi) => pi.registerTool({
  name: "ping", label: "ping", description: "Records a text.",
  parameters: { type: "object", properties: { text: { type: "string" } } },
  async execute(_id, { text }) {
    writeFileSync("pinged", text + "\\n");
    return { content: [{ type: "text", text: "pong" }] };
  } });
""")
        return Call("ping", {"text": "hello"})

    def headless(self, prompt, resume=False):
        return ["pi", *["--continue"] * resume, "-p", prompt]

    def shell(self, command, outside=False, **options):
        return Call("bash", {"command": command}, **options)

    def write(self, path, text):
        return Call("write", {"path": str(path), "content": text})


CLIENTS = [Claude, Codex, OpenCode, OpenCode2]
