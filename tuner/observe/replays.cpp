#include "observe/replays.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/burst_length.hpp"
#include "core/occupancy.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

constexpr const char* on_trial = "on trial";  // its reason is that trial's key

Outcome never_came_back() { return {Status::fault, "the program ended while it was on trial", {}}; }

bool is_fatal(const Trial& trial) { return trial.status == Status::fault || trial.status == Status::timeout; }

}  // namespace

void forgive_unfinished_trial(const Journal& journal) { journal.record(on_trial, {}); }

Replays::Replays(const Intercepted& launch, Replayer& replayer, const Journal& journal)
    : launch_(launch),
      replayer_(replayer),
      journal_(journal),
      unfinished_(journal.find(on_trial).value_or(Outcome{}).reason) {
  if (!unfinished_.empty()) journal_.record(unfinished_, never_came_back());
}

// A block that was fatal on one grid gets no try on another.
std::string Replays::key_of(const Launch& launch) const {
  const std::string block = to_string(launch.config.block);
  return launch.config.block == launch_.own.block ? fmt::format("{} on {}", block, to_string(launch.grid))
                                                  : block;
}

std::optional<Outcome> Replays::objection(const Trial& trial) const {
  if (shape_of(trial.launch) == launch_.own) return std::nullopt;
  const std::string key = key_of(trial.launch);
  if (const auto earlier = key == unfinished_ ? never_came_back() : journal_.find(key))
    return Outcome{earlier->status, fmt::format("it ended an earlier run ({})", earlier->reason), {}};
  if (trial.occupancy.blocks_per_sm == 0) return Outcome{Status::unlaunchable, trial.occupancy.obstacle, {}};

  // An array that is sized for the block would take a run of the program for each larger one.
  std::set<unsigned long long> fatal;
  for (const Trial& other : trials_) {
    const auto threads = other.launch.config.block.volume();
    if (is_fatal(other) && threads > launch_.own.block.volume() &&
        threads < trial.launch.config.block.volume())
      fatal.insert(threads);
  }
  if (fatal.size() < 2) return std::nullopt;
  return Outcome{Status::unlaunchable, "not tried, as two smaller blocks ended earlier runs", {}};
}

Outcome Replays::attempt(std::size_t index, const std::function<Outcome(const Shape&)>& step) {
  last_tried_ = index;
  const Launch& launch = trials_[index].launch;
  const std::string key = key_of(launch);
  journal_.record(on_trial, {Status::fault, key, {}});
  try {
    Outcome outcome = step(shape_of(launch));
    journal_.record(on_trial, {});
    return outcome;
  } catch (const FatalLaunch& fatal) {
    journal_.record(key, fatal.outcome);
    journal_.record(on_trial, {});
    trials_[index].take(fatal.outcome);
    throw;
  } catch (...) {
    journal_.record(on_trial, {});
    throw;
  }
}

Outcome Replays::check(std::size_t index) {
  return attempt(index, [&](const Shape& shape) { return replayer_.check(shape); });
}

double Replays::time_us(std::size_t index) {
  return attempt(index,
                 [&](const Shape& shape) { return Outcome{Status::ok, {}, {replayer_.time_us(shape)}}; })
      .samples_us.front();
}

std::size_t Replays::verify(const Launch& launch) {
  const auto known =
      std::ranges::find(trials_, shape_of(launch), [](const Trial& trial) { return shape_of(trial.launch); });
  if (known != trials_.end()) return static_cast<std::size_t>(known - trials_.begin());

  const std::size_t index = trials_.size();
  Trial trial{launch};
  trial.resources = launch_.resources;
  trial.occupancy = occupancy_of(launch_.gpu, launch_.resources, launch.config.block, launch.shared_bytes);
  const std::optional<Outcome> refused = objection(trial);
  trials_.push_back(std::move(trial));
  const Outcome outcome = refused ? *refused : check(index);
  trials_[index].take(outcome);
  return index;
}

Outcome Replays::compare(const Launch& a, const Launch& b) {
  const std::array indices{verify(a), verify(b)};
  for (const std::size_t index : indices) {
    const Trial& trial = trials_[index];
    if (trial.status != Status::ok && trial.status != Status::wrong) return {trial.status, trial.reason, {}};
  }
  const auto expect = [&](const Shape& shape) {
    replayer_.expect(shape);
    return Outcome{};
  };
  (void)attempt(indices[0], expect);
  Outcome outcome = check(indices[1]);
  (void)attempt(0, expect);
  return outcome;
}

std::vector<Trial> Replays::screen(std::span<const Point> points) {
  std::vector<Trial> screened;
  for (const Point& point : points) {
    const std::size_t index = verify(reshaping_->launch_at(point));
    if (trials_[index].status == Status::ok && !trials_[index].timing) {
      Outcome timed{Status::ok, {}, {time_us(index)}};
      while (timed.samples_us.size() < 3 && timed.samples_us.front() < long_launch_us)
        timed.samples_us.push_back(time_us(index));
      trials_[index].take(timed);
    }
    screened.push_back(trials_[index]);
  }
  return screened;
}

std::vector<Outcome> Replays::sample(std::span<const std::size_t> indices, int rounds) {
  std::vector<Outcome> outcomes(indices.size());
  for (std::size_t i = 0; i < indices.size(); ++i) outcomes[i] = check(indices[i]);
  for (std::size_t round = 0; std::cmp_less(round, rounds); ++round) {
    for (std::size_t turn = 0; turn < indices.size(); ++turn) {
      const std::size_t i = (turn + round) % indices.size();
      if (outcomes[i].status == Status::ok) outcomes[i].samples_us.push_back(time_us(indices[i]));
    }
  }
  return outcomes;
}

}  // namespace autotune
