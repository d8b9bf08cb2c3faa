#include "table/table.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "core/error.hpp"
#include "table/columns.hpp"
#include "table/units.hpp"

namespace ptycho::table {
namespace {

constexpr const char* no_rows = " has no rows of numbers; check that it is the right file";
constexpr const char* state_the_mark = R"(; set input.positions.decimal to "point" or "comma")";

std::string_view take_line(std::string_view& text) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    return line;
}

/// The last lines that could be rows. Those at the start may be a long header of settings.
std::vector<std::string_view> sample_of(std::string_view text) {
    std::vector<std::string_view> lines;
    while (!text.empty() && lines.size() < 200) {
        const auto start = text.rfind('\n');
        const auto line = text.substr(start + 1);
        text = text.substr(0, start == none ? 0 : start);
        if (!comment_in(line) && line.find_first_of("0123456789") != none) lines.push_back(line);
    }
    return lines;
}

/// What a separator makes of the sample: its usual width, and how many of the cells at that width are numbers.
struct Reading {
    char separator = ',';
    std::size_t width = 0;
    std::vector<bool> numeric;
    double score = 0;
};

Reading read_with(char separator, const std::vector<std::string_view>& sample) {
    struct Tally {
        std::vector<std::size_t> numbers;
        std::size_t lines = 0;
        double score = 0;
    };
    std::map<std::size_t, Tally> by_width;
    Cells cells;
    Reading reading{separator, 0, {}, 0};
    for (const std::string_view line : sample) {
        split(line, separator, cells);
        Tally& tally = by_width[cells.size()];
        tally.numbers.resize(cells.size());
        ++tally.lines;
        for (std::size_t c = 0; c < cells.size(); ++c) {
            // Cut at the commas, "1,5 250,5" would seem to hold a number with a blank between its thousands.
            const bool number = looks_numeric(cells[c]) && (separator != ',' || cells[c].find(' ') == none);
            tally.numbers[c] += number ? 1 : 0;
            // "1,5;2,5" has two numbers when cut at the semicolon, and two and a remnant when cut at the commas.
            tally.score += number ? 1 : -0.01 * static_cast<double>(!cells[c].empty());
        }
    }
    for (const auto& [width, tally] : by_width) {
        if (tally.score <= reading.score) continue;
        reading = {separator, width, {}, tally.score};
        for (const std::size_t numbers : tally.numbers) reading.numeric.push_back(2 * numbers > tally.lines);
    }
    return reading;
}

/// Among blanks, "x (um)" is one name, and "motor x" is one where names are further apart than that.
std::vector<std::string> names_in(std::string_view line, char separator, std::size_t width) {
    Cells cells;
    split(line, separator, cells);
    if (separator != ' ') return {cells.begin(), cells.end()};
    if (!cells.empty() && cells.front().ends_with(':')) cells.erase(cells.begin());  // as in "Columns: x y"
    for (const bool wide_gaps_only : {false, true}) {
        std::vector<std::string> names;
        const char* last_end = nullptr;
        for (const std::string_view cell : cells) {
            const bool close = last_end != nullptr && last_end + 1 == cell.data() && *last_end == ' ';
            if (!names.empty() && (cell.starts_with('(') || cell.starts_with('[') || (wide_gaps_only && close)))
                names.back() += cat(' ', cell);
            else
                names.emplace_back(cell);
            last_end = cell.data() + cell.size();
        }
        if (names.size() == width) return names;
    }
    return {};
}

std::string_view without_brackets(std::string_view cell) {
    const bool bracketed = cell.size() > 1 && (cell.starts_with('(') || cell.starts_with('['));
    return bracketed ? cell.substr(1, cell.size() - 2) : cell;
}

bool is_unit(std::string_view cell) { return metres_in(without_brackets(cell)).has_value(); }

/// Keeps track of the decimal marks in a table whose mark was not stated, and refuses to guess between two readings.
class MarkWatch {
public:
    void see(std::string_view cell, std::size_t line) {
        const auto mark = cell.find_first_of(".,");
        if (mark == none) return;
        Seen& seen = cell[mark] == ',' ? comma_ : point_;
        if (seen.line == 0) seen = {cell, line};
        const auto whole = cell.substr(0, mark).substr(cell.starts_with('-') || cell.starts_with('+') ? 1 : 0);
        seen.may_group = seen.may_group && cell.size() == mark + 4 && whole.size() <= 3 && !whole.starts_with('0');
    }

