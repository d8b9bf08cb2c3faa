#include "config/values.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "config/job_text.hpp"
#include "core/text.hpp"

namespace ptycho {
namespace {

void need(bool holds) {
    if (!holds) throw Unsuitable{};
}

/// As people write it: 0.01, 4096, 1e-3, 2e9.
std::string limit_text(double limit) {
    const double size = std::abs(limit);
    if (size == 0 || (size >= 0.01 && size < 1e5)) return cat(limit);
    const double exponent = std::floor(std::log10(size) + 1e-9);
    return cat(limit / std::pow(10, exponent), 'e', exponent);
}

double number_within(const Json& value, double least, double most) {
    const Json unquoted = value.is_string() ? parse_value(value.get<std::string>()).value_or(value) : value;
    need(unquoted.is_number());
    const auto found = unquoted.get<double>();
    need(found >= least && found <= most);
    return found;
}

std::string filled_text(const Json& value) {
    need(value.is_string());
    auto found = value.get<std::string>();
    need(!found.empty() && found.find('\0') == std::string::npos);
    return found;
}

double bytes_in(const std::string& typed) {
    static const std::map<std::string, double> units{
        {"", 1},         {"b", 1},        {"kb", 1e3},     {"mb", 1e6},   {"gb", 1e9},   {"tb", 1e12},  {"kib", 0x1p10},
        {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}, {"k", 0x1p10}, {"m", 0x1p20}, {"g", 0x1p30}, {"t", 0x1p40}};
    double amount = 0;
    const auto [rest, status] = std::from_chars(typed.data(), typed.data() + typed.size(), amount);
    const auto unit = units.find(lower_case(trimmed(rest)));
    need(status == std::errc{} && unit != units.end());
    return amount * unit->second;
}

/// A list that has the bare item `copies` times.
Form repeated(const Form& item, std::size_t copies) {
    return {item.expects, item.schema,
            [=](const Json& value) { return Json(Json::array_t(copies, item.plain(value))); }};
}

}  // namespace

Form Form::worded(std::string words) const {
    if (const auto at = words.find("{}"); at != std::string::npos) words.replace(at, 2, expects);
    return {words, schema, plain};
}

Form Form::where(bool (*holds)(const Json&), const char* keywords) const {
    Json narrower = schema;
    narrower.update(Json::parse(keywords));
    return {expects, narrower, [holds, read = plain](const Json& value) {
                Json found = read(value);
                need(holds(found));
                return found;
            }};
}

namespace values {

Form flag() {
    return {"true or false", {{"type", "boolean"}}, [](const Json& value) {
                need(value.is_boolean());
                return value;
            }};
}

Form number(double least, double most) {
    return {cat("a number from ", limit_text(least), " to ", limit_text(most)),
            {{"type", "number"}, {"minimum", least}, {"maximum", most}},
            [=](const Json& value) { return Json(number_within(value, least, most)); }};
}

Form whole(int least, int most) {
    return {cat("a whole number from ", limit_text(least), " to ", limit_text(most)),
            {{"type", "integer"}, {"minimum", least}, {"maximum", most}},
            [=](const Json& value) {
                const double found = number_within(value, least, most);
                need(found == std::floor(found));
                return Json(static_cast<int>(found));
            }};
}

Form text(const char* expects) {
    return {
        expects, {{"type", "string"}, {"minLength", 1}}, [](const Json& value) { return Json(filled_text(value)); }};
}

Form choice(const std::vector<std::string>& options) {
    std::string words;
    for (const std::string& option : options) {
        if (!words.empty()) words += option == options.back() ? " or " : ", ";
        words += cat('"', option, '"');
    }
    return {words, {{"enum", options}}, [=](const Json& value) {
                const std::string word = lower_case(trimmed(filled_text(value)));
                need(std::ranges::count(options, word) > 0);
                return Json(word);
            }};
}

Form bytes() {
    const Form count = number(1, 1e18);
    constexpr auto pattern = R"(^\s*(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*([kKmMgGtT]([iI]?[bB])?|[bB])?\s*$)";
    const Form with_unit{R"(text such as "16GiB")", {{"type", "string"}, {"pattern", pattern}}, [=](const Json& value) {
                             return count.plain(bytes_in(std::string(trimmed(filled_text(value)))));
                         }};
    return either(count, with_unit).worded("bytes, " + with_unit.expects);
}

Form either(const Form& first, const Form& second) {
    Json alternatives = Json::array();
    for (const Json& schema : {first.schema, second.schema}) {
        const bool only_alternatives = schema.size() == 1 && schema.contains("anyOf");
        for (const Json& one : only_alternatives ? schema["anyOf"] : Json::array({schema})) alternatives.push_back(one);
    }
    return {cat(first.expects, ", or ", second.expects), {{"anyOf", alternatives}}, [=](const Json& value) {
                try {
                    return first.plain(value);
                } catch (const Unsuitable&) {
                    return second.plain(value);
                }
            }};
}

Form or_null(const Form& form) {
    Json schema = form.schema;
    if (schema.contains("type"))
        schema["type"] = Json::array({schema["type"], "null"});
    else if (schema.contains("enum"))
        schema["enum"].push_back(nullptr);
    else
        schema["anyOf"].push_back(Json{{"type", "null"}});
    return {form.expects, schema, [=](const Json& value) { return value.is_null() ? value : form.plain(value); }};
}

Form or_auto(const Form& form) {
    const Form any = either(form, choice({"auto"}));
    return {any.expects, any.schema, [=](const Json& value) {
                const Json found = any.plain(value);
                return found == "auto" ? Json() : found;
            }};
}

Form list(const Form& item, std::size_t least, std::size_t most) {
    Json schema{{"type", "array"}, {"items", item.schema}, {"minItems", least}};
    if (most != SIZE_MAX) schema["maxItems"] = most;
    return {item.expects, schema, [=](const Json& value) {
                need(value.is_array() && value.size() >= least && value.size() <= most);
                Json all = value;
                for (Json& one : all) one = item.plain(one);
                return all;
            }};
}

Form one_or_more(const Form& item, std::size_t least, std::size_t most) {
    return either(repeated(item, 1), list(item, least, most)).worded(item.expects);
}

Form pair(const Form& item) { return either(repeated(item, 2), list(item, 2, 2)).worded(item.expects); }

Form sequence(const std::vector<Form>& items, std::size_t least) {
    Json schema{{"type", "array"}, {"minItems", least}, {"maxItems", items.size()}};
    for (const Form& item : items) schema["prefixItems"].push_back(item.schema);
    return {"a list", schema, [=](const Json& value) {
                need(value.is_array() && value.size() >= least && value.size() <= items.size());
                Json::array_t all(items.size());
                for (std::size_t i = 0; i < value.size(); ++i) all[i] = items[i].plain(value[i]);
                return Json(all);
            }};
}

Form record(const std::vector<std::pair<std::string, Form>>& members) {
    Json schema{{"type", "object"}, {"additionalProperties", false}};
    for (const auto& [name, form] : members) {
        schema["properties"][name] = form.schema;
        schema["required"].push_back(name);
    }
    return {"an object", schema, [=](const Json& value) {
                need(value.is_object() && value.size() == members.size());
                Json all;
                for (const auto& [name, form] : members) {
                    need(value.contains(name));
                    all[name] = form.plain(value[name]);
                }
                return all;
            }};
}

}  // namespace values
}  // namespace ptycho
