#include "parallel/rank_coupling.hpp"

#include <type_traits>

#include "core/stopwatch.hpp"
#include "parallel/mpi_calls.hpp"

namespace ptycho {

struct RankCoupling::Requests {
    std::vector<MPI_Request> all;
};

RankCoupling::RankCoupling(Communicator world, std::vector<Link> links)
    : world_(std::move(world)), links_(std::move(links)), requests_(std::make_unique<Requests>()) {
    std::size_t floats = 0;
    for (const Link& link : links_) floats += link.floats;
    incoming_.resize(floats);
    outgoing_.resize(floats);
}

RankCoupling::~RankCoupling() = default;

void RankCoupling::send_sums(std::span<const float> sums) {
    constexpr int tag = 1;
    std::ranges::copy(sums, outgoing_.begin());
    sent_bytes_ += sums.size_bytes();
    MPI_Comm id = world_.handle_->id;
    std::size_t first = 0;
    for (const Link& link : links_) {
        in_pieces(std::span(incoming_).subspan(first, link.floats), [&](float* start, int count) {
            check(MPI_Irecv(start, count, MPI_FLOAT, link.rank, tag, id, &requests_->all.emplace_back()), "MPI_Irecv");
        });
        in_pieces(std::span(outgoing_).subspan(first, link.floats), [&](const float* start, int count) {
            check(MPI_Isend(start, count, MPI_FLOAT, link.rank, tag, id, &requests_->all.emplace_back()), "MPI_Isend");
        });
        first += link.floats;
    }
}

void RankCoupling::poll() {
    if (std::this_thread::get_id() != owner_ || requests_->all.empty()) return;
    int complete = 0;
    check(MPI_Testall(static_cast<int>(requests_->all.size()), requests_->all.data(), &complete, MPI_STATUSES_IGNORE),
          "MPI_Testall");
    if (complete != 0) requests_->all.clear();
}

std::span<const float> RankCoupling::receive_sums() {
    const Stopwatch watch;
    check(MPI_Waitall(static_cast<int>(requests_->all.size()), requests_->all.data(), MPI_STATUSES_IGNORE),
          "MPI_Waitall");
    requests_->all.clear();
    waited_s_ += watch.elapsed_s();
    return incoming_;
}

template <class T>
void RankCoupling::reduce(std::span<T> values, bool maximum) {
    if (world_.size() == 1) return;
    const Stopwatch watch;
    in_pieces(values, [&](T* start, int count) {
        check(MPI_Allreduce(MPI_IN_PLACE, start, count, std::is_same_v<T, float> ? MPI_FLOAT : MPI_DOUBLE,
                            maximum ? MPI_MAX : MPI_SUM, world_.handle_->id),
              "MPI_Allreduce");
    });
    sent_bytes_ += values.size_bytes();
    waited_s_ += watch.elapsed_s();
}

float RankCoupling::largest(float value) {
    reduce(std::span(&value, 1), true);
    return value;
}

void RankCoupling::add_up(std::span<float> values) { reduce(values, false); }

void RankCoupling::add_up(std::span<double> values) { reduce(values, false); }

}  // namespace ptycho
