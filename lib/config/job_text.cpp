#include "config/job_text.hpp"

#include <algorithm>
#include <set>

#include "core/error.hpp"

namespace ptycho {
namespace {

/// One past the end of the comment that starts at `at`, or `at` if none does.
std::size_t end_of_comment(std::string_view text, std::size_t at) {
    if (text[at] == '#' || text.substr(at, 2) == "//") return std::min(text.find('\n', at), text.size());
    const auto close = text.substr(at, 2) == "/*" ? text.find("*/", at + 2) : std::string_view::npos;
    return close == std::string_view::npos ? at : close + 2;
}

std::size_t end_of_string(std::string_view text, std::size_t at) {
    for (++at; at < text.size() && text[at] != '"'; ++at)
        if (text[at] == '\\') ++at;
    return at;
}

/// Blanks out comments and trailing commas. Every other character keeps its line and column.
std::string plain_json(std::string text) {
    std::size_t last = 0;  // the last character that the parser will see
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (const std::size_t end = end_of_comment(text, at); end > at) {
            std::replace_if(
                &text[at], &text[end], [](char c) { return c != '\n'; }, ' ');
            at = end - 1;
            continue;
        }
        if (text.compare(at, 2, "/*") == 0) break;  // never closed, which the parser reports
        if (trimmed({&text[at], 1}).empty()) continue;
        if ((text[at] == '}' || text[at] == ']') && text[last] == ',') text[last] = ' ';
        last = at;
        if (text[at] == '"') at = end_of_string(text, at);
    }
    return text;
}

Json parse_guarded(const std::string& text, const std::string& name) {
    std::vector<std::set<std::string>> open_objects;
    std::vector<std::string> repeated;
    Json parsed = Json::parse(text, [&](int depth, Json::parse_event_t event, const Json& item) {
        if (depth > most_job_depth)
            throw InputError(name, ": brackets are nested more than ", most_job_depth,
                             " deep; check that it is a job file");
        if (event == Json::parse_event_t::object_start) open_objects.emplace_back();
        if (event == Json::parse_event_t::object_end) open_objects.pop_back();
        if (event == Json::parse_event_t::key && !open_objects.back().insert(item.get<std::string>()).second)
            repeated.push_back(cat(name, ": the key \"", excerpt(item.get<std::string>()),
                                   "\" stands twice in one section; remove one, or merge them"));
        return true;
    });
    if (!repeated.empty()) throw Error(ExitStatus::bad_input, repeated);
    return parsed;
}

}  // namespace

Json parse_job(const std::string& text, const std::string& name) {
    try {
        Json job = parse_guarded(plain_json(text), name);
        if (job.is_object()) return job;
    } catch (const Json::exception& error) {
        const std::string_view cause = error.what();
        throw InputError(name, ": ", cause.substr(cause.find("] ") + 2, 300),
                         "; mend the JSON there, with keys and text in straight double quotes");
    }
    throw InputError(name, R"(: a job must be a JSON object, such as {"input": {"file": "scan.cxi"}})");
}

std::optional<Json> parse_value(const std::string& text) {
    try {
        return parse_guarded(text, "a value");
    } catch (const Json::exception&) {
        return std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

}  // namespace ptycho
