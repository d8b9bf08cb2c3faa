// A text either is refused with an Error or gives columns of one length.
#include <cstdlib>

#include "core/error.hpp"
#include "core/text_file.hpp"
#include "table/columns.hpp"
#include "table/table.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    namespace table = ptycho::table;
    const std::string text = ptycho::plain_text({data, data + size});
    try {
        const table::Table parsed(text, "fuzz");
        table::names_of_axis(parsed.names(), 'x');
        table::names_matching(parsed.names(), "y");
        if (!parsed.names().empty() && parsed.names().size() != parsed.width()) std::abort();
        const auto values = parsed.read({0, parsed.width() - 1}, static_cast<table::Decimal>(size % 3)).values;
        if (values[0].empty() || values[0].size() != values[1].size()) std::abort();
    } catch (const ptycho::Error&) {
        return 0;
    }
    return 0;
}
