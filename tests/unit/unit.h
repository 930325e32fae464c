/* cmocka, with the headers that it needs before it. */
#pragma once

// clang-format off
#include <setjmp.h>
#include <cmocka.h>
// clang-format on