    void require_clear(const std::string& name, char separator) const {
        if (comma_.line > 0 && point_.line > 0)
            throw InputError(name, ": line ", comma_.line, " has ", excerpt(comma_.cell), " and line ", point_.line,
                             " has ", excerpt(point_.cell), ", so the decimal mark is unclear", state_the_mark);
        // Spreadsheets that separate by semicolons do so because their decimal mark is the comma.
        if (comma_.line > 0 && comma_.may_group && separator != ';')
            throw InputError(name, ": in ", excerpt(comma_.cell), " on line ", comma_.line,
                             " the comma may mark decimals or thousands", state_the_mark);
    }

private:
    struct Seen {
        std::string_view cell;
        std::size_t line = 0;
        bool may_group = true;
    };
    Seen point_;
    Seen comma_;
};

}  // namespace

Table::Table(std::string_view text, std::string name) : name_(std::move(name)) {
    const auto sample = sample_of(text);
    Reading best;
    for (const char separator : {';', '\t', '|', ',', ' '})
        if (Reading reading = read_with(separator, sample); reading.score > best.score + 1e-6)
            best = std::move(reading);
    separator_ = best.width == 1 ? ' ' : best.separator;
    width_ = best.width;
    numeric_ = best.numeric;
    if (width_ > most_columns)
        throw InputError(name_, " has more than the limit of ", most_columns, " columns; give each position a line");

    find_names(find_rows(text));
}

/// Returns the lines above the first row.
std::vector<std::string_view> Table::find_rows(std::string_view text) {
    std::vector<std::string_view> above;
    // Lines with numbers right under a line of names are rows, even if they are flawed, and not titles.
    std::size_t names_end = none;
    Cells cells;
    for (std::size_t number = 1; !text.empty(); ++number) {
        if (names_end >= above.size()) {
            rows_ = text;
            first_line_ = number;
        }
        const std::string_view line = take_line(text);
        const auto comment = comment_in(line);
        split(comment.value_or(line), separator_, cells);
        if (cells.empty()) continue;
        if (!comment && cells.size() >= width_ && is_row(cells)) {
            above.resize(std::min(names_end, above.size()));
            return above;
        }
        above.push_back(line);
        const bool has_numbers = std::ranges::any_of(cells, looks_numeric);
        if (cells.size() >= width_ && !has_numbers)
            names_end = above.size();
        else if (comment || !has_numbers || cells.size() != width_)
            names_end = none;
    }
    throw InputError(name_, no_rows);
}

/// Every column of numbers has a number or nothing, and one has a number.
bool Table::is_row(const Cells& cells) const {
    bool any = false;
    for (std::size_t c = 0; c < std::min(width_, cells.size()); ++c) {
        if (!numeric_[c] || cells[c].empty()) continue;
        if (!looks_numeric(cells[c])) return false;
        any = true;
    }
    return any;
}

