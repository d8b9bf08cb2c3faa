#include "scan/flaws.hpp"

#include <algorithm>
#include <iterator>

#include "core/text.hpp"

namespace ptycho {

Flaws flaws_of(const PixelSurvey& pixels, const BadFrames& frames) {
    Flaws all;
    std::ranges::merge(pixels.hot, pixels.dead, std::back_inserter(all.pixels));
    std::ranges::merge(frames.dark, frames.noisy, std::back_inserter(all.frames));
    return all;
}

std::vector<std::string> flaw_warnings(const PixelSurvey& pixels, const BadFrames& frames, const Scan& scan,
                                       bool kept) {
    std::vector<std::string> warnings;
    const auto tell = [&](const FrameList& found, const char* what, std::size_t most, const auto& name,
                          const char* remedy) {
        if (found.empty()) return;
        std::vector<std::string> names;
        for (const auto one : block_of(std::span(found), 0, most)) names.push_back(name(one));
        warnings.push_back(
            cat(what, ": ", found.size(), " (", join(names), found.size() > most ? ", ..." : "", "); ",
                kept ? cat("they are kept in, so ", remedy)
                     : cat("they are left out, unless input.flaws=keep; to be rid of this warning, ", remedy)));
    };
    const auto pixel = [columns = scan.geometry.frame.columns](std::uint32_t i) {
        return cat('[', i / columns, ", ", i % columns, ']');
    };
    const auto frame = [&](std::uint32_t j) { return cat(scan.kept[j]); };
    tell(pixels.hot, "hot pixels in the prepared frames", 8, pixel, "add them to the mask");
    tell(pixels.dead, "pixels of the prepared frames that are always 0, as dead ones or a module gap are", 4, pixel,
         "add them to the mask");
    tell(frames.dark, "frames that are nearly dark, as with a closed shutter or a lost beam", 20, frame,
         "add them to input.exclude");
    tell(frames.noisy, "frames of noise, unlike any near them", 20, frame, "add them to input.exclude");
    if (!pixels.not_counts.empty()) warnings.push_back(pixels.not_counts);
    return warnings;
}

}  // namespace ptycho
