#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "table/cells.hpp"

namespace ptycho::table {

inline constexpr std::size_t most_table_bytes = std::size_t{2} << 30U;

struct Columns {
    std::vector<std::vector<double>> values;  ///< [column][row]; an empty cell is NaN
    std::string footer;                       ///< why lines after the last row were left out, if any were
};

/// Columns of numbers in a text, as people, motors and spreadsheets write them. The separator, the line of names and
/// the first row are found from the content. Failures are InputErrors that name the line.
class Table {
public:
    /// `text` has LF line ends and outlives the table. `name` is for messages.
    Table(std::string_view text, std::string name);

    [[nodiscard]] std::size_t width() const { return width_; }
    /// Whether most rows have a number there.
    [[nodiscard]] bool is_numeric(std::size_t column) const { return numeric_.at(column); }
    /// One per column, with any row of units joined on in brackets; or empty if the table has no names.
    [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

    [[nodiscard]] Columns read(const std::vector<std::size_t>& columns, Decimal decimal) const;

private:
    using RowVisitor = std::function<void(const Cells& cells, std::size_t line)>;

    [[nodiscard]] std::string for_each_row(const std::vector<std::size_t>& columns, const RowVisitor& visit) const;
    [[nodiscard]] bool is_row(const Cells& cells) const;
    [[nodiscard]] std::string flaw(const Cells& cells, const std::vector<std::size_t>& columns) const;
    std::vector<std::string_view> find_rows(std::string_view text);
    void find_names(const std::vector<std::string_view>& above);

    std::string name_;
    std::string_view rows_;  ///< the text from the first row on
    std::size_t first_line_ = 1;
    char separator_ = ',';
    std::size_t width_ = 0;
    std::vector<bool> numeric_;  ///< per column: whether most rows have a number there
    Cells heading_;              ///< the line of names as it stands
    std::vector<std::string> names_;
};

}  // namespace ptycho::table
