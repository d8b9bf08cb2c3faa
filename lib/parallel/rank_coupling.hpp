#pragma once

#include <memory>
#include <thread>
#include <vector>

#include "core/coupling.hpp"
#include "parallel/communicator.hpp"

namespace ptycho {

/// A Coupling by MPI, for the thread that makes it.
class RankCoupling final : public Coupling {
public:
    struct Link {
        int rank = 0;
        std::size_t floats = 0;  ///< in each direction
    };

    /// One link for each region of the border.
    RankCoupling(Communicator world, std::vector<Link> links);
    RankCoupling(const RankCoupling&) = delete;
    RankCoupling& operator=(const RankCoupling&) = delete;
    ~RankCoupling() override;

    void send_sums(std::span<const float> sums) override;
    void poll() override;
    std::span<const float> receive_sums() override;
    float largest(float value) override;
    void add_up(std::span<float> values) override;
    void add_up(std::span<double> values) override;

    /// What this rank has sent to its neighbours or put into reductions.
    [[nodiscard]] std::size_t sent_bytes() const { return sent_bytes_; }
    [[nodiscard]] double waited_s() const { return waited_s_; }

private:
    struct Requests;
    template <class T>
    void reduce(std::span<T> values, bool maximum);

    Communicator world_;
    std::vector<Link> links_;
    std::vector<float> outgoing_;
    std::vector<float> incoming_;
    std::unique_ptr<Requests> requests_;
    std::thread::id owner_ = std::this_thread::get_id();
    std::size_t sent_bytes_ = 0;
    double waited_s_ = 0;
};

}  // namespace ptycho
