#include "jobs/captured_spec.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "analysis/symbol_names.hpp"
#include "capture/data_sample.hpp"
#include "capture/launch_tracer.hpp"
#include "capture/pointer_uses.hpp"
#include "core/test_data.hpp"
#include "core/verdict.hpp"
#include "jobs/captured_rule.hpp"
#include "spec/captured_files.hpp"
#include "spec/open_fields.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

std::uint64_t word_in(std::string_view bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes.data(), std::min(bytes.size(), sizeof word));
  return word;
}

Element unsigned_of(std::uint64_t bytes) {
  return parse_element(fmt::format("uint{}", 8 * bytes)).value_or(Element::uint8);
}

Json scalar_json(Element element, std::string_view bytes) {
  if (element == Element::boolean) return word_in(bytes) != 0;
  const std::string text = format_element(element, word_in(bytes));
  return Json::accept(text) ? Json::parse(text) : Json(text);
}

/// Replaces the inferred arguments and symbols of a spec with those of a real launch.
class CapturedArgumentWriter {
 public:
  CapturedArgumentWriter(const Capture& capture, InferredSpec& inferred, bool keeps_formulas)
      : capture_(capture),
        launch_(capture.launches.front()),
        inferred_(inferred),
        values_(inferred, launch_),
        reaches_(LaunchTracer(inferred.code, launch_).reaches()),
        keeps_formulas_(keeps_formulas) {
    for (const KernelParameter& parameter : inferred.parameters) {
      for (const KernelInput& input : parameter.inputs)
        follows_data_ = follows_data_ || input.use.holds_indices || input.use.bounds_loops;
    }
  }

  void write() {
    for (std::size_t i = 0; i < inferred_.parameters.size(); ++i) {
      const KernelParameter& parameter = inferred_.parameters[i];
      for (std::size_t k = 0; k < parameter.inputs.size(); ++k) {
        const KernelInput& input = parameter.inputs[k];
        Json& json = parameter.is_struct ? inferred_.json["args"][i]["fields"][k] : inferred_.json["args"][i];
        const std::string name = parameter.is_struct ? parameter.name + '.' + input.name : input.name;
        if (input.field.is_pointer || input.is_texture()) {
          write_pointer(name, input, word_in(bytes_of(launch_, i, input)), json);
        } else {
          write_scalar(input, bytes_of(launch_, i, input), json);
        }
      }
    }
    write_symbols();
  }

 private:
  [[noreturn]] void refuse(const std::string& name, std::string_view why) const {
    throw BadInput(
        "'{}' {}, which a spec cannot take from a capture; tune the capture itself, with `autotune --capture "
        "{}`",
        name, why, capture_.folder.string());
  }

  void write_scalar(const KernelInput& input, std::string_view bytes, Json& json) const {
    if (input.is_surface()) refuse(input.name, "is a surface");
    const Element element = input.field.element.value_or(unsigned_of(bytes.size()));
    json["type"] = info(element).name;
    const bool is_size =
        input.position && inferred_.json["sizes"][0].contains(json["value"].get<std::string>());
    if (!is_size) json["value"] = scalar_json(element, bytes);
  }

  [[nodiscard]] std::uint64_t texture_address(const std::string& name, std::uint64_t handle) const {
    const auto object = std::ranges::find(launch_.textures, handle, &TextureObject::handle);
    if (object == launch_.textures.end() || launch_.regions[object->buffer].array)
      refuse(name, "is a texture over a CUDA array");
    return launch_.regions[object->buffer].range.address + object->offset;
  }

  void write_pointer(const std::string& name, const KernelInput& input, std::uint64_t word, Json& json) {
    const std::uint64_t address = input.is_texture() ? texture_address(name, word) : word;
    const std::optional<std::size_t> index = launch_.region_at(address);
    if (!index) {
      if (address != 0 && input.is_used) refuse(name, "points to memory that the capture does not hold");
      json = {{"name", input.name}, {"null", true}};
      return;
    }
    const CapturedRegion& region = launch_.regions[*index];
    const bool has_only_numbers =
        analysis::is_understood(inferred_.code) && reads_only_numbers(input.field.element, input.use);
    if (region.holds_pointers && input.is_used && !has_only_numbers)
      refuse(name, "points to memory that holds pointers");
    if (const auto twin = buffers_.find(address); twin != buffers_.end()) {
      if (json.value("access", "in") != twin->second.json->value("access", "in"))
        (*twin->second.json)["access"] = "inout";
      // The one buffer is now used in two ways, so it gets data even if it seemed to be an output.
      if (!twin->second.json->contains("sample") && !twin->second.json->contains("file"))
        write_buffer(*twin->second.input, region, address, *twin->second.json);
      json = {{"name", input.name}, {input.is_texture() ? "texture" : "alias", twin->second.name}};
      return;
    }
    if (!json.contains("access")) json["access"] = "in";
    write_buffer(input, region, address, json);
    buffers_[address] = {name, &input, &json};
  }

