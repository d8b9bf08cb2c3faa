#include "output/page_file.hpp"

#include <algorithm>
#include <fstream>

#include "core/error.hpp"
#include "io/pending_file.hpp"
#include "output/page.hpp"

namespace ptycho::report {
namespace {

namespace fs = std::filesystem;

/// A link that leads nowhere counts as taken.
bool is_taken(const fs::path& path) {
    std::error_code absent;
    return fs::exists(fs::symlink_status(path, absent));
}

bool is_replaceable(const fs::path& path, std::span<const fs::path> inputs) {
    std::error_code absent;
    if (!fs::is_regular_file(fs::symlink_status(path, absent))) return false;
    if (std::ranges::any_of(inputs, [&](const fs::path& input) { return fs::equivalent(path, input, absent); }))
        return false;
    std::string start(page_start.size(), '\0');
    std::ifstream(path, std::ios::binary).read(start.data(), static_cast<std::streamsize>(start.size()));
    return start == page_start;
}

}  // namespace

fs::path usual_page_path(fs::path result) { return result.replace_extension(".html"); }

fs::path write_page(const fs::path& result, std::span<const fs::path> inputs, const std::string& html) {
    fs::path path = usual_page_path(result);
    for (int k = 1; is_taken(path) && !is_replaceable(path, inputs); ++k)
        path = fs::path(result).replace_extension(k == 1 ? ".report.html" : cat(".report-", k, ".html"));
    const bool replacing = is_taken(path);
    PendingFile pending(path);
    std::ofstream out(pending.path(), std::ios::binary);
    out << html;
    out.close();
    if (!out) throw RunError(path.string(), " could not be written; check the folder's free space");
    pending.commit(replacing);
    return path;
}

}  // namespace ptycho::report
