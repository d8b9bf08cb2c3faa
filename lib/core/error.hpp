#pragma once

#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "core/text.hpp"

namespace ptycho {

enum class ExitStatus { done = 0, failed = 1, bad_input = 2, no_device = 3, stopped = 75 };

/// One or more mistakes, a line each, that end the program with a given status.
class Error : public std::runtime_error {
public:
    Error(ExitStatus status, std::vector<std::string> mistakes)
        : std::runtime_error(join(mistakes, "\n")), status_(status), mistakes_(std::move(mistakes)) {}

    [[nodiscard]] ExitStatus status() const { return status_; }
    [[nodiscard]] const std::vector<std::string>& mistakes() const { return mistakes_; }

private:
    ExitStatus status_;
    std::vector<std::string> mistakes_;
};

template <ExitStatus Status>
class ErrorWith : public Error {
public:
    template <class... Parts>
    explicit ErrorWith(const std::string& start, const Parts&... rest) : Error(Status, {cat(start, rest...)}) {}
};

/// The configuration or an input file is wrong. The message names the file, the key or dataset, and the remedy.
using InputError = ErrorWith<ExitStatus::bad_input>;
/// The device is missing, or the job cannot fit its memory.
using DeviceError = ErrorWith<ExitStatus::no_device>;
/// A device refused an allocation, which a plan with smaller subsets may avoid.
class OutOfMemory : public DeviceError {
public:
    using DeviceError::DeviceError;
};
using RunError = ErrorWith<ExitStatus::failed>;
/// No mistake: the job was asked to stop, and the same command resumes.
using Stopped = ErrorWith<ExitStatus::stopped>;

/// Within a catch block: the exception in flight, whatever its type, as an Error.
Error current_error();

}  // namespace ptycho
