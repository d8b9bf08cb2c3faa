// Preloaded into the program, this flips a sign of conj_times in the kernel text that OpenCL is given.
#include <dlfcn.h>

#include <cstddef>
#include <cstdint>
#include <string>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void* clCreateProgramWithSource(void* context, std::uint32_t count, const char** parts,
                                           const std::size_t* lengths, std::int32_t* status) {
    std::string text;
    for (std::uint32_t i = 0; i < count; ++i)
        text += lengths != nullptr && lengths[i] > 0 ? std::string(parts[i], lengths[i]) : std::string(parts[i]);
    const std::string right = "a.x * b.y - a.y * b.x";
    if (const std::size_t at = text.find(right); at != std::string::npos)
        text.replace(at, right.size(), "a.x * b.y + a.y * b.x");
    const char* whole = text.c_str();
    const auto driver =
        reinterpret_cast<decltype(&clCreateProgramWithSource)>(dlsym(RTLD_NEXT, "clCreateProgramWithSource"));
    return driver(context, 1, &whole, nullptr, status);
}
