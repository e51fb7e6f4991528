#include "engine/probes.hpp"

#include <algorithm>
#include <map>

#include "engine/allowed_size.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"
#include "model/verdict.hpp"

namespace autotune {
namespace {

constexpr std::int64_t largest_probe = std::int64_t{1} << 40U;

/// The least value in [1, largest_probe] for which `holds`, taken as monotonic, or 0.
template <class Predicate>
std::int64_t least_where(Predicate holds) {
  std::int64_t high = 1;
  while (high <= largest_probe && !holds(high)) high *= 2;
  if (high > largest_probe) return 0;
  for (std::int64_t low = high / 2; high - low > 1;) {
    const std::int64_t middle = low + (high - low) / 2;
    (holds(middle) ? high : low) = middle;
  }
  return high;
}

/// The spec's grid at any size, whatever its conditions say.
class Grids {
 public:
  explicit Grids(const Lab& lab) : spec_(unconditional(lab.spec)), geometry_(spec_, lab.gpu.model.sm_count) {}

  [[nodiscard]] Dims at(const Setting& setting, Values size, std::size_t axis, std::int64_t value) const {
    size[axis].value = value;
    return geometry_.place(setting, size, 0).launch.grid;
  }

  /// How much of an axis one block covers. A kernel that loops over an axis by itself steps by its block.
  [[nodiscard]] std::int64_t tile(const Setting& setting, const Values& size, std::size_t axis) const {
    const Dims first = at(setting, size, axis, 1);
    const std::int64_t next =
        least_where([&](std::int64_t value) { return at(setting, size, axis, value) != first; });
    return next > 1 ? next - 1 : setting.block.x;
  }

 private:
  static Spec unconditional(Spec spec) {
    spec.where.clear();
    spec.rule.max_grid = 0;
    return spec;
  }

