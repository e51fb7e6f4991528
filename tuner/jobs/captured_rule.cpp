#include "jobs/captured_rule.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "capture/data_sample.hpp"
#include "capture/launch_tracer.hpp"
#include "core/formulas.hpp"
#include "spec/open_fields.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

std::string text_of(const Json& expression) {
  return expression.is_string() ? expression.get<std::string>() : expression.dump();
}

/// The launch's own extent on an axis, in the unit that the analysis found.
std::int64_t launched(const Shape& shape, std::size_t axis, bool counts_threads) {
  return counts_threads ? threads_of(shape.grid, shape.block).at(axis) : sides_of(shape.grid).at(axis);
}

class RuleFitter {
 public:
  RuleFitter(const Capture& capture, InferredSpec& inferred)
      : capture_(capture),
        inferred_(inferred),
        json_(inferred.json),
        own_(capture.launches.front()),
        values_(inferred, own_),
        tracer_(inferred.code, own_),
        counts_threads_(json_.contains("threads")) {}

  bool fit() {
    if (own_.is_cooperative) json_["cooperative"] = true;
    fit_shared_bytes();
    tie_block_to_sizes();
    const bool loops = extent().size() == 1 && own_.shape.grid.volume() == own_.shape.grid.x &&
                       inferred_.compiled->kernel.blocks.reads_grid_size && tracer_.loops_over_grid();
    const auto is_past_a_count = [&](const CapturedLaunch& launch) { return reaches_past_a_count(launch); };
    const bool is_confirmed = (loops ? fit_grid_stride_loop() : fit_grid()) && !writes_past_a_count() &&
                              std::ranges::none_of(capture_.launches, is_past_a_count) && has_usable_axes();
    if (is_confirmed) {
      require_whole_blocks();
    } else {
      take_launch_as_size();
    }
    write_sizes(is_confirmed);
    return is_confirmed;
  }

 private:
  Json& extent() { return json_[counts_threads_ ? "threads" : "grid"]; }

  std::optional<std::int64_t> blocks_at(const CapturedLaunch& launch, std::size_t axis) {
    if (axis >= extent().size()) return 1;
    const std::optional<std::int64_t> value = LaunchValues(inferred_, launch).of(extent()[axis]);
    const std::int64_t side = counts_threads_ ? sides_of(launch.shape.block).at(axis) : 1;
    return value && *value > 0 ? std::optional((*value - 1) / side + 1) : std::nullopt;
  }

  template <class Fits>
  bool holds_at_all_launches(std::size_t axis, Fits fits) {
    return std::ranges::all_of(capture_.launches, [&](const CapturedLaunch& launch) {
      const std::optional<std::int64_t> needed = blocks_at(launch, axis);
      return needed && fits(std::int64_t{sides_of(launch.shape.grid).at(axis)}, *needed);
    });
  }

