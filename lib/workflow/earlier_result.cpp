#include "workflow/earlier_result.hpp"

#include <algorithm>

#include "checkpoint/manifest.hpp"
#include "io/pending_file.hpp"
#include "io/stored_result.hpp"
#include "log/log.hpp"
#include "optics/geometry.hpp"

namespace ptycho {

namespace {

namespace fs = std::filesystem;

fs::path input_named_by(const std::string& settings) {
    const Json job = Json::parse(settings, nullptr, false);
    const Json::json_pointer key("/input/file");
    return job.contains(key) && job[key].is_string() ? job[key].get<std::string>() : "";
}

bool is_as_noted(const Json& file) {
    const auto now = FileStamp::of(file.value("path", ""));
    return now && now->bytes == file.value("bytes", std::uint64_t{0}) &&
           cat(now->modified) == file.value("modified", "");
}

std::uint32_t input_checksum(const Config& config) {
    Scan scan = open_scan(config, {});
    if (!scan.notes.obstacles.empty()) throw Error(ExitStatus::bad_input, scan.notes.obstacles);
    return fingerprint_of(config, scan, FrameSource(scan, config.input.ignore_blank_frames, 1)).checksum();
}

bool is_outdated(const Config& config, const Json& summary, bool has_moved) {
    const fs::path& scan = config.input.file;
    const auto warn = [&](const char* doubt) {
        log::warning(cat(scan.string(), " is skipped, but ", doubt, "; remove ", config.output.file.string(),
                         " to solve it again"));
    };
    if (std::error_code absent; !fs::exists(scan, absent)) return false;
    if (!summary.contains("input_files")) {  // as in release 0.1.0
        if (fs::last_write_time(scan) > fs::last_write_time(config.output.file)) warn("is newer than its result");
        return false;
    }
    const Json& files = summary["input_files"];
    if (!has_moved && std::all_of(files.begin(), files.end(), is_as_noted)) return false;
    if (input_checksum(config) != summary.value("input_checksum", 0U)) return true;
    if (!has_moved)
        warn("its files have changed since it was solved, though not in the positions or in a sample of the frames");
    return false;
}

}  // namespace

Json summary_of(const fs::path& result) {
    Json summary = Json::parse(StoredResult(result).summary(), nullptr, false);
    if (!summary.contains("misfit") || !summary["misfit"].is_number())
        throw InputError(result.string(), " has a damaged summary");
    return summary;
}

EarlierResult::EarlierResult(const fs::path& result) try {
    const Json summary = summary_of(result);
    misfit = summary["misfit"].get<double>();
    verdict = summary.value("verdict", "");
    trusted = summary.value("trusted", summary.value("warnings", Json::array()).empty());
} catch (const Error& error) {
    const std::string cause = error.what();
    throw InputError(result.string(), " is in the way, as it is no whole result (", cause.substr(0, cause.rfind(';')),
                     "); remove it, or choose another --output");
}

EarlierResult EarlierResult::of_scan(const Config& config) {
    const fs::path& result = config.output.file;
    EarlierResult earlier(result);
    const fs::path then = input_named_by(StoredResult(result).settings());
    const fs::path now = input_named_by(to_json(config));  // so that bytes that are not UTF-8 are replaced alike
    if (std::error_code absent;
        fs::exists(then, absent) ? !fs::equivalent(then, now, absent) : then.filename() != now.filename())
        throw InputError(result.string(), " is the result of another scan, ", then.string(),
                         "; remove it, or choose another --output");
    std::error_code absent;
    earlier.outdated = is_outdated(config, summary_of(result), !fs::exists(then, absent));
    return earlier;
}

fs::path set_aside(const fs::path& result) {
    fs::path aside = first_own_name(result.string() + ".outdated", "other", [](const fs::path&) { return false; });
    fs::rename(result, aside);
    return aside;
}

Json describe_result(const fs::path& result) {
    Json summary = summary_of(result);
    const StoredResult stored(result);
    summary["scan"] = input_named_by(stored.settings()).string();
    summary["object_shape"] = {stored.object_shape().rows, stored.object_shape().columns};
    summary["pixel_m"] = {stored.pixel_m().row, stored.pixel_m().column};
    summary["energy_ev"] = hc_ev_m / stored.wavelength_m();
    return summary;
}

}  // namespace ptycho
