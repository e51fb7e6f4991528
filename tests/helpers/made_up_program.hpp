// A program's GPU memory, played by the heap, and captures of it.
#pragma once

#include <algorithm>
#include <functional>
#include <map>

#include "capture/memory_copier.hpp"
#include "core/architectures.hpp"

namespace autotune::test {

template <class T>
std::string raw(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class T>
std::string raw(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

class MadeUpProgram final : public ProgramMemory {
 public:
  explicit MadeUpProgram(const std::filesystem::path& folder) : folder_(folder), store_(folder) {
    std::filesystem::create_directories(folder);
  }

  /// Returns the address. Allocations start at multiples of 512, as the driver's do.
  std::uint64_t allocate(std::string bytes) {
    const std::uint64_t address = next_;
    next_ += (bytes.size() + 511) / 512 * 512 + gap;
    memory[address] = std::move(bytes);
    return address;
  }

  /// `effect` plays the launch.
  CapturedLaunch launch(
      const Shape& shape, std::vector<std::string> arguments, const std::function<void()>& effect = [] {}) {
    CapturedLaunch captured{
        .shape = shape, .arguments = std::move(arguments), .time_us = 10, .site = "app.cu:12"};
    MemoryCopier copier(*this, store_, captured);
    copier.copy_inputs();
    effect();
    copier.copy_results();
    return captured;
  }

  Capture capture(const std::string& symbol, std::vector<CapturedLaunch> launches,
                  std::string_view code = "no PTX") {
    return {folder_, symbol, describe_gpu("h100").model, "app", {store_.add(code)}, std::move(launches)};
  }

  std::optional<CapturedRegion> allocation_at(std::uint64_t address) override {
    for (const auto& [start, bytes] : memory) {
      if (const AddressRange range{start, bytes.size()}; range.holds(address)) return CapturedRegion{range};
    }
    return std::nullopt;
  }
  std::vector<AddressRange> mapped_ranges() override { return {{first_address, next_ - first_address + 1}}; }
  void read(const CapturedRegion& region, std::uint64_t offset, std::span<char> to) override {
    memory.at(region.range.address).copy(to.data(), to.size(), offset);
  }

  std::map<std::uint64_t, std::string> memory;
  std::uint64_t gap = 512;

 private:
  static constexpr std::uint64_t first_address = 0x7f0000000000;

  std::filesystem::path folder_;
  ChunkStore store_;
  std::uint64_t next_ = first_address;
};

}  // namespace autotune::test
