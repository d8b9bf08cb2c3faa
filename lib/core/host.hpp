#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

/// What Linux lets this process use.
namespace ptycho {

/// The node's available memory, or less if the process's cgroup or one of its parents has less left.
/// `root` is the folder that holds proc and sys.
std::size_t available_memory_bytes(const std::filesystem::path& root = "/");

/// The most memory that this process has had resident.
std::size_t peak_resident_bytes();

/// Arrays of that size and more go back to the system when freed. Otherwise each thread's heap keeps tens of MiB.
void return_freed_memory(std::size_t from_bytes);

/// For memory not yet touched. It spares page faults, and the address translation of arrays that are streamed.
void prefer_huge_pages(void* start, std::size_t bytes);

/// The cores in the affinity mask.
std::vector<int> allowed_cores();

/// A cgroup's limit on CPU time.
struct CpuQuota {
    std::size_t cgroup = 0;  ///< the same for all processes of the node that share the limit
    double cores = 0;
};

/// Those of the process's cgroup and of its parents.
std::vector<CpuQuota> cpu_quotas(const std::filesystem::path& root = "/");

std::string node_name();
std::string processor_name();

}  // namespace ptycho
