#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "core/error.hpp"

namespace ptycho {

/// The one kind of number that a plain value consists of. For any other type it is void.
template <class T>
struct NumberOf : std::conditional<std::is_arithmetic_v<T> || std::is_enum_v<T>, T, void> {};
// clang-format off
template <> struct NumberOf<Complex> : NumberOf<float> {};
template <> struct NumberOf<Point> : NumberOf<double> {};
template <> struct NumberOf<Shape> : NumberOf<int> {};
template <> struct NumberOf<Region> : NumberOf<int> {};
// clang-format on

template <class T>
concept Plain = !std::is_void_v<typename NumberOf<T>::type>;

/// Named arrays as one run of bytes, for a checkpoint or another rank. A struct takes part through a function
/// `transfer(Archive&, Struct&)` that names its members, and serves both directions. A reader passes over names that it
/// does not know, and leaves as it is what has no array, so members may be added. A released name keeps its meaning.
class Archive {
public:
    /// For writing.
    Archive() = default;
    /// For reading. It borrows the bytes.
    explicit Archive(std::span<const std::byte> bytes);

    [[nodiscard]] std::vector<std::byte> take_bytes() { return std::move(bytes_); }

    template <class T>
    Archive& operator()(std::string_view name, T& value) {
        const std::size_t outer = path_.size();
        if (!name.empty()) path_.append(outer > 0 ? "/" : "").append(name);
        if (!reading_ || has_path()) visit(value);
        path_.resize(outer);
        return *this;
    }

private:
    struct Array {
        std::array<char, 2> type;  ///< 'f' or 'i', and the bytes of a number
        std::span<const std::byte> bytes;
    };

    template <Plain T>
    static Array array_of(std::span<T> values) {
        using Number = typename NumberOf<T>::type;
        return {{std::is_floating_point_v<Number> ? 'f' : 'i', '0' + sizeof(Number)}, std::as_bytes(values)};
    }

    template <class T>
    void visit(T& value) {
        if constexpr (Plain<T>) {
            const Array mine = array_of(std::span(&value, 1));
            if (!reading_) return write(mine);
            std::ranges::copy(read(mine, sizeof(T), true), reinterpret_cast<std::byte*>(&value));
        } else if constexpr (requires { requires Plain<std::remove_pointer_t<decltype(value.data())>>; }) {
            const Array mine = array_of(std::span(value));
            if (!reading_) return write(mine);
            const auto found = read(mine, sizeof(value[0]), false);
            value.resize(found.size() / sizeof(value[0]));
            std::ranges::copy(found, reinterpret_cast<std::byte*>(value.data()));
        } else if constexpr (requires { value.resize(0); }) {
            std::size_t count = value.size();
            (*this)("count", count);
            value.resize(count);
            for (std::size_t i = 0; i < count; ++i) (*this)(std::to_string(i), value[i]);
        } else {
            transfer(*this, value);
        }
    }
    template <class T>
    void visit(Image<T>& image) {
        (*this)("shape", image.shape)("values", image.values);
    }
    template <class T>
    void visit(std::optional<T>& value) {
        if (reading_ && !arrays_.empty()) value.emplace();
        if (value) visit(*value);
    }

    [[nodiscard]] bool has_path() const;
    void write(Array array);
    /// The array at the path, which must be of the same type as `like`, and hold whole values or a `single` one.
    [[nodiscard]] std::span<const std::byte> read(Array like, std::size_t value_bytes, bool single) const;

    bool reading_ = false;
    std::string path_;
    std::vector<std::byte> bytes_;
    std::map<std::string, Array> arrays_;
};

template <class T>
std::vector<std::byte> packed(const T& value) {
    Archive archive;
    return archive("", const_cast<T&>(value)).take_bytes();  // writing changes nothing
}

template <class T>
T unpacked(std::span<const std::byte> bytes) {
    T value{};
    Archive{bytes}("", value);
    return value;
}

}  // namespace ptycho
