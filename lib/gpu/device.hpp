// The seam between the solver's GPU code and a vendor's runtime. nvcc reads this header as C++17.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "contract.h"
#include "core/ledger.hpp"

namespace ptycho::gpu {

#define PTYCHO_ENUMERATOR(name) name,
enum class Kernel { PTYCHO_KERNELS(PTYCHO_ENUMERATOR) };
#undef PTYCHO_ENUMERATOR

/// Device memory, on the books of the device's ledger.
class Buffer {
public:
    using Release = void (*)(void*);

    Buffer() = default;
    Buffer(void* handle, Release release, Ledger::Entry entry) : handle_(handle, release), entry_(std::move(entry)) {}

    /// The device pointer, or the cl_mem.
    [[nodiscard]] void* handle() const { return handle_.get(); }
    [[nodiscard]] std::size_t bytes() const { return entry_.bytes(); }

private:
    std::unique_ptr<void, Release> handle_{nullptr, nullptr};
    Ledger::Entry entry_;
};

/// A kernel argument as both runtimes take it: the address and size of a value that outlives the launch call.
struct Argument {
    const void* value;
    std::size_t bytes;
};

/// Counted in groups of GROUP_SIZE threads.
struct Grid {
    int x = 1;
    int y = 1;
};

struct FftSize {
    int rows;
    int columns;
    int planes;
};

enum class Direction { forward, inverse };

/// In-place transforms, with no scaling, of the first planes of a buffer of [plane][row][column] complex floats.
class FftPlan {
public:
    virtual ~FftPlan() = default;
    virtual void run(const Buffer& data, Direction direction) = 0;
};

/// Buffers, kernel launches and FFTs, all in one in-order queue. It knows no ptychography.
class Device {
public:
    virtual ~Device() = default;

    [[nodiscard]] virtual std::string name() const = 0;
    /// Tells the devices of a node apart, whatever number each process knows them by.
    [[nodiscard]] virtual std::string identity() const = 0;
    [[nodiscard]] virtual std::size_t free_bytes() const = 0;

    [[nodiscard]] virtual Buffer allocate(std::size_t bytes) = 0;
    /// The host memory may be reused on return.
    virtual void upload(const Buffer& to, std::size_t offset, const void* from, std::size_t bytes) = 0;
    /// Waits for all earlier work.
    virtual void download(const Buffer& from, void* to, std::size_t bytes) = 0;
    [[nodiscard]] virtual std::unique_ptr<FftPlan> plan_fft(FftSize size) = 0;

    template <class... Values>
    void launch(Kernel kernel, Grid grid, const Values&... values) {
        launch_values(kernel, grid, plain(values)...);
    }

    [[nodiscard]] Ledger& ledger() { return ledger_; }

private:
    virtual void enqueue(Kernel kernel, Grid grid, std::initializer_list<Argument> arguments) = 0;

    static void* plain(const Buffer& buffer) { return buffer.handle(); }
    template <class T>
    static T plain(const T& value) {
        static_assert(std::is_same_v<T, int> || std::is_same_v<T, float> || std::is_same_v<T, Batch>);
        return value;
    }
    template <class... Values>
    void launch_values(Kernel kernel, Grid grid, Values... values) {
        enqueue(kernel, grid, {Argument{&values, sizeof(Values)}...});
    }

    Ledger ledger_;
};

/// Throws a DeviceError if the cause is a lack of memory, and otherwise a RunError.
[[noreturn]] void fail(const std::string& call, const std::string& cause, bool out_of_memory);

}  // namespace ptycho::gpu
