#include "log/progress.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "log/log.hpp"

namespace ptycho {

void Progress::show(const std::string& activity, double share) {
    const double now_s = watch_.elapsed_s();
    const double waited_s = now_s - shown_at_s_;
    const bool bar = log::is_terminal();
    const bool due = bar ? waited_s >= 0.1 : waited_s >= 60 || (share - shown_share_ >= 0.1 && waited_s >= 0.2);
    if (share <= shown_share_ || !due) return;
    shown_share_ = share;
    shown_at_s_ = now_s;

    share = std::min(share, 1.0);
    const std::string text =
        cat(activity, ": ", static_cast<int>(100 * share), "%, ", duration_text(now_s * (1 - share) / share), " left");
    constexpr std::size_t width = 24;
    const auto filled = static_cast<std::size_t>(share * width);
    if (bar)
        log::status(cat('[', std::string(filled, '#'), std::string(width - filled, '.'), "] ", text));
    else
        log::info(text);
}

void Progress::end() const {
    if (shown_share_ > 0 && log::is_terminal()) log::status("");
}

}  // namespace ptycho