  bool fit_grid() {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (holds_at_all_launches(axis, std::equal_to{})) continue;
      if (axis >= extent().size() || is_open(extent()[axis])) return false;
      // A grid that is several times too large is the program's mistake. One that is less so may have work
      // that the analysis has missed.
      const auto is_surplus = [](std::int64_t real, std::int64_t needed) {
        return real == needed || 2 * real >= 5 * needed;
      };
      if (!mentions(json_["args"].dump(), "grid_x") && holds_at_all_launches(axis, is_surplus)) continue;
      // This is the rule of `n / 256 + 1`.
      extent()[axis] = text_of(extent()[axis]) + " + 1";
      if (!holds_at_all_launches(axis, std::equal_to{})) return false;
    }
    return true;
  }

  bool fit_grid_stride_loop() {
    const std::optional<std::int64_t> needed = values_.of(extent()[0]);
    const std::int64_t real = launched(own_.shape, 0, counts_threads_);
    if (!needed) return false;
    // The loop would take any grid, but an array with an element for each thread does not.
    if (!inferred_.shape.axes.front().is_checked) return fit_grid();
    if (size_block_results()) {
      // The program reads one result for each block, so only it can say how many blocks there are.
      json_.erase("threads");
      counts_threads_ = false;
      extent() = Json::array({"blocks_x"});
      values_.sizes.push_back({"blocks_x", own_.shape.grid.x});
    } else if (*needed > real) {
      // At larger sizes the grid grows, so that no thread gets more work than the program gave it.
      extent()[0] = fmt::format("max(ceil_div({0}, {1}), min({0}, {2}))", text_of(extent()[0]),
                                (*needed - 1) / real + 1, real);
    }
    return true;
  }

  /// Calls `visit(parameter, input)` for each of the kernel's inputs.
  template <class Visit>
  void for_each_input(Visit visit) const {
    for (std::size_t i = 0; i < inferred_.parameters.size(); ++i) {
      for (const KernelInput& input : inferred_.parameters[i].inputs) visit(i, input);
    }
  }

  /// Makes each buffer with a result for each block follow the grid. Returns false if there is none.
  bool size_block_results() {
    const std::vector<LaunchTracer::BlockResult> results = tracer_.block_results();
    for_each_input([&](std::size_t parameter, const KernelInput& input) {
      for (const auto& [pointer, bytes] : results) {
        if (pointer.argument != parameter || pointer.offset != input.field.offset || !input.position)
          continue;
        const auto count =
            bytes / static_cast<std::int64_t>(info(input.field.element.value_or(Element::uint8)).bytes);
        inferred_.shape.counts[*input.position] = {count <= 1 ? "grid_x" : fmt::format("grid_x * {}", count)};
      }
    });
    return !results.empty() || mentions(json_["args"].dump(), "grid_x");
  }

  /// A program may compute its block from a size, as in `<<<rows, columns>>>`. A lookup then serves only the
  /// sizes that its block covers.
  void tie_block_to_sizes() {
    const BlockAnalysis& blocks = inferred_.compiled->kernel.blocks;
    for_each_input([&](std::size_t parameter, const KernelInput& input) {
      if (blocks.freedom == BlockFreedom::any || !input.position || input.field.is_pointer ||
          input.is_texture())
        return;
      const std::string& name = inferred_.shape.variables[*input.position];
      const std::int64_t value = value_of(values_.sizes, name).value();
      for (int axis = 0; axis < blocks.thread_rank; ++axis) {
        const std::int64_t side = sides_of(own_.shape.block).at(axis);
        if (value < 0 || value > side) continue;
        using enum LaunchTracer::Excess;
        const LaunchTracer::Excess excess =
            tracer_.excess(parameter, input.field.offset, input.field.bytes, axis);
        if (excess == is_left_out || (excess == is_not_checked && value == side))
          json_["where"].push_back(
              fmt::format("{} {} {}", name, excess == is_left_out ? "<=" : "==", block_names.at(axis)));
      }
    });
  }

  /// The bytes that a buffer's inferred count gives it in a launch. It is 0 if the count is not known.
  [[nodiscard]] std::int64_t counted_bytes(const KernelInput& buffer, const LaunchValues& values) const {
    const auto& formula = inferred_.shape.counts[buffer.position.value()];
    const std::int64_t count = formula ? values.of(formula->text).value_or(0) : 0;
    return std::max<std::int64_t>(count, 0) *
           static_cast<std::int64_t>(info(buffer.field.element.value_or(Element::uint8)).bytes);
  }

  /// Whether the program's launch changed the bytes just past where the analysis has a buffer end.
  [[nodiscard]] bool writes_past_a_count() const {
    bool has_changed = false;
    for_each_input([&](std::size_t parameter, const KernelInput& input) {
      if (!input.field.is_pointer || !input.use.is_written || input.field.bytes != sizeof(void*)) return;
      const auto address =
          static_cast<std::uint64_t>(element_value(bytes_of(own_, parameter, input), Element::uint64));
      const auto counted = static_cast<std::uint64_t>(counted_bytes(input, values_));
      has_changed = has_changed || (counted > 0 && has_changed_buffer(capture_, address, counted));
    });
    return has_changed;
  }

  /// Whether a real launch uses more of a buffer than its count says. A count is fitted to made-up sizes,
  /// and those miss a branch such as `if (n > 100000)`.
  [[nodiscard]] bool reaches_past_a_count(const CapturedLaunch& launch) const {
    const std::vector<LaunchTracer::Reach> reaches = LaunchTracer(inferred_.code, launch).reaches();
    const LaunchValues values(inferred_, launch);
    bool is_past = false;
    for_each_input([&](std::size_t parameter, const KernelInput& input) {
      if (!input.field.is_pointer || !input.position) return;
      const std::int64_t counted = counted_bytes(input, values);
      for (const auto& [pointer, bytes, is_surely_written] : reaches) {
        if (pointer.argument == parameter && pointer.offset == input.field.offset && counted > 0)
          is_past = is_past || bytes > counted;
      }
    });
    return is_past;
  }

  bool is_in_launch(const std::string& name) {
    return mentions(
        extent().dump() + json_.value("shared_bytes", Json()).dump() + json_.value("where", Json()).dump(),
        name);
  }

  bool has_usable_axes() {
    const auto is_axis = [&](const NamedValue& size) { return is_in_launch(size.name); };
    return std::ranges::count_if(values_.sizes, is_axis) <= detail::max_axes &&
           std::ranges::none_of(values_.sizes, [&](const NamedValue& size) {
             return size.value < 0 && (is_axis(size) || is_in_a_count(size.name));
           });
  }

  [[nodiscard]] bool is_in_a_count(const std::string& name) const {
    return std::ranges::any_of(inferred_.shape.counts,
                               [&](const auto& count) { return count && mentions(count->text, name); });
  }

  /// A kernel with no bounds check runs off its data unless the block divides the threads.
  void require_whole_blocks() {
    for (std::size_t axis = 0; axis < inferred_.shape.axes.size(); ++axis) {
      const auto& [formula, counts_threads, is_checked] = inferred_.shape.axes[axis];
      if (formula && counts_threads && !is_checked)
        json_["where"].push_back(fmt::format("{} % {} == 0", formula->text, block_names.at(axis)));
    }
  }

  void take_launch_as_size() {
    const auto threads = threads_of(own_.shape.grid, own_.shape.block);
    const std::size_t rank = threads[2] > 1 ? 3 : 1 + static_cast<std::size_t>(threads[1] > 1);
    extent() = Json::array();
    std::erase_if(values_.sizes, [&](const NamedValue& size) { return !is_in_launch(size.name); });
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const std::string name = extent_size_name(counts_threads_, static_cast<int>(axis));
      if (!value_of(values_.sizes, name))
        values_.sizes.push_back({name, launched(own_.shape, axis, counts_threads_)});
      extent().push_back(name);
      if (!counts_threads_) continue;
      json_["where"].push_back(fmt::format("{0} % {1} == 0 and {0} % {2} == 0", name,
                                           sides_of(own_.shape.block).at(axis), block_names.at(axis)));
    }
  }

  /// Where the code does not give the formula, launches of two sizes may. Otherwise only the user knows.
  void fit_shared_bytes() {
    const std::int64_t real = own_.shape.shared_bytes;
    if (real == 0) return (void)json_.erase("shared_bytes");
    Json& bytes = json_["shared_bytes"];
    if (!inferred_.compiled->kernel.uses_dynamic_shared) bytes = real;
    if (const auto traced = bytes.is_null() ? std::nullopt : values_.of(bytes); traced && *traced <= 2 * real)
      return;
    bytes = open_mark;
    if (std::ranges::none_of(inferred_.shape.variables,
                             [&](const std::string& name) { return mentions(json_["args"].dump(), name); }))
      bytes = fmt::format("max({0}, ceil_div({0} * block_x * block_y * block_z, {1}))", real,
                          own_.shape.block.volume());
    const auto has_other_bytes = [&](const CapturedLaunch& launch) {
      return launch.shape.shared_bytes != real;
    };
    if (std::ranges::none_of(capture_.launches, has_other_bytes)) return;
    for (const NamedValue& size : values_.sizes) {
      const std::string term =
          fmt::format("{} * {}", size.name, real / std::max<std::int64_t>(size.value, 1));
      const auto gives_real_bytes = [&](const CapturedLaunch& launch) {
        return LaunchValues(inferred_, launch).of(term) == launch.shape.shared_bytes;
      };
      if (std::ranges::all_of(capture_.launches, gives_real_bytes)) bytes = term;
    }
  }

  void write_sizes(bool is_confirmed) {
    const std::vector<std::string> inferred_axes = json_.value("axes", std::vector<std::string>());
    const bool had_axes = json_.contains("axes");
    Values& sizes = values_.sizes;
    std::erase_if(sizes, [](const NamedValue& size) { return size.value < 0; });
    if (sizes.empty()) sizes.push_back({"n", 1});  // A lookup takes at least one size.
    const auto rank_of = [&](const NamedValue& size) {
      if (is_in_launch(size.name)) return 0;
      return is_confirmed && (!had_axes || std::ranges::count(inferred_axes, size.name) > 0) ? 1 : 2;
    };
    std::ranges::stable_sort(sizes, {}, rank_of);
    Json size = Json::object();
    json_["axes"] = Json::array();
    for (const NamedValue& each : sizes) {
      size[each.name] = each.value;
      if (json_["axes"].empty() || (rank_of(each) < 2 && json_["axes"].size() < detail::max_axes))
        json_["axes"].push_back(each.name);
    }
    if (json_["axes"].size() == size.size()) json_.erase("axes");
    json_["sizes"] = Json::array({size});
  }

  const Capture& capture_;
  InferredSpec& inferred_;
  Json& json_;
  const CapturedLaunch& own_;
  LaunchValues values_;
  LaunchTracer tracer_;
  bool counts_threads_;
};

}  // namespace

