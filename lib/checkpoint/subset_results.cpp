#include "checkpoint/subset_results.hpp"

#include "core/archive.hpp"

namespace ptycho {

std::string solve_name(const std::string& round, std::uint32_t subset) { return cat(round, '-', subset); }

void save_subset_result(const checkpoint::Folder& folder, const std::string& solve, SubsetResult& result) {
    if (!folder.in_use()) return;
    Packer packer;
    serialise(packer, result);
    checkpoint::write_record(folder.answer(solve), folder.owner, packer.bytes);
}

std::optional<SubsetResult> load_subset_result(const checkpoint::Folder& folder, const std::string& solve) {
    const auto block = folder.in_use() ? checkpoint::read_record(folder.answer(solve), folder.owner) : std::nullopt;
    if (!block) return std::nullopt;
    Unpacker unpacker(*block);
    SubsetResult result;
    serialise(unpacker, result);
    return result;
}

}  // namespace ptycho
