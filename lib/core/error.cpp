#include "core/error.hpp"

#include <new>

namespace ptycho {

Error current_error() {
    try {
        throw;
    } catch (const Error& error) {
        return error;
    } catch (const std::bad_alloc&) {
        return DeviceError("out of memory; give the job more, or lower device.memory_limit to get smaller subsets");
    } catch (const std::exception& error) {
        return RunError(error.what());
    } catch (...) {
        return RunError("an unknown exception ended the run");
    }
}

}  // namespace ptycho
