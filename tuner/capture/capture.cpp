#include "capture/capture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "analysis/symbol_names.hpp"
#include "support/text.hpp"

namespace autotune {

std::string as_code(const Dims& dims) {
  if (dims.z > 1) return fmt::format("dim3({}, {}, {})", dims.x, dims.y, dims.z);
  return dims.y > 1 ? fmt::format("dim3({}, {})", dims.x, dims.y) : std::to_string(dims.x);
}

Shape shape_of(const Launch& launch) { return {launch.grid, launch.config.block, launch.shared_bytes}; }

std::string to_string(const Shape& shape) {
  return fmt::format("<<<{}, {}{}>>>", as_code(shape.grid), as_code(shape.block),
                     shape.shared_bytes > 0 ? fmt::format(", {}", shape.shared_bytes) : "");
}

std::uint64_t CapturedLaunch::bytes() const {
  std::uint64_t total = 0;
  for (const CapturedRegion& region : regions) total += region.range.bytes;
  return total;
}

bool CapturedLaunch::changes_memory() const {
  return std::ranges::any_of(regions, &CapturedRegion::has_changed);
}

std::optional<std::size_t> CapturedLaunch::region_at(std::uint64_t address) const {
  for (const std::uint64_t within : {address, address - 1}) {
    const auto found = std::ranges::find_if(
        regions, [&](const CapturedRegion& region) { return !region.array && region.range.holds(within); });
    if (found != regions.end()) return found - regions.begin();
  }
  return std::nullopt;
}

std::vector<ArgumentPointer> possible_pointers(const std::vector<std::string>& arguments) {
  std::vector<ArgumentPointer> pointers;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    std::uint64_t word = 0;
    for (std::size_t at = 0; at + sizeof word <= arguments[i].size(); at += sizeof word) {
      std::memcpy(&word, &arguments[i][at], sizeof word);
      if (word > UINT32_MAX) pointers.push_back({i, at, word});
    }
  }
  return pointers;
}

std::string Capture::name() const {
  constexpr std::size_t longest = 100;
  std::string name = unqualified_name(DemangledFunction(symbol).name).substr(0, longest);
  std::ranges::replace_if(name, [](char c) { return !is_identifier_char(c); }, '_');
  return is_identifier(name) ? name : "kernel_" + name;
}

std::set<std::string> Capture::chunks() const {
  std::set<std::string> all(code.begin(), code.end());
  for (const CapturedLaunch& launch : launches) {
    for (const CapturedRegion& region : launch.regions) {
      all.insert(region.before.begin(), region.before.end());
      all.insert(region.after.begin(), region.after.end());
    }
  }
  return all;
}

StoredBytes Capture::stored(const std::vector<std::string>& chunks, std::uint64_t offset,
                            std::uint64_t bytes) const {
  StoredBytes spans;
  for (const std::uint64_t end = offset + bytes; offset < end && !chunks.empty();
       offset += spans.back().bytes) {
    const std::uint64_t within = offset % chunk_bytes;
    spans.push_back(
        {file_of(chunks.at(offset / chunk_bytes)), within, std::min(chunk_bytes - within, end - offset)});
  }
  return spans;
}

}  // namespace autotune
