#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "core/error.hpp"

/// Plain values, texts, images and vectors of those as one run of bytes, for another rank or a checkpoint.
namespace ptycho {

class Packer {
public:
    std::vector<std::byte> bytes;

    template <class... Parts>
    void operator()(const Parts&... parts) {
        (put(parts), ...);
    }

private:
    void append(std::span<const std::byte> more) {
        bytes.resize(bytes.size() + more.size());
        std::ranges::copy(more, std::span(bytes).last(more.size()).begin());
    }

    template <class T>
    void put(const T& value) {
        static_assert(std::is_trivially_copyable_v<T>);
        append(std::as_bytes(std::span(&value, 1)));
    }
    void put(const std::string& text) { put(std::vector(text.begin(), text.end())); }
    template <class T>
    void put(const Image<T>& image) {
        (*this)(image.shape, image.values);
    }
    template <class T>
    void put(const std::vector<T>& values) {
        put(values.size());
        if constexpr (std::is_trivially_copyable_v<T>)
            append(std::as_bytes(std::span(values)));
        else
            for (const T& value : values) put(value);
    }
};

class Unpacker {
public:
    explicit Unpacker(std::span<const std::byte> bytes) : rest_(bytes) {}

    template <class... Parts>
    void operator()(Parts&... parts) {
        (get(parts), ...);
    }
    template <class T>
    T next() {
        T value{};
        get(value);
        return value;
    }

private:
    void take(std::span<std::byte> into) {
        if (into.size() > rest_.size()) throw RunError("a message between ranks, or a checkpoint, is cut short");
        std::ranges::copy(rest_.first(into.size()), into.begin());
        rest_ = rest_.subspan(into.size());
    }

    template <class T>
    void get(T& value) {
        take(std::as_writable_bytes(std::span(&value, 1)));
    }
    void get(std::string& text) {
        const auto letters = next<std::vector<char>>();
        text.assign(letters.begin(), letters.end());
    }
    template <class T>
    void get(Image<T>& image) {
        (*this)(image.shape, image.values);
    }
    template <class T>
    void get(std::vector<T>& values) {
        std::size_t count = 0;
        get(count);
        values.resize(count);
        if constexpr (std::is_trivially_copyable_v<T>)
            take(std::as_writable_bytes(std::span(values)));
        else
            for (T& value : values) get(value);
    }

    std::span<const std::byte> rest_;
};

}  // namespace ptycho
