#include "table/columns.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "table/units.hpp"

namespace ptycho::table {
namespace {

/// In lower case, with one blank before, between and after the words.
std::string words_of(const std::string& name) {
    std::string words = " ";
    for (const char c : lower_case(name) + ' ') {
        const bool punctuation = std::string_view(" _-.:/()[]").find(c) != std::string_view::npos;
        if (!punctuation || !words.ends_with(' ')) words += punctuation ? ' ' : c;
    }
    return words;
}

template <class Strict, class Loose>
std::vector<std::size_t> matching(std::span<const std::string> names, Strict strict, Loose loose) {
    std::vector<std::size_t> found;
    for (std::size_t i = 0; i < names.size(); ++i)
        if (strict(names[i])) found.push_back(i);
    if (!found.empty()) return found;
    for (std::size_t i = 0; i < names.size(); ++i)
        if (loose(names[i])) found.push_back(i);
    return found;
}

std::string squeezed(const std::string& name) {
    std::string letters = words_of(name);
    std::erase(letters, ' ');
    return letters;
}

}  // namespace

std::vector<std::size_t> names_matching(std::span<const std::string> names, const std::string& typed) {
    const std::string wanted = squeezed(typed);
    return matching(
        names, [&](const std::string& name) { return name == typed; },
        [&](const std::string& name) {
            return squeezed(name) == wanted || squeezed(split_label(name).name) == wanted;
        });
}

std::vector<std::size_t> names_of_axis(std::span<const std::string> names, char axis) {
    const std::string letter(1, axis);
    return matching(
        names, [&](const std::string& name) { return split_label(name).name == letter; },
        [&](const std::string& name) {
            const std::string words = words_of(split_label(name).name);
            const auto has = [&](const std::string& word) {
                return words.find(cat(' ', word, ' ')) != std::string::npos;
            };
            return std::ranges::any_of(
                std::initializer_list<const char*>{"", "pos", "position", "sam", "sample", "motor", "enc"},
                [&](const char* stem) { return has(stem + letter) || has(letter + stem); });
        });
}

std::vector<std::size_t> names_of_frame_numbers(std::span<const std::string> names) {
    const auto like = [](std::string stem) {
        return [stem = std::move(stem)](const std::string& name) {
            const std::string letters = squeezed(name);
            return std::ranges::any_of(std::initializer_list<const char*>{"", "no", "nr", "id", "number", "index"},
                                       [&](const char* ending) { return letters == stem + ending; });
        };
    };
    return matching(names, like("frame"), like("trigger"));
}

}  // namespace ptycho::table
