#include "config/config.hpp"
#include "config/schema.hpp"
#include "core/text.hpp"

namespace ptycho {
namespace {

std::string with_dots_as(std::string_view name, std::string_view replacement) {
    std::string text;
    for (const char& c : name) text += c == '.' ? replacement : std::string_view(&c, 1);
    return text;
}

std::string pointer_to(std::string_view name) { return "/properties/" + with_dots_as(name, "/properties/"); }

/// A section that is also a key, as input.mask is, keeps that key's type beside its own.
void make_section(Json& node) {
    if (node.contains("additionalProperties")) return;
    if (!node.contains("type")) node["type"].push_back("null");
    node["type"].insert(node["type"].begin(), "object");
    node["additionalProperties"] = false;
    node["patternProperties"][cat("^(", comment_key, "$|[", comment_marks, "])")] = true;
}

/// Makes the sections around a key. Each also takes dotted names for what lies deeper, as `orient` prints them. Those
/// are patterns, so that editors and form generators offer each key once.
void enclose(Json& root, const std::string& name) {
    const auto dot = name.rfind('.');
    if (dot == std::string::npos) return;
    const std::string section = name.substr(0, dot);
    make_section(root[Json::json_pointer(pointer_to(section))]);
    for (std::size_t start = 0; name.find('.', start) <= dot; start = name.find('.', start) + 1) {
        Json& outer = start == 0 ? root : root[Json::json_pointer(pointer_to(name.substr(0, start - 1)))];
        outer["patternProperties"][cat('^', with_dots_as(name.substr(start), "\\."), '$')] =
            Json{{"$ref", '#' + pointer_to(name)}};
    }
    enclose(root, section);
}

}  // namespace

std::string json_schema() {
    Json root{{"$schema", "https://json-schema.org/draft/2020-12/schema"}, {"title", "A ptycho-dm job"}};
    make_section(root);
    root["type"] = "object";
    for (const Key& key : schema()) {
        Json& node = root[Json::json_pointer(pointer_to(key.name))];
        node = values::or_null(key.form).schema;
        node["description"] = cat(key.help, " Values: ", key.form.expects, '.');
        if (key.fallback != nullptr) node["default"] = Json::parse(key.fallback);
        enclose(root, key.name);
    }
    return root.dump(2) + '\n';
}

}  // namespace ptycho
