#include "table/table.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>

#include "catch.hpp"
#include "core/random.hpp"
#include "core/text_file.hpp"
#include "table/columns.hpp"
#include "table/units.hpp"

namespace ptycho::table {
namespace {

using Values = std::vector<std::vector<double>>;

Values x_and_y(const std::string& saved, Decimal decimal = Decimal::either) {
    const std::string text = plain_text(saved);
    const Table table(text, "table");
    const auto x = names_of_axis(table.names(), 'x');
    const auto y = names_of_axis(table.names(), 'y');
    if (x.size() != 1 || y.size() != 1) throw InputError("no x and y among ", join(table.names(), "|"));
    return table.read({x[0], y[0]}, decimal).values;
}

/// Saves two columns in one of the many ways that tables are saved.
std::string saved_somehow(const Values& values, Random& random) {
    const auto any = [&](const std::vector<std::string>& options) { return options[random.below(options.size())]; };
    const std::string separator = any({",", ", ", ";", " ; ", "\t", "\t ", " ", "   ", "|"});
    const std::string end = any({"\n", "\r\n", "\r", separator + "\n"});
    const std::string quote = any({"", "", "\""});
    const bool comma = random.below(2) == 0 && (separator[0] != ',' || !quote.empty());
    const bool scientific = random.below(3) == 0;
    const bool labelled = random.below(3) == 0;
    const auto row = [&](const std::string& label, const std::string& x, const std::string& y) {
        return cat(labelled ? label + separator : "", quote, y, quote, separator, quote, x, quote, end);
    };
    const auto number = [&](double value) {
        std::string text = cat(scientific ? std::scientific : std::fixed, std::setprecision(scientific ? 9 : 4), value);
        if (comma) std::ranges::replace(text, '.', ',');
        return text;
    };
    std::string text =
        any({"", "\xEF\xBB\xBF"}) + any({"", "Scan 42, 8.0 keV" + end + end, "# by hand" + end, "sep=;" + end});
    text += any({"", "# "}) + row("time", any({"x", "X", "pos_x", "X (um)"}), any({"y", "Y", "samy", "y [um]"}));
    for (std::size_t i = 0; i < values[0].size(); ++i) {
        text += row("12:00:01", number(values[0][i]), number(values[1][i]));
        text += any({"", "", "", "", end, "# pause" + end, separator + end});
    }
    return text + any({"", "End" + end, end + end});
}

TEST_CASE("a table reads the same however it is saved") {
    Random random(7);
    for (int trial = 0; trial < 1000; ++trial) {
        Values values(2, std::vector<double>(3 + random.below(20)));
        for (auto& column : values)
            for (double& value : column) value = std::round(random.between(-2e7, 2e7)) / 1e4;
        const std::string text = saved_somehow(values, random);
        INFO(text);
        REQUIRE(x_and_y(text) == values);
    }
}

TEST_CASE("names may have blanks, a row of units and a rule under them") {
    const Table table("motor x  motor y\n[um] [nm]\n------ ------\n1 2\n3 4\n", "table");
    CHECK(table.names() == std::vector<std::string>{"motor x (um)", "motor y (nm)"});
    CHECK(names_matching(table.names(), "Motor_Y") == std::vector<std::size_t>{1});
    CHECK(metres_in(split_label(table.names()[1]).unit) == 1e-9);
}

TEST_CASE("two columns that could be x are both offered") {
    const std::vector<std::string> names{"Target_x", "Average_x_st_fzp", "index"};
    CHECK(names_of_axis(names, 'x') == std::vector<std::size_t>{0, 1});
}

TEST_CASE("a flawed line among the rows is refused by its number") {
    CHECK(mentions(error_of([] { x_and_y("x,y\n1,2\n3,4O\n5,6\n7,8\n"); }), "line 3 has \"4O\""));
    CHECK(mentions(error_of([] { x_and_y("a,b\nkeV,8\nx,y\n#N/A,2\nn/a,2\n3,4\n5,6\n7,8\n9,9\n"); }), "line 4"));
    CHECK(mentions(error_of([] { x_and_y("x y\n1 2\n3 4\n5\n6 7\n"); }), "line 4"));
    CHECK(mentions(error_of([] { x_and_y("x,y\n1.5,2\n3,5,4\n5,6\n7,8\n"); }), "line 3"));
    CHECK(mentions(error_of([] { x_and_y("x,y\n"); }), "no rows"));
}

TEST_CASE("a mark that may group thousands is refused until it is stated") {
    const std::string grouped = "x\ty\n1,234\t12\n5,678\t13\n";
    CHECK(mentions(error_of([&] { x_and_y(grouped); }), "input.positions.decimal"));
    CHECK(x_and_y(grouped, Decimal::point)[0] == std::vector{1234.0, 5678.0});
    CHECK(x_and_y(grouped, Decimal::comma)[0] == std::vector{1.234, 5.678});
    CHECK(mentions(error_of([] { x_and_y("x;y\n1.234;1,5\n2;3\n"); }), "input.positions.decimal"));
    CHECK(x_and_y("x;y\n1.234;1,5\n2;3\n", Decimal::comma)[0] == std::vector{1234.0, 2.0});
}

TEST_CASE("a number with both marks settles which is which") {
    CHECK(x_and_y("x;y\n1.234;1,5\n2.000,5;3\n")[0] == std::vector{1234.0, 2000.5});
    CHECK(x_and_y("x;y\n1 234,5;1\n2;3\n")[0] == std::vector{1234.5, 2.0});
}

TEST_CASE("a row that was commented out is not the line of names") {
    CHECK(Table("# 1 2\n1 2\n3 4\n", "table").read({0}, Decimal::either).values[0] == std::vector{1.0, 3.0});
}

TEST_CASE("a comment or a line of settings does not take the place of the names") {
    const std::string names = "frame,sample_x,sample_y\n";
    for (const std::string& head : {"# raster y x\n" + names, names + "# raster y x\n", "fast,y,x\n" + names,
                                    std::string("# Columns: n x y\n# scan started here\n")})
        CHECK(x_and_y(head + "0,1,2\n1,3,4\n") == Values{{1, 3}, {2, 4}});
    CHECK(Table("# Columns: x y\n0 1 2\n1 3 4\n", "table").names().empty());
}

TEST_CASE("an empty cell is not a zero") { CHECK(std::isnan(x_and_y("x,y\n1,2\n,4\n5,6\n")[0].at(1))); }

}  // namespace
}  // namespace ptycho::table
