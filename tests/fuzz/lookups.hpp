// What must hold of whatever a spec or a profile is accepted with.
#pragma once

#include <autotune/detail/select.hpp>

#include "fuzz/harnesses.hpp"
#include "output/header/header.hpp"
#include "profile/lookup/tables.hpp"
#include "profile/profile_json.hpp"

namespace autotune::fuzz {

/// Saving must not turn an entry into one that is refused, or into another.
inline void require_saving(const KernelProfile& entry) {
  const Json document = parse_json(format_json(json_of(entry)), "saved");
  const KernelProfile saved = read_entry(Field(document, "saved"));
  require(saved.rule == entry.rule && saved.baseline.config == entry.baseline.config, "an entry reads back");
  require(saved.sizes.size() == entry.sizes.size(), "saving loses no size");
}

inline void require_lookup(const detail::DeviceTable& target, const detail::Size& size) {
  std::optional<Config> config;
  try {
    config = detail::select(target, size);
  } catch (const Error&) {
    return;  // not even the baseline can launch it
  }
  require(config->grid.volume() > 0 && config->grid.x <= detail::max_grid_x && config->grid.y <= 65535 &&
              config->grid.z <= 65535,
          "a lookup gives a grid that a GPU takes");
  const Config computed = detail::by_formulas(target, *config->detail.choice, size, config->match);
  require(computed.grid == config->grid && computed.shared_bytes == config->shared_bytes,
          "the shortcut gives what the formulas do");
}

/// Looks the kernel up, and generates its header.
inline void require_use(const Spec& spec, const std::vector<StoredProfile>& entries) {
  const Tables tables(spec.name, spec.rule, spec.baseline, entries, Reach::any);
  const GpuModel gpu = entries.empty() ? GpuModel{"GPU", 90, 132} : entries.front().gpu;
  const detail::DeviceTable target = detail::target_for(tables.kernel(), gpu);
  for (const std::int64_t n : {0L, 1L, 1000L, 1L << 31, INT64_MAX}) {
    detail::Size size{};
    std::fill_n(size.begin(), spec.rule.axes.size(), n);
    require_lookup(target, size);
  }
  for (const Values& size : spec.sizes) require_lookup(target, spec.rule.axis_values(size));

  const auto header = accepted([&] { return generate_header({{&spec, entries}}); });
  require(!header || header->find('\0') == std::string::npos, "a header is text");
}

}  // namespace autotune::fuzz
