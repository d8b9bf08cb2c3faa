#include "checkpoint/saved_work.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "checkpoint/manifest.hpp"
#include "core/trace.hpp"
#include "log/log.hpp"
#include "parallel/stop.hpp"

namespace ptycho {
namespace {

bool in_state(Field field, const ProblemSize& size, bool with_exit_waves) {
    const FieldInfo info = describe(field, size);
    return info.role == FieldRole::saved && info.floats > 0 && (field != Field::exit_waves || with_exit_waves);
}

/// Calls move(first, floats) for each piece of a field. A frame's exit waves are a piece, as all may exceed the host's
/// memory.
template <class Move>
void in_field_pieces(Field field, const ProblemSize& size, const Move& move) {
    const std::size_t floats = describe(field, size).floats;
    std::vector<float> piece(field == Field::exit_waves ? floats / size.frames : floats);
    for (std::size_t first = 0; first < floats; first += piece.size()) move(first, std::span(piece));
}

/// What a subset's result says of some of its frames.
SubsetResult piece_of(const SubsetResult& whole, const Job& job, const FrameList& frames) {
    const Tile& tile = whole.tile;
    const Region region = job.region(frames);
    const Region within{region.row - tile.region.row, region.column - tile.region.column, region.shape};
    SubsetResult piece{{region,
                        {cropped(tile.estimate.object, within), tile.estimate.probe},
                        cropped(tile.illumination, within),
                        frames,
                        {},
                        tile.evidence},
                       whole.error,
                       job.frames.sums(frames)};
    piece.misfit_sums.residual = whole.misfit_sums.misfit() * piece.misfit_sums.counts;
    FrameList places = first_frames(tile.frames.size());
    std::erase_if(places, [&](std::uint32_t j) { return !std::ranges::binary_search(frames, tile.frames[j]); });
    if (!tile.positions_px.empty()) piece.tile.positions_px = picked(tile.positions_px, places);
    piece.tile.beam = tile.beam.of_frames(places);
    return piece;
}

}  // namespace

std::string solve_name(const std::string& round, std::uint32_t subset) { return cat(round, '-', subset); }

void save_subset_result(const checkpoint::Folder& folder, const std::string& solve, const SubsetResult& result) {
    if (!folder.in_use()) return;
    unless_unwritable([&] { checkpoint::write_record(folder.result(solve), folder.owner, packed(result)); });
}

void unless_unwritable(const std::function<void()>& save) try { save(); } catch (const RunError& error) {
    log::warning(error.what());
}

std::optional<SubsetResult> load_subset_result(const checkpoint::Folder& folder, const std::string& solve) {
    auto reader = folder.in_use() ? checkpoint::RecordReader::open(folder.result(solve), folder.owner) : std::nullopt;
    if (!reader) return std::nullopt;
    return unpacked<SubsetResult>(reader->read_archive(checkpoint::format_1::subset_result));
}

void split_saved_work(const Job& job, const checkpoint::Folder& folder, std::span<const std::uint32_t> parents,
                      const std::function<void()>& adopt) {
    const auto name = [](std::uint32_t k) { return solve_name(first_round, k); };
    const auto save_piece = [&](std::uint32_t k) {
        if (const auto whole = load_subset_result(folder, name(parents[k])))
            save_subset_result(folder, name(k), piece_of(*whole, job, job.choices.plan.subsets[k].frames));
    };
    FrameList added = first_frames(parents.size());
    std::erase_if(added, [&](std::uint32_t k) { return parents[k] == k; });
    std::set<std::uint32_t> split;
    for (const auto k : added) split.insert(parents[k]);
    if (!added.empty()) folder.remove_solves([](const std::string& solve) { return !solve.starts_with(first_round); });
    for (const auto k : split) checkpoint::States(folder, name(k)).remove();
    for (const auto k : added) {
        std::filesystem::remove(folder.result(name(k)));
        save_piece(k);
    }
    adopt();
    for (const auto k : split) save_piece(k);
}

void prepare_state(checkpoint::States& states, SubsetSolver& solver) {
    const TraceRange range("save state");
    Stages& stages = solver.stages();
    std::vector<Field> fields;
    std::vector<std::string> names;
    for (const Field field : all_fields) {
        if (!in_state(field, stages.size(), solver.needs_exit_waves())) continue;
        fields.push_back(field);
        names.emplace_back(describe(field, stages.size()).name);
    }
    MisfitSums sums = solver.frame_sums();
    states.prepare(solver.done(), [&](checkpoint::RecordWriter& writer) {
        writer.write_block(Archive()("frame_sums", sums)("fields", names)("", solver).take_bytes());
        for (const Field field : fields)
            in_field_pieces(field, stages.size(), [&](std::size_t first, std::span<float> piece) {
                stages.read(field, first, piece);
                writer.write(std::as_bytes(piece));
            });
    });
}

void load_state(checkpoint::RecordReader reader, SubsetSolver& solver, const checkpoint::Folder& folder,
                const Config& config) {
    const auto bytes = reader.read_archive(checkpoint::format_1::solver_state);
    MisfitSums sums;
    std::vector<std::string> names;
    Archive{bytes}("frame_sums", sums)("fields", names)("", solver);
    if (!sums.same_frames(solver.frame_sums())) refuse_checkpoint(folder, {other_counts(config)});
    Stages& stages = solver.stages();
    for (const std::string& name : names) {
        const auto* const field =
            std::ranges::find(all_fields, name, [&](Field one) { return describe(one, stages.size()).name; });
        if (field == all_fields.end())
            throw InputError("the checkpoint ", folder.path().string(), " holds the unknown array \"", excerpt(name),
                             "\"; use a newer ptycho-dm");
        in_field_pieces(*field, stages.size(), [&](std::size_t first, std::span<float> piece) {
            reader.read(std::as_writable_bytes(piece));
            stages.write(*field, first, piece);
        });
    }
    reader.require_end();
}

std::size_t state_bytes(const ProblemSize& size, bool with_exit_waves) {
    std::size_t floats = 0;
    for (const Field field : all_fields)
        floats += in_state(field, size, with_exit_waves) ? describe(field, size).floats : 0;
    return sizeof(float) * floats;
}

std::size_t state_bytes(const SubsetSolver& solver) {
    return state_bytes(solver.stages().size(), solver.needs_exit_waves());
}

CoupledState::CoupledState(const Job& job, const checkpoint::Folder& folder, SubsetSolver& solve)
    : job_(job),
      periodic_(folder.periodic),
      solve_(solve),
      states_(folder, solve_name("coupled", job.world.rank())),
      pace_(job.config.checkpoint.every_s) {
    int common = std::numeric_limits<int>::max();
    for (bool agreed = false; !agreed;) {
        int mine = 0;
        job.world.together([&] { mine = states_.newest(common); });
        const auto [least, most] = std::ranges::minmax(job.world.all_gather(mine));
        common = least;
        agreed = least == most;
    }
    if (common > 0) job.world.together([&] { load_state(states_.take(), solve, folder, job.config); });
    if (common > 0 && job.world.is_root()) log::info(cat("the solve resumes after iteration ", common));
    unsaved_ = {};
}

bool CoupledState::due() const {
    return periodic_ && (solve_.ended() || pace_.due(unsaved_.elapsed_s(), state_bytes(solve_)));
}

void CoupledState::save(bool stopping) {
    const Communicator& world = job_.world;
    unsaved_ = {};
    try {
        world.together([&] { prepare_state(states_, solve_); });
        world.together([&] { states_.commit(); });
    } catch (const JobError& error) {
        states_.abandon();
        if (stopping) throw;
        if (world.is_root()) log::warning(error.what());
    }
    pace_.measured(state_bytes(solve_), unsaved_.lap_s());
    if (stopping) world.together(stop::obey);
}

}  // namespace ptycho
