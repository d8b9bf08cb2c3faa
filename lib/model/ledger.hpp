#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

namespace ptycho {

/// Counts the memory that a back end holds. For use from one thread.
class Ledger {
public:
    /// Keeps some bytes on the books for as long as it lives.
    class Entry {
    public:
        Entry() = default;
        Entry(Ledger& ledger, std::size_t bytes) : ledger_(&ledger), bytes_(bytes) {
            ledger.held_ += bytes;
            ledger.peak_ = std::max(ledger.peak_, ledger.held_);
        }
        Entry(Entry&& other) noexcept : ledger_(other.ledger_), bytes_(std::exchange(other.bytes_, 0)) {}
        Entry& operator=(Entry&& other) noexcept {
            std::swap(ledger_, other.ledger_);
            std::swap(bytes_, other.bytes_);
            return *this;
        }
        ~Entry() {
            if (bytes_ > 0) ledger_->held_ -= bytes_;
        }

        [[nodiscard]] std::size_t bytes() const { return bytes_; }

    private:
        Ledger* ledger_ = nullptr;
        std::size_t bytes_ = 0;
    };

    [[nodiscard]] std::size_t held_bytes() const { return held_; }
    [[nodiscard]] std::size_t peak_bytes() const { return peak_; }

private:
    std::size_t held_ = 0;
    std::size_t peak_ = 0;
};

}  // namespace ptycho
