#pragma once

#include <cstdint>
#include <string>
#include <utility>

namespace ptycho::h5 {

/// HDF5's hid_t. All HDF5 calls must come from one thread at a time.
using Id = std::int64_t;

/// Owns an HDF5 id of any kind, or none if the id is negative.
class Handle {
public:
    explicit Handle(Id id = -1) : id_(id) {}
    Handle(Handle&& other) noexcept : id_(other.release()) {}
    Handle& operator=(Handle&& other) noexcept {
        std::swap(id_, other.id_);
        return *this;
    }
    ~Handle();

    [[nodiscard]] Id get() const { return id_; }
    [[nodiscard]] bool valid() const { return id_ >= 0; }
    Id release() { return std::exchange(id_, -1); }

private:
    Id id_;
};

/// Stops HDF5 from printing its errors. A thread-safe build needs this on each thread.
void silence_errors();

/// Properties for opening or creating a file. It also silences errors.
Handle file_access();

/// The innermost cause of the HDF5 call that has just failed.
std::string last_error();

}  // namespace ptycho::h5
