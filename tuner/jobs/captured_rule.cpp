#include "jobs/captured_rule.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "capture/data_sample.hpp"
#include "core/formulas.hpp"
#include "spec/open_fields.hpp"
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
      : inferred_(inferred),
        json_(inferred.json),
        own_(capture.launches.front()),
        values_(inferred, own_),
        counts_threads_(json_.contains("threads")) {
    for (const CapturedLaunch& launch : capture.launches) {
      if (launch.shape.block == own_.shape.block) launches_.push_back(&launch);
    }
  }

  bool fit() {
    if (own_.is_cooperative) json_["cooperative"] = true;
    fit_shared_bytes();
    const bool is_confirmed = (fits_all_launches() || fit_grid_stride()) && has_usable_axes();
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

  // A program may launch one block too many, as `n / 256 + 1` does, or several times too many by mistake. In
  // between, it is likelier that the analysis has missed some work.
  bool fits_all_launches() {
    for (const CapturedLaunch* launch : launches_) {
      for (std::size_t axis = 0; axis < 3; ++axis) {
        const std::int64_t real = sides_of(launch->shape.grid).at(axis);
        const std::int64_t needed = blocks_at(*launch, axis).value_or(INT32_MAX + std::int64_t{1});
        const bool may_be_surplus = axis < extent().size() && !has_result_for_each_block();
        if (real != needed && !(may_be_surplus && (real == needed + 1 || 2 * real >= 5 * needed)))
          return false;
      }
    }
    return true;
  }

  [[nodiscard]] bool has_result_for_each_block() const { return mentions(json_["args"].dump(), "grid_x"); }

  bool fit_grid_stride() {
    const std::optional<std::int64_t> needed = values_.of(extent()[0]);
    if (!inferred_.compiled->kernel.blocks.reads_grid_size || extent().size() > 1 || !needed ||
        own_.shape.grid.volume() != own_.shape.grid.x)
      return false;
    const std::int64_t real = launched(own_.shape, 0, counts_threads_);
    if (has_result_for_each_block()) {
      // The program reads one result for each of its own blocks.
      json_.erase("threads");
      counts_threads_ = false;
      extent() = Json::array({own_.shape.grid.x});
    } else if (*needed > real) {
      // At larger sizes the grid grows, so that no thread gets more work than the program gave it.
      extent()[0] = fmt::format("max(ceil_div({0}, {1}), min({0}, {2}))", text_of(extent()[0]),
                                (*needed - 1) / real + 1, real);
    }
    return true;
  }

  bool is_in_launch(const std::string& name) {
    return mentions(extent().dump() + json_.value("shared_bytes", Json()).dump(), name);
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
    const std::string shared_bytes = json_.value("shared_bytes", Json()).dump();
    std::erase_if(values_.sizes, [&](const NamedValue& size) { return !mentions(shared_bytes, size.name); });
    extent() = Json::array();
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const std::string name =
          fmt::format("{}_{}", counts_threads_ ? "threads" : "blocks", axis_name(static_cast<int>(axis)));
      values_.sizes.push_back({name, launched(own_.shape, axis, counts_threads_)});
      extent().push_back(name);
      if (!counts_threads_) continue;
      json_["where"].push_back(fmt::format("{0} % {1} == 0 and {0} % {2} == 0", name,
                                           sides_of(own_.shape.block).at(axis), block_names.at(axis)));
    }
  }

  /// Where the code does not give the formula, it is a small multiple of the block or of an integer. If
  /// several such fit, the largest serves. If none does, only the user knows.
  void fit_shared_bytes() {
    const std::int64_t real = own_.shape.shared_bytes;
    if (real == 0) return (void)json_.erase("shared_bytes");
    Json& bytes = json_["shared_bytes"];
    if (!inferred_.compiled->kernel.uses_dynamic_shared) bytes = real;
    if (const auto traced = bytes.is_null() ? std::nullopt : values_.of(bytes); traced && *traced <= 2 * real)
      return;
    std::vector<std::string> units = names_of(values_.sizes);
    units.emplace_back(own_.shape.block.volume() == own_.shape.block.x ? "block_x"
                                                                       : "block_x * block_y * block_z");
    std::string formula;
    for (const std::string& unit : units) {
      constexpr std::int64_t largest_multiple = 64;
      const std::int64_t multiple = real / std::max<std::int64_t>(values_.of(unit).value_or(1), 1);
      const std::string term = fmt::format("{} * {}", unit, multiple);
      const auto gives_real_bytes = [&](const CapturedLaunch* launch) {
        return LaunchValues(inferred_, *launch).of(term) == launch->shape.shared_bytes;
      };
      if (multiple > largest_multiple || !std::ranges::all_of(launches_, gives_real_bytes)) continue;
      formula = formula.empty() ? term : fmt::format("max({}, {})", formula, term);
    }
    bytes = formula.empty() ? open_mark : formula;
    if (formula.empty() && values_.sizes.empty()) bytes = real;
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

  const InferredSpec& inferred_;
  Json& json_;
  const CapturedLaunch& own_;
  LaunchValues values_;
  bool counts_threads_;
  std::vector<const CapturedLaunch*> launches_;  // They have the baseline's block.
};

}  // namespace

std::string_view bytes_of(const CapturedLaunch& launch, std::size_t parameter, const KernelInput& input) {
  return std::string_view(launch.arguments.at(parameter)).substr(input.field.offset, input.field.bytes);
}

LaunchValues::LaunchValues(const InferredSpec& inferred, const CapturedLaunch& launch) {
  const analysis::InferredShape& shape = inferred.shape;
  for (std::size_t i = 0; i < inferred.parameters.size(); ++i) {
    for (const KernelInput& input : inferred.parameters[i].inputs) {
      if (!input.position || input.field.is_pointer || input.is_texture()) continue;
      // A larger integer is a seed or a mask, and is treated like a negative one.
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
