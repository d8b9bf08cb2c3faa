#include <array>

#include "commands.hpp"
#include "log/events.hpp"

namespace ptycho::commands {
namespace {

void print_scan_table(const Json& rows) {
    const std::string here = (std::filesystem::current_path() / "").string();
    const auto brief = [&](const std::string& path) {
        return printable(path.substr(path.starts_with(here) ? here.size() : 0));
    };
    std::vector<std::array<std::string, 7>> lines{
        {"index", "scan", "state", "misfit", "verdict", "time", "result or error"}};
    lines.reserve(rows.size() + 1);
    for (const Json& row : rows)
        lines.push_back({cat(row["index"]), brief(row["scan"]), row["state"],
                         row["misfit"].is_null() ? "-" : rounded(row["misfit"]),
                         row["verdict"].is_null() ? "-" : text_of(row["verdict"]),
                         row["elapsed_s"].is_null() ? "-" : duration_text(row["elapsed_s"]),
                         row["error"].is_null() ? brief(row["result"]) : text_of(row["error"])});
    std::array<std::size_t, 6> widths{};
    for (const auto& line : lines)
        for (std::size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], line[i].size());
    for (const auto& line : lines) {
        for (std::size_t i = 0; i < widths.size(); ++i)
            std::cout << line[i] << std::string(widths[i] + 2 - line[i].size(), ' ');
        std::cout << line.back() << '\n';
    }
    std::cout.flush();
}

}  // namespace

void series(const Communicator& world, const ConfigSources& sources, const SeriesOptions& options, bool json) {
    solve_series(world, sources, options, [&](const Json& rows) {
        json ? events::set_last_members({{"scans", rows}}) : print_scan_table(rows);
    });
}

}  // namespace ptycho::commands
