#include "devices/assignment.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

namespace ptycho {
namespace {

using backends::Visible;

/// In tenths, so that a driver's few megabytes do not reorder idle devices from run to run.
int coarse_load(const Visible& device) {
    const auto memory = device.total_bytes > 0 ? static_cast<int>(10 * device.used_bytes / device.total_bytes) : 0;
    return memory + std::max(device.busy_percent, 0) / 10;
}

/// By identity, and lower for the better: the less loaded, then the faster, then the one seen first.
using Preference = std::map<std::string, std::tuple<int, double, std::size_t>>;

Preference preference_of(const std::vector<DeviceView>& views) {
    Preference preference;
    for (const DeviceView& view : views)
        for (const Visible& device : view)
            preference.try_emplace(device.identity, coarse_load(device), -device.pixels_per_s, preference.size());
    return preference;
}

DeviceView listed_devices(const DeviceView& view, const std::vector<int>& ids) {
    DeviceView listed;
    for (const int id : ids) {
        const auto found = std::ranges::find(view, id, &Visible::index);
        if (found == view.end())
            throw DeviceError("device.ids: there is no device ", id, "; a rank sees only 0 to ", view.size() - 1,
                              ", numbered anew if the launcher hides some; list those, or set device.ids=all");
        listed.push_back(*found);
    }
    return listed;
}

/// Adds a rank to the least used device that it can reach, itself or by moving others along to make room. Doing so
/// for each rank gives the most even spread (an optimal semi-matching).
void seat_rank(std::size_t newcomer, const std::vector<DeviceView>& views, const Preference& preference,
               std::vector<std::optional<Visible>>& seats) {
    struct Move {
        std::size_t rank;
        const Visible* to;
        std::size_t users = 0;
    };
    std::map<std::string, Move> reached;
    std::vector<std::size_t> movers{newcomer};
    for (std::size_t next = 0; next < movers.size(); ++next) {
        for (const Visible& device : views[movers[next]]) {
            const auto [move, is_new] = reached.try_emplace(device.identity, Move{movers[next], &device});
            for (std::size_t rank = 0; is_new && rank < newcomer; ++rank) {
                if (!seats[rank] || seats[rank]->identity != device.identity) continue;
                movers.push_back(rank);
                ++move->second.users;
            }
        }
    }
    Move move = std::ranges::min_element(reached, {}, [&](const auto& entry) {
                    return std::pair(entry.second.users, preference.at(entry.first));
                })->second;
    while (const auto vacated = std::exchange(seats[move.rank], *move.to)) move = reached.at(vacated->identity);
}

}  // namespace

std::vector<DeviceView> allowed_devices(std::vector<DeviceView> views, const Config::Device& wanted) {
    const Preference preference = preference_of(views);
    if (wanted.count && !preference.empty() && *wanted.count > std::ssize(preference))
        throw DeviceError("device.ids asks for ", *wanted.count, " devices, but a node's ranks see ", preference.size(),
                          "; ask for fewer, or set device.ids=all");
    for (DeviceView& view : views) {
        if (!view.empty() && !wanted.ids.empty()) {
            view = listed_devices(view, wanted.ids);
            continue;
        }
        std::ranges::stable_sort(view, {}, [&](const Visible& device) { return preference.at(device.identity); });
        if (wanted.count && *wanted.count < std::ssize(view)) view.resize(*wanted.count);
    }
    return views;
}

Placement place_ranks(const std::vector<DeviceView>& views, const Config::Device& wanted) {
    const Preference preference = preference_of(views);
    const std::vector<DeviceView> allowed = allowed_devices(views, wanted);
    Placement placement;
    placement.devices.resize(views.size());
    for (std::size_t rank = 0, turn = 0; rank < views.size(); ++rank) {
        if (allowed[rank].empty()) continue;
        if (wanted.ids.empty())
            seat_rank(rank, allowed, preference, placement.devices);
        else
            placement.devices[rank] = allowed[rank][turn++ % wanted.ids.size()];
    }
    std::set<std::string> counted{"host"};  // the cores are busy whichever device stands for them
    for (const auto& device : placement.devices)
        if (device) counted.insert(device->identity);
    for (const DeviceView& view : allowed)
        for (const Visible& device : view)
            if (counted.insert(device.identity).second) placement.idle.push_back(device.name);
    return placement;
}

}  // namespace ptycho
