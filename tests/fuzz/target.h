/* The entry point of every fuzz target. A target aborts when a property does not hold. */
#pragma once

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
