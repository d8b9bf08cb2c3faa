#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace ptycho {

using Json = nlohmann::json;

/// Thrown for a value that is not what a key expects.
struct Unsuitable {};

/// The values that a key takes, as told to people, to validators and to the reader.
struct Form {             // NOLINT(bugprone-exception-escape): Json's destructor may allocate
    std::string expects;  ///< completes "must be ..."
    Json schema;          ///< JSON Schema, without the lenient spellings that `plain` also takes
    /// The value in one spelling, such as a number for a number in quotes. Throws Unsuitable.
    std::function<Json(const Json&)> plain;

    /// In other words, where {} stands for the present ones.
    [[nodiscard]] Form worded(std::string words) const;
    /// With a further condition on the plain value, and the schema's keywords for as much of it as they can express.
    [[nodiscard]] Form where(bool (*holds)(const Json&), const char* keywords = "{}") const;
};

}  // namespace ptycho

/// The kinds of value, and ways to combine them. The comments say what the plain value is.
namespace ptycho::values {

Form flag();
Form number(double least, double most);
Form whole(int least, int most);
/// Not empty.
Form text(const char* expects);
/// The option as it is spelt here, whatever its letter case was.
Form choice(const std::vector<std::string>& options);
/// A number, also for text such as "16GiB" or "500 MB".
Form bytes();

/// That of the first form that suits.
Form either(const Form& first, const Form& second);
Form or_null(const Form& form);
/// Null for "auto".
Form or_auto(const Form& form);

Form list(const Form& item, std::size_t least, std::size_t most = SIZE_MAX);
/// A list, also for one bare item.
Form one_or_more(const Form& item, std::size_t least = 1, std::size_t most = SIZE_MAX);
/// A list of two, also for one bare item that stands for both.
Form pair(const Form& item);
/// A list with an entry for each form, in which those left out are null.
Form sequence(const std::vector<Form>& items, std::size_t least);
/// An object with just these members.
Form record(const std::vector<std::pair<std::string, Form>>& members);

}  // namespace ptycho::values