  /// Finds how far a buffer is off alignment in the captured launch where it is least aligned. `address` is
  /// the buffer's in the first launch. No load needs more than 32 bytes of alignment, so the result is below
  /// that.
  [[nodiscard]] std::uint64_t misalignment_of(std::uint64_t address) const {
    std::uint64_t worst = 0;
    for (std::size_t i = 0; i < inferred_.parameters.size(); ++i) {
      for (const KernelInput& input : inferred_.parameters[i].inputs) {
        if (!input.field.is_pointer || word_in(bytes_of(launch_, i, input)) != address) continue;
        for (const CapturedLaunch& launch : capture_.launches) {
          const std::uint64_t bytes = word_in(bytes_of(launch, i, input)) % 32;
          if (std::countr_zero(bytes) < std::countr_zero(worst)) worst = bytes;
        }
      }
    }
    return worst;
  }

  /// Returns the formula of the count, in elements. It is empty if the code's does not fit the allocation.
  [[nodiscard]] std::string count_formula(const KernelInput& input, Element element,
                                          std::int64_t available) const {
    const auto& formula = inferred_.shape.counts.at(input.position.value());
    if (!input.is_used && analysis::is_understood(inferred_.code)) return "1";
    if (!keeps_formulas_ || !formula) return {};
    // For a pointer to a struct, the analysis counts bytes.
    const bool counts_bytes = !input.field.element && info(element).bytes > 1;
    const std::string text =
        counts_bytes ? fmt::format("ceil_div({}, {})", formula->text, info(element).bytes) : formula->text;
    const std::int64_t count = values_.of(text).value_or(-1);
    if (count <= 0 || count > available + available / 8 + 1024) return {};
    // Indices may reach anywhere in what the program allocated.
    return follows_data_ && !input.use.holds_indices ? fmt::format("max({}, {})", text, available) : text;
  }

  /// Whether the launch wrote to a buffer. One that repeats an earlier launch changes no byte, so a write
  /// that the trace is sure of counts too.
  [[nodiscard]] bool has_written(std::uint64_t address) const {
    return has_changed_buffer(capture_, address) ||
           std::ranges::any_of(reaches_, [&](const LaunchTracer::Reach& reach) {
             return reach.pointer.address == address && reach.is_surely_written;
           });
  }

  void write_buffer(const KernelInput& input, const CapturedRegion& region, std::uint64_t address,
                    Json& json) const {
    const std::uint64_t offset = address - region.range.address;
    const std::uint64_t room = region.range.bytes - offset;
    if (input.is_texture() && (input.use.texture_channels > 1 || json.contains("shape")))
      refuse(input.name, "is a texture with several channels or axes");
    std::optional<Element> element =
        input.is_texture() ? parse_element(json["type"].get<std::string>()) : input.field.element;
    const bool is_guessed = !element;
    if (is_guessed) {
      const auto& chunks = region.after.empty() ? region.before : region.after;
      element =
          room % 4 != 0
              ? Element::uint8
              : guess_float_type(read_sample(capture_.stored(chunks, offset, room))).value_or(Element::int32);
    }
    const std::uint64_t misalignment = input.is_texture() ? 0 : misalignment_of(address);
    if (is_guessed && misalignment % info(*element).bytes != 0) element = Element::uint8;
    const std::size_t width = info(*element).bytes;
    if (misalignment > 0 && misalignment % width == 0) json["misalignment"] = misalignment;
    const auto available = static_cast<std::int64_t>(room / width);
    std::string formula = count_formula(input, *element, available);
    if (formula.empty()) formula = std::to_string(available);
    const auto count = static_cast<std::uint64_t>(values_.of(formula).value());
    json["type"] = info(*element).name;
    json["count"] = Json::accept(formula) ? Json::parse(formula) : Json(formula);
    const bool is_output = json["access"] == "out";
    // An error flag or an optional output would look like an output that the baseline forgot.
    if (is_output && !has_written(address)) json["access"] = "inout";
    if (is_guessed && json["access"] != "in") json.update({{"rtol", 0}, {"atol", 0}});
    json.erase("fill");
    json.erase("range");
    // An array may hold the results of an earlier launch, which would hide a skipped element. A flag or a
    // total keeps the value that the program starts it with.
    if (json["access"] == "out" || (is_output && count > most_accumulators)) return;
    std::string bytes = contents(region, offset, std::min(count * width, room));
    bytes.resize(count * width);
    write_data(input, *element, is_guessed, bytes, json);
  }

