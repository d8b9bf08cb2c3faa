#include "gpu/device.hpp"

#include "core/error.hpp"

namespace ptycho::gpu {

void fail(const std::string& call, const std::string& cause, bool out_of_memory) {
    if (out_of_memory)
        throw OutOfMemory("the device ran out of memory in ", call, " (", cause,
                          "); free it of other jobs, or lower device.memory_limit to get smaller subsets");
    throw RunError(call, " failed: ", cause);
}

}  // namespace ptycho::gpu
