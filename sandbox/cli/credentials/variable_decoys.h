/* Chooses, before a launch, the variables that hold a decoy inside. */
#pragma once

struct run_setup;

/* Fills the plan's decoy_variables. With no proxy nothing could be swapped, so it adds none. */
MUST_CHECK int variable_decoys_choose(const struct run_setup *setup, struct error *err);