/// The names are the last line above the rows that has one for each column, not counting rules and units. Comments
/// and titles can have the right number of words by chance, so a line that is split as the rows are, or that names an
/// x and a y, wins over a later one that is less like a line of names.
void Table::find_names(const std::vector<std::string_view>& above) {
    Cells units;
    Cells cells;
    int best = -1;
    for (std::size_t back = 1; back <= std::min<std::size_t>(above.size(), 100); ++back) {
        const auto comment = comment_in(above[above.size() - back]);
        const std::string_view line = comment.value_or(above[above.size() - back]);
        split(line, separator_, cells);
        const bool rule = line.find_first_not_of("-=_+|,;: \t") == none;
        if (rule || std::ranges::all_of(cells, looks_numeric)) continue;  // or a row that was commented out
        if (names_.empty() && cells.size() == width_ && std::ranges::count_if(cells, is_unit) >= 2) {
            units = cells;
            continue;
        }
        auto names = names_in(line, separator_, width_);
        const bool delimited = separator_ != ' ' && names.size() >= width_;
        if (names.size() < width_) names = names_in(line, ' ', width_);  // as in "# x y" above rows with commas
        if (names.size() < width_) continue;
        const bool axes = !names_of_axis(names, 'x').empty() && !names_of_axis(names, 'y').empty();
        const int likeness = 4 * static_cast<int>(delimited) + 2 * static_cast<int>(axes) + static_cast<int>(!comment);
        if (likeness > best) {
            best = likeness;
            names_ = names;
            heading_ = cells;
        }
        if (!comment && (delimited || separator_ == ' ')) break;
    }
    width_ = std::max(width_, names_.size());
    numeric_.resize(width_);
    for (std::size_t c = 0; c < std::min(units.size(), names_.size()); ++c)
        if (!units[c].empty()) names_[c] += cat(" (", without_brackets(units[c]), ')');
}

/// What keeps a line from being a row, or nothing if it is one.
std::string Table::flaw(const Cells& cells, const std::vector<std::size_t>& columns) const {
    // Among blanks a missing cell moves the others, and so does a decimal comma among commas.
    const bool overfull = cells.size() > width_ && looks_numeric(cells[width_]);
    if (overfull || (separator_ == ' ' && cells.size() < width_))
        return cat("has ", cells.size(), " cells where the others have ", width_);
    for (const std::size_t c : columns)
        if (c < cells.size() && !cells[c].empty() && !looks_numeric(cells[c]))
            return cat("has \"", excerpt(cells[c]), "\" in column ", c, ", which is not a number");
    const bool labelled = numeric_.front() && !cells.front().empty() && !looks_numeric(cells.front());
    if (labelled || std::ranges::none_of(cells, looks_numeric))
        return cat("starts with \"", excerpt(cells.front()), "\" and is not a row of numbers");
    return {};
}

/// Returns why lines after the last row were left out, if any were.
std::string Table::for_each_row(const std::vector<std::size_t>& columns, const RowVisitor& visit) const {
    std::string flawed;  // such lines are a footer, unless more rows follow
    Cells cells;
    std::string_view rest = rows_;
    for (std::size_t number = first_line_; !rest.empty(); ++number) {
        const std::string_view line = take_line(rest);
        split(line, separator_, cells);
        if (cells.empty() || comment_in(line) || cells == heading_) continue;
        if (const std::string why = flaw(cells, columns); !why.empty()) {
            if (flawed.empty()) flawed = cat(name_, ": line ", number, ' ', why, "; mend it, or start it with #");
            continue;
        }
        if (!flawed.empty()) throw InputError(flawed);
        cells.resize(width_);
        visit(cells, number);
    }
    return flawed;
}

Columns Table::read(const std::vector<std::size_t>& columns, Decimal decimal) const {
    Columns found{std::vector<std::vector<double>>(columns.size()), {}};
    MarkWatch marks;
    Decimal shown = decimal;
    found.footer = for_each_row(columns, [&](const Cells& cells, std::size_t line) {
        for (std::size_t i = 0; i < columns.size(); ++i) {
            const std::string_view cell = cells.at(columns[i]);
            const auto value = cell.empty() ? std::numeric_limits<double>::quiet_NaN() : number_in(cell, decimal);
            if (!value && decimal != Decimal::either)
                throw InputError(name_, ": the decimal mark of ", excerpt(cell), " on line ", line, " is unclear",
                                 state_the_mark);
            // A number with both marks, or with blanks between its thousands, shows the whole table's mark.
            if (!value) shown = number_in(cell, Decimal::point) ? Decimal::point : Decimal::comma;
            marks.see(cell, line);
            found.values[i].push_back(value.value_or(0));
        }
    });
    if (shown != decimal) return read(columns, shown);
    if (found.values.at(0).empty()) throw InputError(found.footer.empty() ? name_ + no_rows : found.footer);
    if (decimal == Decimal::either) marks.require_clear(name_, separator_);
    return found;
}

}  // namespace ptycho::table
