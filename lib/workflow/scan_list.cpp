#include "workflow/scan_list.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "core/error.hpp"
#include "core/numbered_names.hpp"
#include "core/text_file.hpp"
#include "io/stored_result.hpp"
#include "log/log.hpp"

namespace ptycho {
namespace {

namespace fs = std::filesystem;

bool is_there(const fs::path& path) {
    std::error_code unreachable;
    return fs::exists(path, unreachable);
}

void add_named(std::vector<fs::path>& files, const fs::path& folder, const std::string& name) {
    if (!is_pattern(name) || is_there(folder / name)) {
        files.push_back(folder / name);
        return;
    }
    for (const std::string& match : files_matching(folder, name)) files.emplace_back(match);
}

void add_listed(std::vector<fs::path>& files, const fs::path& list) {
    require_readable(list);
    if (fs::is_regular_file(list) && h5::is_hdf5(list))
        throw InputError("--list ", list.string(), " is an HDF5 file; name scans without --list");
    const fs::path folder = fs::is_regular_file(list) ? fs::absolute(list).parent_path() : fs::current_path();
    std::istringstream lines(read_text_file(list, std::size_t{64} << 20U));
    for (std::string line; std::getline(lines, line);) {
        std::string_view name = trimmed(line);
        if (name.empty() || name.starts_with('#')) continue;
        if (!is_there(folder / name)) name = trimmed(name.substr(0, std::min(name.find(" #"), name.find("\t#"))));
        add_named(files, folder, std::string(name));
    }
}

/// Results, and the files that come with them. Leaving them out keeps the scans' numbers the same from run to run.
bool is_our_own(const fs::path& file) {
    const std::string ending = file.extension().string();
    if (ending == ".png" || ending == ".html" || ending == ".part" || ending == ".outdated") return true;
    if (file.filename().string().find(".checkpoint") != std::string::npos) return true;
    return is_result(file);
}

}  // namespace

std::vector<fs::path> list_scans(const std::vector<std::string>& names, const std::vector<std::string>& lists) {
    std::vector<fs::path> files;
    for (const std::string& name : names) add_named(files, fs::current_path(), name);
    for (const std::string& list : lists) add_listed(files, list);
    static std::size_t told = 0;  // a series that waits asks again and again
    if (const auto own = std::erase_if(files, is_our_own); own > std::exchange(told, own))
        log::info(cat("files left out as results, pictures or checkpoints: ", own));

    std::vector<fs::path> scans;
    std::set<fs::path> seen;
    for (const fs::path& file : files) {
        // Taking out ".." by the letter would go wrong after a link.
        std::error_code unreachable;
        const fs::path real = fs::weakly_canonical(file.parent_path(), unreachable) / file.filename();
        const bool climbs = std::find(file.begin(), file.end(), "..") != file.end();
        if (unreachable)
            scans.push_back(file);
        else if (seen.insert(real).second)
            scans.push_back(climbs ? real : file.lexically_normal());
    }
    if (scans.empty())
        throw InputError("the series has no scans; name files or a quoted pattern, or a text file of them with --list");
    return scans;
}

}  // namespace ptycho