  Spec spec_;
  Geometry geometry_;
};

/// Why a workload cannot be made at another size, or empty.
std::string obstacle(const Workload& workload, const Workload& tuned, std::uint64_t free_bytes) {
  for (std::size_t i = 0; i < workload.buffers.size(); ++i) {
    const Buffer& buffer = workload.buffers[i];
    const std::int64_t count = workload.baseline.counts[i];
    if (buffer.data.kind == Data::Kind::file && count != tuned.baseline.counts[i])
      return "its data comes from a file";
    if (buffer.is_symbol && count > tuned.baseline.counts[i]) return "a symbol would be too small";
  }
  return memory_needed(workload) > free_bytes ? "it does not fit the GPU" : "";
}

/// Makes the baseline's output at `size` the reference. Says why not, if it cannot.
std::string prepare(Lab& lab, const Values& size, const Workload& tuned, std::uint64_t free_bytes) try {
  const Lab::Candidate baseline = lab.candidate(lab.spec.baseline, size);
  if (baseline.trial.status != Status::ok) return baseline.trial.reason;
  Workload workload = lab.geometry.workload(baseline.placed, baseline.kernel, tuned.seed);
  workload.is_probe = true;
  if (std::string why = obstacle(workload, tuned, free_bytes); !why.empty()) return why;
  const Outcome outcome = lab.bench->prepare(workload);
  return outcome.status == Status::ok
             ? ""
             : fmt::format("the baseline is {}: {}", to_string(outcome.status), outcome.reason);
} catch (const BadInput& error) {
  return error.what();
}

/// Empty where a lookup would not use the setting at this size.
std::optional<Outcome> verify(Lab& lab, const Setting& setting, const Values& size) try {
  const Lab::Candidate candidate = lab.candidate(setting, size);
  if (candidate.trial.status != Status::ok) return std::nullopt;
  std::optional<Outcome> result;
  lab.bench->screen({lab.call(candidate)}, std::nullopt, [&](const Outcome& outcome) { result = outcome; });
  return result;
} catch (const BadInput&) {
  return std::nullopt;
}

/// A lookup cannot ask for the occupancy. It keeps a cooperative grid resident only by a cap of one wave, of
/// as many blocks as were resident at the tuned size.
bool may_outgrow_the_gpu(const LaunchRule& rule, const Setting& setting) {
  const auto grows = [&](const std::string& text) {
    return std::ranges::any_of(rule.axes, [&](const std::string& axis) { return mentions(text, axis); });
  };
  return rule.cooperative &&
         (grows(rule.shared_bytes) || (setting.waves != 1 && std::ranges::any_of(rule.extent, grows)));
}

}  // namespace

Probes probes_for(const Lab& lab, const Trial& trial, const Values& tuned_size) {
  const Setting& setting = trial.launch.setting;
  const std::size_t axes = lab.spec.rule.axes.size();
  const Grids grids(lab);
  std::vector<std::int64_t> own(axes);
  std::vector<std::int64_t> usual(axes);
  for (std::size_t axis = 0; axis < axes; ++axis) {
    own[axis] = grids.tile(setting, tuned_size, axis);
    usual[axis] = grids.tile(lab.spec.baseline, tuned_size, axis);
  }

  const auto meets_conditions = [&](const Values& size) {
    try {
      return lab.geometry.violated(setting, size).empty() &&
             lab.geometry.violated(lab.spec.baseline, size).empty();
    } catch (const BadInput&) {
      return false;  // A condition that cannot be evaluated rules the size out.
    }
  };
  // Where no size is allowed, the one that was wanted stays, so that the report can say what rules it out.
  const auto allowed = [&](const Values& size) {
    return round_up_to_allowed(size, tuned_size, axes, meets_conditions).value_or(size);
  };

  Probes probes;
  const auto add = [&](auto value_at) {
    Values size = tuned_size;
    for (std::size_t axis = 0; axis < axes; ++axis)
      size[axis].value = std::max<std::int64_t>(value_at(axis), 1);
    size = allowed(size);
    if (size != tuned_size && std::ranges::count(probes.sizes, size) == 0) probes.sizes.push_back(size);
  };
  constexpr std::array<std::array<std::int64_t, detail::max_axes>, detail::max_axes> primes{
      {{100003}, {521, 263}, {131, 67, 37}, {37, 19, 11, 7}}};
  add([](std::size_t) { return 1; });
  add([](std::size_t axis) { return axis % 2 == 0 ? 33 : 2; });
  add([&](std::size_t axis) { return 2 * own[axis] - 1; });
  add([&](std::size_t axis) { return 2 * own[axis] + 1; });
  add([&](std::size_t axis) { return primes.at(axes - 1).at(axis); });
  // A kernel with no bounds check passes only where its block divides the size: so does its baseline.
  add([&](std::size_t axis) { return usual[axis]; });
  add([&](std::size_t axis) { return 7 * usual[axis]; });
  // A condition such as "n >= 65536" may rule out all the small sizes.
  if (std::ranges::none_of(probes.sizes, meets_conditions))
    add([&](std::size_t axis) { return tuned_size[axis].value + 1; });

  const std::int64_t resident =
      std::int64_t{setting.waves} * trial.occupancy.blocks_per_sm * lab.gpu.model.sm_count;
  const std::int64_t cap = detail::grid_cap(CompiledRule(lab.spec.rule).view(), resident);
  for (std::size_t axis = 0; axis < axes && cap < detail::max_grid_x && !probes.capped; ++axis) {
    const std::int64_t binding =
        least_where([&](std::int64_t value) { return grids.at(setting, tuned_size, axis, value).x > cap; });
    if (binding == 0) continue;
    // Some threads take one more step than the others, and the last step is ragged.
    Values size = tuned_size;
    size[axis].value = binding + binding / 3;
    if (binding <= tuned_size[axis].value) {
      size[axis].value |= 1;
      // The cap was bound when it was tuned, so this one may be skipped.
      if (size = allowed(size); size != tuned_size) probes.sizes.push_back(size);
      break;
    }
    size[axis].value = (size[axis].value / usual[axis] + 1) * usual[axis];
    probes.capped = allowed(size);
  }
  return probes;
}

std::vector<std::string> probe(Lab& lab, const std::vector<Trial>& trials, const Values& tuned_size,
                               std::uint64_t seed, std::uint64_t free_bytes) {
  const Lab::Candidate baseline = lab.candidate(lab.spec.baseline, tuned_size);
  const Workload tuned = lab.geometry.workload(baseline.placed, baseline.kernel, seed);
  if (std::ranges::any_of(tuned.buffers, [](const Buffer& buffer) { return buffer.borrowed != 0; })) {
    return {trials.size(), "its arguments are fixed, so no other size can be probed"};
  }

  struct Duty {
    std::size_t trial;
    bool required;
  };
  std::map<Values, std::vector<Duty>> duties;
  std::vector<std::string> reasons(trials.size());
  for (std::size_t i = 0; i < trials.size(); ++i) {
    if (may_outgrow_the_gpu(lab.spec.rule, trials[i].launch.setting))
      reasons[i] = "at a larger size its cooperative grid might not be resident";
    const Probes probes = probes_for(lab, trials[i], tuned_size);
    for (const Values& size : probes.sizes) duties[size].push_back({i, false});
    if (probes.capped) duties[*probes.capped].push_back({i, true});
  }

  std::vector<bool> passed_one(trials.size());
  std::string last_obstacle = "the spec's conditions rule it out";
  for (auto& [size, wanted] : duties) {
    std::erase_if(wanted, [&](const Duty& duty) { return !reasons[duty.trial].empty(); });
    if (wanted.empty()) continue;
    const std::string why_not = prepare(lab, size, tuned, free_bytes);
    if (!why_not.empty()) last_obstacle = why_not;
    for (const auto [i, required] : wanted) {
      const auto outcome = why_not.empty() ? verify(lab, trials[i].launch.setting, size) : std::nullopt;
      if (outcome && outcome->status == Status::ok) {
        passed_one[i] = true;
      } else if (outcome) {
        reasons[i] =
            fmt::format("at {} it is {}: {}", to_string(size), to_string(outcome->status), outcome->reason);
      } else if (required) {
        reasons[i] =
            fmt::format("its grid cap could not be probed at {}: {}", to_string(size), last_obstacle);
      }
    }
  }
  for (std::size_t i = 0; i < trials.size(); ++i) {
    if (reasons[i].empty() && !passed_one[i]) reasons[i] = "no other size could be probed: " + last_obstacle;
  }
  return reasons;
}

}  // namespace autotune
