// Messages of more than 2^31 bytes, which MPI cannot count in one call. Needs two ranks.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iostream>
#include <vector>

#include "catch_runner.hpp"
#include "core/host.hpp"
#include "parallel/communicator.hpp"

namespace ptycho {
namespace {

using Words = std::vector<std::uint64_t>;
constexpr std::size_t message_words = (std::size_t{1} << 28U) + 1001;

void number_from(Words& words, std::uint64_t first) {
    for (std::uint64_t& word : words) word = first++;
}

bool arrived(const Words& words, std::uint64_t first, const char* how) {
    const bool whole =
        words.size() == message_words && std::ranges::all_of(words, [&](auto word) { return word == first++; });
    std::cout << how << (whole ? ": arrived whole\n" : ": FAILED to arrive whole\n");
    return whole;
}

int pass_large_messages() {
    const Communicator world;
    const std::size_t needed = 3 * sizeof(std::uint64_t) * message_words;
    if (std::ranges::min(world.all_gather(available_memory_bytes())) < needed) {
        if (world.is_root()) std::cout << "SKIPPED: this needs " << bytes_text(needed) << " of free memory\n";
        return skipped;
    }
    Words words;
    bool whole = true;
    if (world.is_root()) {
        words.resize(message_words);
        number_from(words, 1);
        world.send(words, 1);
    } else {
        world.receive(words, 0);
        whole = arrived(words, 1, "send");
        number_from(words, 7);
    }
    world.broadcast(words, 1);
    if (world.is_root()) whole = arrived(words, 7, "broadcast");
    return whole ? 0 : 1;
}

}  // namespace
}  // namespace ptycho

int main() {
    try {
        const ptycho::MpiSession session;
        return ptycho::pass_large_messages();
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
