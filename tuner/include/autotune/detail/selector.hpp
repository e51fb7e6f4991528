// Binds a kernel's tables to the GPUs of this process, once.
#pragma once

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <type_traits>
#include <vector>

#include <autotune/detail/built_for.hpp>
#include <autotune/detail/driver.hpp>
#include <autotune/detail/select.hpp>
#include <autotune/detail/size_index.hpp>

namespace autotune::detail {

inline bool switched_on(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0' && std::strcmp(value, "0") != 0;
}

inline constexpr int current_device = -1;

class Selector {
 public:
  explicit Selector(const Kernel& kernel, const DeviceBuild& build = {})
      : logging_(switched_on("AUTOTUNE_LOG")) {
    const Kernel usable{kernel.name, switched_on("AUTOTUNE_DISABLE") ? List<Table>{} : kernel.tables,
                        kernel.untuned};
    const std::vector<GpuModel>& gpus = Driver::instance().gpus();
    std::size_t most_sizes = 0;
    for (const GpuModel& gpu : gpus) {
      targets_.push_back(target_in_build(usable, gpu, build));
      one_model_ = one_model_ && gpu == gpus.front();
      if (targets_.back().table->sizes.size > most_sizes) most_sizes = targets_.back().table->sizes.size;
    }
    if (gpus.empty()) targets_.push_back(target_for(usable, {}));
    if (logging_) logged_ = std::vector<std::atomic<bool>>(targets_.size() * (most_sizes + 1));
    if (logging_) return;
    for (const DeviceTable& target : targets_) indexes_.emplace_back(target);
    if (one_model_) current_index_ = indexes_.front();
  }
  Selector(const Selector&) = delete;
  Selector& operator=(const Selector&) = delete;

  template <class... Sizes>
  [[gnu::always_inline]] Config operator()(int device, Sizes... sizes) const {
    static_assert(sizeof...(Sizes) >= 1 && sizeof...(Sizes) <= max_axes, "a lookup takes one to four sizes");
    static_assert((std::is_integral_v<Sizes> && ...), "sizes are integers");
    constexpr int axes = sizeof...(Sizes);
    if constexpr (axes == 1) {
      const auto size = static_cast<std::int64_t>((sizes, ...));
      const auto ordinal = static_cast<std::size_t>(device);
      if (device == current_device || ordinal < indexes_.size()) {
        const SizeIndex& index = device == current_device ? current_index_ : indexes_[ordinal];
        if (const auto* step = index.find(size); __builtin_expect(step != nullptr, 1))
          return index.config(*step, size);
      }
    }
    // The result is copied by member. If the call wrote it in place, the fast path would use memory too.
    const Config c = checked(device, {static_cast<std::int64_t>(sizes)...}, axes);
    return {
        {c.grid.x, c.grid.y, c.grid.z}, {c.block.x, c.block.y, c.block.z}, c.shared_bytes, c.match, c.detail};
  }

  /// The slow path of operator(). It checks its arguments, and calls `select` without the index.
  [[nodiscard, gnu::noinline]] Config checked(int device, const Size& size, int axes) const {
    const Driver& driver = Driver::instance();
    if (device == current_device) device = one_model_ ? 0 : driver.current_device();
    if (driver.gpus().empty() && device > 0) device = 0;
    if (device < 0 || static_cast<std::size_t>(device) >= targets_.size()) {
      throw Error("there is no device " + std::to_string(device) + "; this process sees " +
                  std::to_string(driver.gpus().size()));
    }
    const DeviceTable& target = targets_[static_cast<std::size_t>(device)];
    if (axes != target.table->rule->axis_count) {
      throw Error(std::string(target.name) + " takes " + std::to_string(target.table->rule->axis_count) +
                  " sizes (its spec's axes), not " + std::to_string(axes));
    }
    const Config config = select(target, size);
    if (logging_) explain_once(device, config);
    return config;
  }

 private:
  DeviceTable target_in_build(const Kernel& kernel, const GpuModel& gpu, const DeviceBuild& build) const {
    const DeviceTable target = target_for(kernel, gpu);
    const std::string difference = mismatch(*target.table, build);
    if (difference.empty() || target.table->sizes.size == 0) return target;
    if (targets_.empty() || !(gpu == Driver::instance().gpus().front())) {
      (void)std::fprintf(
          stderr,
          "autotune: warning: %s was tuned %s, and this program is not built so; it gets the "
          "baseline. Build it so, or tune it with the program's -arch and -rdc flags in --flag.\n",
          kernel.name, difference.c_str());
    }
    return target_for({kernel.name, {}, kernel.untuned}, gpu);
  }

  void explain_once(int device, const Config& config) const {
    const Table& table = *config.detail.target->table;
    std::size_t index = 0;
    while (index < table.sizes.size && &table.sizes[index].choice != config.detail.choice) ++index;
    if (logged_[index * targets_.size() + static_cast<std::size_t>(device)].exchange(true)) return;

    const auto text = [&](const Size& size) {
      std::string result = std::to_string(size[0]);
      for (int axis = 1; axis < table.rule->axis_count; ++axis) result += ", " + std::to_string(size[axis]);
      return result;
    };
    std::string why = "the nearest winner does not serve this size";
    if (index < table.sizes.size) {
      why = "tuned at (" + text(table.sizes[index].size) + ") on " + table.gpu;
    } else if (switched_on("AUTOTUNE_DISABLE")) {
      why = "AUTOTUNE_DISABLE is set";
    } else if (table.sizes.size == 0) {
      why = Driver::instance().gpus().empty() ? "no GPU is visible" : "no fresh profile fits this GPU";
    }
    (void)std::fprintf(stderr, "autotune: %s(%s) on device %d: grid %ux%ux%u, block %ux%ux%u, %s: %s\n",
                       config.detail.target->name, text(config.detail.size).c_str(), device, config.grid.x,
                       config.grid.y, config.grid.z, config.block.x, config.block.y, config.block.z,
                       to_string(config.match), why.c_str());
  }

  SizeIndex current_index_;           // answers nothing unless every device is the same model
  std::vector<DeviceTable> targets_;  // by device ordinal
  std::vector<SizeIndex> indexes_;    // likewise; empty when logging
  bool one_model_ = true;
  bool logging_;
  mutable std::vector<std::atomic<bool>> logged_;
};

}  // namespace autotune::detail
