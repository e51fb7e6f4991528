// A program's allocations, and which of them a kernel can reach.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string_view>
#include <vector>

namespace autotune {

struct Allocation {
  enum class Kind : std::uint8_t {
    device,
    managed,  // the host may be using it, so it is saved only if the kernel can reach it
    host,     // pinned
    peer,     // on another GPU
    shared,   // with another process
  };

  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  Kind kind = Kind::device;
  const void* owner = nullptr;  // the context that it ends with, if any
};

class AddressMap {
 public:
  /// Replaces whatever started within it.
  void add(const Allocation& allocation);
  /// Removes those that start in the range.
  void remove(std::uint64_t address, std::uint64_t bytes = 1);
  void remove_owned_by(const void* owner);
  /// The one that holds `address`, or null.
  [[nodiscard]] Allocation* find(std::uint64_t address);

  /// By address.
  [[nodiscard]] std::vector<Allocation> all() const;

 private:
  std::map<std::uint64_t, Allocation> allocations_;
};

/// Which of the allocations, by index, the contents of one point into.
using PointerScan = std::function<std::vector<std::size_t>(const Allocation&)>;

struct MemoryToSave {
  std::vector<Allocation> allocations;
  std::string_view obstacle;  // memory that others can see change, if the kernel can reach any
};

/// All device memory, and the managed memory that `roots` lead to. `all` is sorted by address.
MemoryToSave memory_to_save(std::span<const Allocation> all, std::span<const std::uint64_t> roots,
                            const PointerScan& scan);

}  // namespace autotune
