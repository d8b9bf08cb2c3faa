#include "core/text_file.hpp"

#include <vector>

#include "catch.hpp"
#include "core/random.hpp"

namespace ptycho {
namespace {

struct Character {
    std::string utf8;
    std::u16string utf16;
};

std::string utf16_bytes(const std::u16string& text, bool big_endian) {
    std::string bytes;
    for (const char16_t unit : text)
        for (const bool high : {big_endian, !big_endian}) bytes += static_cast<char>(high ? unit / 256 : unit % 256);
    return bytes;
}

/// A text as it is saved, with `end` after its lines, and as it should be read. It ends in a character beyond ASCII.
std::pair<Character, std::string> random_text(Random& random, std::size_t length, const Character& end,
                                              bool latin_only) {
    const std::vector<Character> common{{"1", u"1"}, {"0.5", u"0.5"}, {",", u","}, {" ", u" "}};
    const std::vector<Character> latin{{"µm", u"µm"}, {"Å ", u"Å "}, {"é", u"é"}, {"ü", u"ü"}, {"ÿ", u"ÿ"}};
    const std::vector<Character> others{{"光", u"光"}, {"𝜓", u"𝜓"}, {"−", u"−"}, {"\u0D0A", u"\u0D0A"}};
    Character saved{"x ", u"x "};
    std::string expected = saved.utf8;
    for (std::size_t i = 0; i <= length; ++i) {
        const auto& rare = latin_only || random.below(2) == 0 ? latin : others;
        const auto& kind = i == length || random.below(length + 1) == 0 ? rare : common;
        const bool ends_line = i < length && random.below(5) == 0;
        const Character& next = ends_line ? end : kind[random.below(kind.size())];
        saved.utf8 += next.utf8;
        saved.utf16 += next.utf16;
        expected += ends_line ? "\n" : next.utf8;
    }
    return {saved, expected};
}

TEST_CASE("mostly numeric text of any length is read alike in every encoding and with any line ends") {
    const std::vector<Character> ends{{"\n", u"\n"}, {"\r\n", u"\r\n"}, {"\r", u"\r"}};
    Random random(1);
    for (int trial = 0; trial < 300; ++trial) {
        const bool latin_only = trial % 2 == 0;
        const std::size_t length = trial < 4 ? 40'000 : random.below(12);
        const auto [saved, expected] = random_text(random, length, ends[trial % 3], latin_only);
        std::vector<std::string> forms{saved.utf8, "\xEF\xBB\xBF" + saved.utf8};
        for (const bool big_endian : {false, true})
            for (const char16_t* mark : {u"", u"\uFEFF"}) forms.push_back(utf16_bytes(mark + saved.utf16, big_endian));
        if (latin_only) forms.emplace_back(saved.utf16.begin(), saved.utf16.end());
        for (std::size_t form = 0; form < forms.size(); ++form) {
            CAPTURE(trial, form);
            REQUIRE(plain_text(forms[form]) == expected);
        }
    }
}

TEST_CASE("damage in UTF-16 loses none of the text around it") {
    for (const bool big_endian : {false, true}) {
        CHECK(plain_text(utf16_bytes(u"1 2\n", big_endian) + '\n') == "1 2\n");
        CHECK(plain_text(utf16_bytes(u"# \xDC00 \xD800\n1 2", big_endian)) == "# ? ?\n1 2");
    }
}

TEST_CASE("the shortest texts are read") {
    CHECK(plain_text("").empty());
    CHECK(plain_text("\xFF\xFE").empty());
    CHECK(plain_text("\xB5") == "µ");
    CHECK(plain_text("a\xC3") == "aÃ");
}

}  // namespace
}  // namespace ptycho
