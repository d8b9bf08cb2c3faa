#include "solver/answers.hpp"

#include "core/packing.hpp"

namespace ptycho {

std::string solve_name(const std::string& round, std::uint32_t subset) { return cat(round, '-', subset); }

void save_answer(const checkpoint::Folder& folder, const std::string& solve, Solution& solution) {
    if (!folder.in_use()) return;
    Packer packer;
    serialise(packer, solution);
    checkpoint::write_record(folder.answer(solve), folder.owner, packer.bytes);
}

std::optional<Solution> load_answer(const checkpoint::Folder& folder, const std::string& solve) {
    const auto block = folder.in_use() ? checkpoint::read_record(folder.answer(solve), folder.owner) : std::nullopt;
    if (!block) return std::nullopt;
    Unpacker unpacker(*block);
    Solution solution;
    serialise(unpacker, solution);
    return solution;
}

}  // namespace ptycho
