// approvd's plugin for OpenCode. It reports prompts and tool calls to `approvd hook opencode`, and
// refuses a call if the hook denies it or fails. `approvd integrations remove opencode` deletes it.
import { INJECTED } from "../hook_client.js";
import { startVersion1 } from "./version1.js";
import { startVersion2 } from "./version2.js";

// Version 2 loads only the first plugin of an id, and an installed one comes before the run's.
export default { id: INJECTED ? "approvd-run" : "approvd", server: startVersion1, setup: startVersion2 };
