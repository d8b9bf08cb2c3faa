#pragma once

/// The exit status that CTest shows as a skip.
inline constexpr int skipped = 77;

int run_catch(int argc, char** argv);
