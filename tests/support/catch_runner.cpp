#define CATCH_CONFIG_RUNNER
#include "catch_runner.hpp"

#include "catch.hpp"

int run_catch(int argc, char** argv) { return Catch::Session().run(argc, argv) == 0 ? 0 : 1; }
