#include "observe/address_map.hpp"

#include <algorithm>

namespace autotune {

void AddressMap::add(const Allocation& allocation) {
  if (allocation.bytes == 0) return;
  remove(allocation.address, allocation.bytes);
  allocations_[allocation.address] = allocation;
}

void AddressMap::remove(std::uint64_t address, std::uint64_t bytes) {
  allocations_.erase(allocations_.lower_bound(address), allocations_.lower_bound(address + bytes));
}

void AddressMap::remove_owned_by(const void* owner) {
  std::erase_if(allocations_, [&](const auto& entry) { return entry.second.owner == owner; });
}

Allocation* AddressMap::find(std::uint64_t address) {
  auto above = allocations_.upper_bound(address);
  if (above == allocations_.begin()) return nullptr;
  Allocation& below = (--above)->second;
  return address - below.address < below.bytes ? &below : nullptr;
}

std::vector<Allocation> AddressMap::all() const {
  std::vector<Allocation> sorted;
  sorted.reserve(allocations_.size());
  for (const auto& entry : allocations_) sorted.push_back(entry.second);
  return sorted;
}

MemoryToSave memory_to_save(std::span<const Allocation> all, std::span<const std::uint64_t> roots,
                            const PointerScan& scan) {
  using Kind = Allocation::Kind;
  std::vector<std::size_t> open;
  if (std::ranges::count(all, Kind::device, &Allocation::kind) < std::ssize(all)) {
    for (const std::uint64_t root : roots) {
      const auto above = static_cast<std::size_t>(
          std::ranges::upper_bound(all, root, {}, &Allocation::address) - all.begin());
      if (above > 0 && root - all[above - 1].address < all[above - 1].bytes) open.push_back(above - 1);
    }
  }
  std::vector<bool> is_reached(all.size());
  while (!open.empty()) {
    const std::size_t index = open.back();
    open.pop_back();
    if (is_reached[index]) continue;
    is_reached[index] = true;
    if (all[index].kind == Kind::host) return {{}, "pinned host memory"};
    if (all[index].kind == Kind::peer) return {{}, "another GPU's memory"};
    if (all[index].kind == Kind::shared) return {{}, "memory that is shared with another process"};
    for (const std::size_t next : scan(all[index])) open.push_back(next);
  }
  MemoryToSave memory;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i].kind == Kind::device || is_reached[i]) memory.allocations.push_back(all[i]);
  }
  return memory;
}

}  // namespace autotune