std::string_view bytes_of(const CapturedLaunch& launch, std::size_t parameter, const KernelInput& input) {
  return std::string_view(launch.arguments.at(parameter)).substr(input.field.offset, input.field.bytes);
}

bool has_changed_buffer(const Capture& capture, std::uint64_t address, std::uint64_t skipped_bytes) {
  const CapturedLaunch& launch = capture.launches.front();
  const std::optional<std::size_t> index = launch.region_at(address);
  if (!index) return false;
  const CapturedRegion& region = launch.regions[*index];
  const std::uint64_t from = address + skipped_bytes;
  std::uint64_t to = region.range.end();
  for (const ArgumentPointer& other : possible_pointers(launch.arguments))
    to = other.address > address ? std::min(to, other.address) : to;
  const auto sample = [&](const std::vector<std::string>& chunks) {
    return read_sample(capture.stored(chunks, from - region.range.address, to - from));
  };
  return from < to && region.has_changed() && sample(region.before) != sample(region.after);
}

LaunchValues::LaunchValues(const InferredSpec& inferred, const CapturedLaunch& launch) {
  const analysis::InferredShape& shape = inferred.shape;
  for (std::size_t i = 0; i < inferred.parameters.size(); ++i) {
    for (const KernelInput& input : inferred.parameters[i].inputs) {
      if (!input.position || input.field.is_pointer || input.is_texture()) continue;
      // A huge integer is a seed or a mask. It gets -1 here, since a negative value never becomes a size.
      const double value = element_value(bytes_of(launch, i, input), input.field.element.value());
      sizes.push_back({shape.variables[*input.position],
                       std::abs(value) < 0x1p48 ? static_cast<std::int64_t>(value) : -1});
    }
  }
  for (std::size_t axis = 0; axis < shape.axes.size(); ++axis) {
    const auto& [formula, counts_threads, is_checked] = shape.axes[axis];
    if (formula && !is_checked)
      sizes.push_back({formula->text, launched(launch.shape, axis, counts_threads)});
  }
  for (int axis = 0; axis < 3; ++axis) {
    launch_.push_back({block_names.at(axis), sides_of(launch.shape.block).at(axis)});
    launch_.push_back({fmt::format("grid_{}", axis_name(axis)), sides_of(launch.shape.grid).at(axis)});
  }
}

std::optional<std::int64_t> LaunchValues::of(const Json& expression) const try {
  if (is_open(expression)) return std::nullopt;
  Formulas formulas({});
  const int root = formulas.add(replace_identifiers(text_of(expression), [&](std::string_view name) {
    const std::optional<std::int64_t> value =
        value_of(sizes, name) ? value_of(sizes, name) : value_of(launch_, name);
    return value ? fmt::format("({})", *value) : std::string(name);
  }));
  return formulas.evaluate(root, {});
} catch (const BadInput&) {
  return std::nullopt;
}

bool fit_rule_to_capture(const Capture& capture, InferredSpec& inferred) {
  return RuleFitter(capture, inferred).fit();
}

}  // namespace autotune
