// A job file, or an assignment, either is refused with an Error or loads; and what loads, saves and loads again.
#include <cstdlib>

#include "config/config.hpp"
#include "core/error.hpp"
#include "core/text_file.hpp"

namespace {

void load_twice(const std::string& text, const std::vector<std::string>& assignments) {
    std::string saved;
    try {
        saved = to_json(ptycho::parse_config(text, {"/job.json", assignments}));
    } catch (const ptycho::Error&) {
        return;
    }
    if (to_json(ptycho::parse_config(saved, {})) != saved) std::abort();
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string text = ptycho::plain_text({data, data + size});
    load_twice(text, {});
    load_twice("{}", {text});
    return 0;
}
