#include "io/handle.hpp"

#include <hdf5.h>

#include <cstdlib>
#include <type_traits>

namespace ptycho::h5 {

static_assert(std::is_same_v<Id, hid_t>, "HDF5 1.10 or later is needed");

namespace {

// Locks fail on many cluster file systems. Input is only read, and output is written under a name of its own. Only the
// environment reaches the files that HDF5 opens by itself, and it is safe to change only before there are threads.
[[maybe_unused]] const int no_locks = setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1);

}  // namespace

Handle::~Handle() {
    if (valid()) H5Idec_ref(id_);
}

void silence_errors() {
    // HDF5's own clean-up at exit crashes on a file whose closing has failed, as on a full disk.
    [[maybe_unused]] static const herr_t no_clean_up = H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Handle file_access() {
    silence_errors();
    return Handle(H5Pcreate(H5P_FILE_ACCESS));
}

std::string last_error() {
    std::string cause;
    const auto keep_first = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
        if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
        return 0;
    };
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
    // The file drivers bury the system's reason in a long dump of their state.
    const std::string label = "error message = '";
    if (const auto at = cause.find(label); at != std::string::npos)
        return cause.substr(at + label.size(), cause.find('\'', at + label.size()) - at - label.size());
    return cause.empty() ? "HDF5 gives no reason" : cause;
}

}  // namespace ptycho::h5
