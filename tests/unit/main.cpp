#include <iostream>

#include "backend_under_test.hpp"
#include "catch_runner.hpp"
#include "devices/backends.hpp"

int main(int argc, char** argv) {
    if (ptycho::backends::device_count(backend_under_test()) == 0) {
        std::cout << "SKIPPED: there is no " << backend_under_test() << " device, or that back end was not built\n";
        return skipped;
    }
    return run_catch(argc, argv);
}
