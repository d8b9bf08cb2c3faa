#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/array.hpp"
#include "io/pixels.hpp"

struct tiff;

namespace ptycho {

/// libtiff's handle, and the first complaint that it has had on this thread since the last call.
using TiffHandle = std::unique_ptr<tiff, void (*)(tiff*)>;
TiffHandle open_tiff(const std::filesystem::path& path, const char* mode);
std::string take_tiff_error();

/// A TIFF file of grey pages, open for reading. Failures are InputErrors.
class TiffFile {
public:
    explicit TiffFile(std::filesystem::path path);

    /// Of the first page. All must have it.
    [[nodiscard]] Shape shape() const { return shape_; }
    /// The pages' places in the file.
    std::vector<std::uint64_t> pages();
    /// Invalid pixels become NaN.
    void read(std::uint64_t page, Region region, const PixelRules& rules, std::span<float> pixels);

private:
    [[noreturn]] void fail(const std::string& cause) const;
    [[nodiscard]] Shape page_shape() const;
    [[nodiscard]] PixelType page_type() const;

    std::filesystem::path path_;
    TiffHandle file_;
    Shape shape_;
};

}  // namespace ptycho