  /// The real data is what is timed. Made-up data, for other sizes and for probes, has to stay as valid.
  static void write_data(const KernelInput& input, Element element, bool is_guessed, const std::string& bytes,
                         Json& json) {
    const auto [lowest, highest, is_ascending] = summarize_values(bytes, element);
    const bool is_float = info(element).is_float();
    const bool is_zero = bytes.find_first_not_of('\0') == std::string::npos;
    const bool steers = input.use.holds_indices || input.use.bounds_loops || (is_guessed && !is_float);
    if (is_zero && json["access"] == "inout" &&
        (steers || bytes.size() <= most_accumulators * info(element).bytes)) {
      json["fill"] = 0;
    } else if (steers && !is_float &&
               ((input.use.bounds_loops && is_ascending) || std::max(-lowest, highest) >= 0x1p53)) {
      json["file"] = keep_captured_file(bytes, element);
    } else {
      // An input of zeros would show nothing, unless its values are indices.
      if (!is_zero || steers || json["access"] != "in") json["sample"] = keep_captured_file(bytes, element);
      if (steers && !is_float)
        json["range"] = {static_cast<std::int64_t>(lowest), static_cast<std::int64_t>(highest) + 1};
      if (steers && is_float && lowest < highest) json["range"] = {lowest, highest};
    }
  }

  // A variable usually holds settings, so it keeps its real value on every probe.
  void write_symbols() {
    const Json inferred = inferred_.json.value("symbols", Json::array());
    inferred_.json.erase("symbols");
    for (const Symbol& symbol : inferred_.compiled->kernel.symbols) {
      const auto region = std::ranges::find_if(launch_.regions, [&](const CapturedRegion& other) {
        return !other.variable.empty() && demangle(other.variable) == symbol.name &&
               other.range.bytes == symbol.bytes;
      });
      const auto guess =
          std::ranges::find_if(inferred, [&](const Json& other) { return other["name"] == symbol.name; });
      if (region == launch_.regions.end()) {
        if (guess != inferred.end()) inferred_.json["symbols"].push_back(*guess);
        continue;
      }
      if (region->holds_pointers) refuse(symbol.name, "holds pointers");
      const Element element =
          parse_element(guess != inferred.end() ? (*guess)["type"].get<std::string>() : "")
              .value_or(Element::uint8);
      inferred_.json["symbols"].push_back(
          {{"name", symbol.name},
           {"type", info(element).name},
           {"count", symbol.bytes / info(element).bytes},
           {"access", region->has_changed() ? "inout" : "in"},
           {"file", keep_captured_file(contents(*region, 0, symbol.bytes), element)}});
    }
  }

  [[nodiscard]] std::string contents(const CapturedRegion& region, std::uint64_t offset,
                                     std::uint64_t bytes) const {
    std::string all;
    for (const FileSpan& span : capture_.stored(region.before, offset, bytes))
      all += read_span(span.file, span.offset, span.bytes);
    return all;
  }

  struct WrittenBuffer {
    std::string name;
    const KernelInput* input = nullptr;
    Json* json = nullptr;
  };

  const Capture& capture_;
  const CapturedLaunch& launch_;
  InferredSpec& inferred_;
  LaunchValues values_;
  std::vector<LaunchTracer::Reach> reaches_;
  bool keeps_formulas_;
  bool follows_data_ = false;                       // Some address or loop depends on what a buffer holds.
  std::map<std::uint64_t, WrittenBuffer> buffers_;  // The key is the address.
};

}  // namespace

Json spec_from_capture(Compilers& compilers, InferenceRequest request, const Capture& capture,
                       const Gpu& gpu) {
  const CapturedLaunch& launch = capture.launches.front();
  const DemangledFunction function(capture.symbol);
  request.block = launch.shape.block;
  if (request.kernel.empty()) {
    request.kernel = function.name;
    request.parameter_types = function.parameter_types;
  }
  InferredSpec inferred = infer_spec(compilers, request, gpu);
  const KernelInfo& kernel = inferred.compiled->kernel;
  for (const CapturedLaunch& each : capture.launches) {
    if (inferred.json["name"] == unqualified_name(function.name) &&
        std::ranges::equal(kernel.parameter_bytes, each.arguments, {}, {}, &std::string::size))
      continue;
    throw BadInput(
        "the capture is of {}, and {} has {}; name the source and the flags that the program was built with",
        demangle(capture.symbol), request.source, demangle(kernel.entry));
  }
  if (launch.cluster != Dims{} && launch.cluster != kernel.resources.cluster) {
    throw BadInput(
        "its launch sets a cluster, which a spec takes only from __cluster_dims__; declare that, or tune "
        "the capture itself, with `autotune --capture {}`",
        capture.folder.string());
  }
  const bool is_confirmed = fit_rule_to_capture(capture, inferred);
  CapturedArgumentWriter(capture, inferred, is_confirmed).write();
  return std::move(inferred.json);
}

}  // namespace autotune
