#include "cluster/multi_gpu.hpp"

#include <algorithm>
#include <deque>
#include <exception>
#include <future>
#include <map>
#include <mutex>

namespace autotune {
namespace {

/// The work of the cards of one model. No card ever waits for another.
class Team {
 public:
  Team(GpuModel its_model, std::size_t kernels, std::size_t cards)
      : model(std::move(its_model)), tasks_(split_job(kernels, cards)), cards_(cards) {}

  void work(const Card& card, const Warn& warn) {
    Tuner tuner;
    try {
      tuner = card.open();
    } catch (const Unavailable& error) {
      if (lose_card() == 0) throw Unavailable("{} cannot be used: {}", card.name, error.what());
      warn(fmt::format("{} is left out: {}", card.name, error.what()));
      return;
    }
    while (const std::optional<Task> task = take()) {
      std::optional<Findings> findings = tuner(*task, {});
      if (!findings || task->part.is_whole()) continue;
      if (const std::vector<Findings> heats = hand_in(*task, std::move(*findings)); !heats.empty())
        tuner({task->kernel, {}}, heats);
    }
  }

  const GpuModel model;

 private:
  /// Returns how many are left.
  std::size_t lose_card() {
    const std::scoped_lock lock(mutex_);
    return --cards_;
  }

  std::optional<Task> take() {
    const std::scoped_lock lock(mutex_);
    return taken_ < tasks_.size() ? std::optional(tasks_[taken_++]) : std::nullopt;
  }

  /// Returns all the kernel's parts, in order, if this was the last.
  std::vector<Findings> hand_in(const Task& task, Findings findings) {
    const std::scoped_lock lock(mutex_);
    std::map<std::size_t, Findings>& parts = parts_[task.kernel];
    parts[task.part.index] = std::move(findings);
    if (parts.size() < task.part.count) return {};
    std::vector<Findings> heats;
    heats.reserve(parts.size());
    for (auto& [index, part] : parts) heats.push_back(std::move(part));
    return heats;
  }

  const std::vector<Task> tasks_;

  std::mutex mutex_;  // guards what follows
  std::size_t cards_;
  std::size_t taken_ = 0;
  std::map<std::size_t, std::map<std::size_t, Findings>> parts_;  // by kernel and part
};

}  // namespace

void run_fleet(const std::vector<Card>& cards, std::size_t kernels, const Warn& warn) {
  std::deque<Team> teams;
  std::vector<std::future<void>> threads;
  threads.reserve(cards.size());
  for (const Card& card : cards) {
    const auto found = std::ranges::find(teams, card.model, &Team::model);
    const auto alike = static_cast<std::size_t>(std::ranges::count(cards, card.model, &Card::model));
    Team& team = found != teams.end() ? *found : teams.emplace_back(card.model, kernels, alike);
    threads.push_back(std::async(std::launch::async, [&team, &card, &warn] { team.work(card, warn); }));
  }
  for (const std::future<void>& thread : threads) thread.wait();
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace autotune
