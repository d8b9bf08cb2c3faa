#pragma once

#include <dlfcn.h>

#include <initializer_list>

namespace ptycho::gpu {

/// A shared library that the program can do without. Once loaded it stays, as its functions are kept.
class OptionalLibrary {
public:
    /// Loads the first of these files that the system has.
    OptionalLibrary(std::initializer_list<const char*> files) {
        for (const char* file : files)
            if (handle_ == nullptr) handle_ = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    }

    /// Null if the library or the function is missing.
    template <class Function>
    [[nodiscard]] Function* find(const char* name) const {
        return handle_ == nullptr ? nullptr : reinterpret_cast<Function*>(dlsym(handle_, name));
    }

private:
    void* handle_ = nullptr;
};

}  // namespace ptycho::gpu
