#pragma once

#include <string>
#include <vector>

#include "core/error.hpp"

namespace ptycho {

/// Something that a reconstruction needs is missing or unusable, though the scan can still be inspected.
class Obstacle : public InputError {
public:
    using InputError::InputError;
};

/// What was understood of a scan, and from where.
struct Notes {
    struct Fact {
        std::string name;
        std::string value;
        std::string source;
    };

    std::vector<Fact> facts;
    std::vector<std::string> warnings;
    std::vector<std::string> obstacles;

    void fact(std::string name, std::string value, std::string source) {
        facts.push_back({std::move(name), std::move(value), std::move(source)});
    }

    template <class... Parts>
    void warn(const Parts&... parts) {
        warnings.push_back(cat(parts...));
    }

    /// Notes an Obstacle that the work throws, so that all of them are reported at once.
    template <class Work>
    void attempt(Work work) {
        try {
            work();
        } catch (const Obstacle& obstacle) {
            obstacles.emplace_back(obstacle.what());
        }
    }
};

}  // namespace ptycho
