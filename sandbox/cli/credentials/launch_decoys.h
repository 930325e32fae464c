/* Chooses, before a launch, the variables and the agent's files that hold a decoy inside. */
#pragma once

struct run_setup;

/* Adds them to the plan, and sets setup.credentials. With no proxy to swap them, it adds none. */
MUST_CHECK int launch_decoys_choose(struct run_setup *setup, struct error *err);
