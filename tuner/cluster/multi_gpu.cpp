#include "cluster/multi_gpu.hpp"

#include <algorithm>
#include <deque>
#include <exception>
#include <future>
#include <map>
#include <mutex>

namespace autotune {
namespace {

/// The task queue that the GPUs of one model share. No GPU ever waits for another.
class GpuGroup {
 public:
  GpuGroup(GpuModel its_model, std::size_t kernels, std::size_t slots)
      : model(std::move(its_model)), tasks_(split_job(kernels, slots)), cards_(slots) {}

  void work(const GpuSlot& slot, const Warn& warn) {
    TaskRunner run_task;
    try {
      run_task = slot.open();
    } catch (const Unavailable& error) {
      if (lose_gpu() == 0) throw Unavailable("{} cannot be used: {}", slot.name, error.what());
      warn(fmt::format("{} is left out: {}", slot.name, error.what()));
      return;
    }
    while (const std::optional<Task> task = take()) {
      std::optional<KernelResults> results = run_task(*task, {});
      if (!results || task->part.is_whole()) continue;
      if (const std::vector<KernelResults> partial_results = submit_part(*task, std::move(*results));
          !partial_results.empty())
        run_task({task->kernel, {}}, partial_results);
    }
  }

  const GpuModel model;

 private:
  /// Returns how many GPUs are left.
  std::size_t lose_gpu() {
    const std::scoped_lock lock(mutex_);
    return --cards_;
  }

  std::optional<Task> take() {
    const std::scoped_lock lock(mutex_);
    return taken_ < tasks_.size() ? std::optional(tasks_[taken_++]) : std::nullopt;
  }

  /// Returns the results of all the kernel's parts, in order, if this part was the last to finish.
  std::vector<KernelResults> submit_part(const Task& task, KernelResults results) {
    const std::scoped_lock lock(mutex_);
    std::map<std::size_t, KernelResults>& parts = parts_[task.kernel];
    parts[task.part.index] = std::move(results);
    if (parts.size() < task.part.count) return {};
    std::vector<KernelResults> partial_results;
    partial_results.reserve(parts.size());
    for (auto& [index, part] : parts) partial_results.push_back(std::move(part));
    return partial_results;
  }

  const std::vector<Task> tasks_;

  std::mutex mutex_;  // guards what follows
  std::size_t cards_;
  std::size_t taken_ = 0;
  std::map<std::size_t, std::map<std::size_t, KernelResults>> parts_;  // by kernel and part
};

}  // namespace

void tune_on_gpus(const std::vector<GpuSlot>& slots, std::size_t kernels, const Warn& warn) {
  std::deque<GpuGroup> groups;
  std::vector<std::future<void>> threads;
  threads.reserve(slots.size());
  for (const GpuSlot& slot : slots) {
    const auto found = std::ranges::find(groups, slot.model, &GpuGroup::model);
    const auto alike = static_cast<std::size_t>(std::ranges::count(slots, slot.model, &GpuSlot::model));
    GpuGroup& group = found != groups.end() ? *found : groups.emplace_back(slot.model, kernels, alike);
    threads.push_back(std::async(std::launch::async, [&group, &slot, &warn] { group.work(slot, warn); }));
  }
  for (const std::future<void>& thread : threads) thread.wait();
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace autotune
