#include "compile/spec_inference.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "compile/launch_inference.hpp"
#include "compile/ptx.hpp"
#include "compile/source_unit.hpp"
#include "core/test_data.hpp"
#include "spec/open_fields.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// The field of a parameter that is a plain number or points to one, from the demangler's spelling of its
/// type.
std::optional<ScalarField> plain_field(std::string_view type, std::uint64_t bytes) {
  const auto strip = [&](std::string_view suffix) {
    const bool found = type.ends_with(suffix);
    if (found) type.remove_suffix(suffix.size());
    return found;
  };
  ScalarField field{.bytes = bytes, .is_pointer = strip("*")};
  strip(" volatile");
  field.points_to_const = strip(" const");
  field.element = parse_element(type);
  return field.element ? std::optional(field) : std::nullopt;
}

std::vector<std::string> parameter_names(const KernelInfo& kernel, const KernelName& name,
                                         const Sources& sources) {
  std::vector<Declaration> declarations = declared_kernels(sources);
  std::erase_if(declarations, [&](const Declaration& declaration) {
    return unqualified_name(declaration.name) != unqualified_name(name.plain) ||
           declaration.parameters.size() != kernel.parameter_types.size();
  });
  std::ranges::stable_partition(declarations, [&](const Declaration& declaration) {
    return declaration.name == name.plain &&
           (!name.parameters || declaration.signature().ends_with(*name.parameters));
  });
  std::vector<std::string> names;
  for (std::size_t i = 0; i < kernel.parameter_types.size(); ++i) {
    const std::string written = declarations.empty() ? "" : declarations.front().parameters[i].name;
    names.push_back(written.empty() ? fmt::format("arg{}", i + 1) : written);
  }
  return names;
}

/// Turns "gain.x" into "gain_x", and "weights[2]" into "weights_2".
std::string as_identifier(std::string path) {
  std::erase(path, ']');
  std::ranges::replace_if(path, [](char c) { return !is_identifier_char(c); }, '_');
  return path;
}

/// Returns a name for a size that does not clash with a keyword or a built-in variable of expressions.
std::string size_name(const std::string& name) {
  constexpr std::string_view taken =
      "and or not if else min max xor ceil_div next_pow2 waves carveout max_registers sm_count block_x "
      "block_y block_z grid_x grid_y grid_z";
  return mentions(taken, name) ? name + '_' : name;
}

KernelParameter parameter_of(std::size_t index, const std::string& name,
                             const std::vector<ScalarField>& fields,
                             const std::vector<analysis::ArgumentUse>& uses) {
  KernelParameter parameter{.name = name, .is_struct = fields.size() != 1 || !fields.front().name.empty()};
  for (const ScalarField& field : fields) {
    const auto overlaps = [&](const analysis::ArgumentUse& use) {
      return use.parameter == index && use.offset < field.offset + field.bytes &&
             field.offset < use.offset + use.bytes;
    };
    std::string own_name = field.name.empty() ? name : as_identifier(field.name);
    while (std::ranges::count(parameter.inputs, own_name, &KernelInput::name) > 0) own_name += '_';
    parameter.inputs.push_back({own_name, field, analysis::use_of(uses, index, field.offset, field.bytes),
                                std::ranges::any_of(uses, overlaps)});
  }
  return parameter;
}

/// Lists the integers and buffers for the tracer, and records each input's position in those lists.
analysis::Signature signature_of(std::vector<KernelParameter>& parameters) {
  analysis::Signature signature;
  for (KernelParameter& parameter : parameters) {
    for (KernelInput& input : parameter.inputs) {
      if (input.is_texture() || input.field.is_pointer) {
        int bytes = input.has_struct_fields() ? static_cast<int>(input.field.target_bytes) : 1;
        if (input.field.is_pointer && input.field.element)
          bytes = static_cast<int>(info(*input.field.element).bytes);
        const bool is_index = input.field.is_pointer && input.holds_integers() && input.use.holds_indices &&
                              !input.needs_program_data();
        input.position = signature.buffers.size();
        signature.buffers.push_back({input.use, bytes, is_index ? bytes : 0});
      } else if (input.holds_integers() && (input.use.steers || input.use.is_bound) && !input.is_surface() &&
                 input.field.enumerators.empty()) {
        input.position = signature.integers.size();
        signature.integers.push_back({size_name(input.name), input.use});
      }
    }
  }
  return signature;
}

/// The "range" of an enum's values. It is open if they have gaps, and null for any other type.
Json enum_range(const ScalarField& field) {
  std::set<std::int64_t> values;
  for (const auto& [name, value] : field.enumerators) values.insert(value);
  if (values.empty()) return {};
  const bool is_dense =
      *values.rbegin() < INT32_MAX && *values.rbegin() + 1 - std::ssize(values) == *values.begin();
  return is_dense ? Json::array({*values.begin(), *values.rbegin() + 1}) : Json(open_mark);
}

class ArgumentWriter {
 public:
  ArgumentWriter(analysis::InferredShape& shape, const std::vector<std::string>& named_sizes,
                 bool is_understood)
      : shape_(shape), named_sizes_(named_sizes), is_understood_(is_understood) {}

  Json argument(const KernelParameter& parameter) {
    Json fields = Json::array();
    for (const KernelInput& input : parameter.inputs) {
      Json& json = fields.emplace_back(Json{
          {"name", input.name}, {"type", input.field.element ? info(*input.field.element).name : open_mark}});
      if (input.is_texture() || input.is_surface()) {
        json.update(texture(input));
      } else if (input.has_struct_fields()) {
        json.erase("type");
        json.update(struct_array(input));
      } else {
        json.update(input.field.is_pointer ? buffer(input) : Json{{"value", scalar(input)}});
      }
    }
    return parameter.is_struct ? Json{{"name", parameter.name}, {"fields", fields}} : fields.front();
  }

 private:
  Json scalar(const KernelInput& input) {
    if (input.position) return shape_.variables[*input.position];
    if (input.field.element == Element::boolean) return input.use.steers ? Json(open_mark) : Json(true);
    if (!input.field.enumerators.empty()) return open_mark;
    if (!input.holds_integers()) return input.field.element ? Json(1.5) : Json(open_mark);
    if (std::ranges::count(named_sizes_, input.name) == 0) return 1;
    if (std::ranges::count(shape_.variables, input.name) == 0) shape_.variables.push_back(input.name);
    return input.name;
  }

  [[nodiscard]] Json count(const KernelInput& input) const {
    const std::optional<analysis::FittedFormula>& formula = shape_.counts[input.position.value()];
    return input.is_used || !is_understood_ ? json_of(formula) : Json(1);
  }

  /// The instructions widen every integer to 32 bits, and a surface's have no type. An array's shape never
  /// shows, since a read beyond it is no fault.
  [[nodiscard]] Json texture(const KernelInput& input) const {
    const analysis::Instruction& access =
        input.is_surface() ? *input.use.surface_access : *input.use.texture_access;
    constexpr std::array float_types{"float32", "float32", "float2", "float4", "float4"};
    const bool is_float = !input.is_surface() && !access.type.is_integer();
    Json json{{"type", is_float ? float_types.at(input.use.texture_channels) : open_mark}};
    const analysis::ArrayGeometry geometry = analysis::geometry_of(access);
    if (analysis::is_tex1d_fetch(access)) {
      json["count"] = count(input);
    } else {
      json["shape"] = Json::array_t(std::max(geometry.axes, 1), open_mark);
    }
    if (geometry.is_layered) json["layered"] = true;
    json[input.is_surface() ? "surface" : "texture"] = true;
    if (input.is_surface()) json["access"] = input.use.writes_surface ? "inout" : "in";
    return json;
  }

  /// The analysis does not tell the fields apart, so any integer may be an index, and any field may be left
  /// alone.
  [[nodiscard]] Json struct_array(const KernelInput& input) const {
    Json fields = Json::array();
    for (const ScalarField& member : input.field.target) {
      const ElementInfo& type = info(member.element.value());
      Json& json = fields.emplace_back(Json{{"name", as_identifier(member.name)}, {"type", type.name}});
      if (member.bytes > type.bytes) json["count"] = member.bytes / type.bytes;
      if (type.is_float() || member.element == Element::boolean) continue;
      if (input.use.holds_indices || input.use.bounds_loops) json["range"] = open_mark;
      if (Json range = enum_range(member); !range.is_null()) json["range"] = std::move(range);
    }
    return {{"count", count(input)},
            {"access", access(input) == std::string_view("in") ? "in" : "inout"},
            {"fields", fields}};
  }

  [[nodiscard]] const char* access(const KernelInput& input) const {
    const analysis::ArgumentUse& use = input.use;
    if (use.is_written) return use.is_read || !is_understood_ ? "inout" : "out";
    return input.field.points_to_const || is_understood_ ? "in" : "inout";
  }

  [[nodiscard]] Json buffer(const KernelInput& input) const {
    if (!input.field.element && !input.is_used && is_understood_)
      return {{"type", "uint8"}, {"count", 1}, {"access", "in"}};
    Json json{{"count", input.field.element ? count(input) : Json(open_mark)}, {"access", access(input)}};
    // A few elements that are updated in place are an accumulator. It starts at 0, as random data may hide a
    // maximum.
    const bool is_accumulator =
        json["access"] == "inout" && json["count"].is_number() && json["count"] <= most_accumulators;
    if (is_accumulator && !(input.holds_integers() && input.needs_program_data())) json["fill"] = 0;
    if (!input.holds_integers()) return json;
    if (Json range = enum_range(input.field.target.empty() ? ScalarField{} : input.field.target.front());
        !range.is_null() && json["access"] != "out" && input.field.target.size() == 1 &&
        !json.contains("fill")) {
      json["range"] = std::move(range);
      return json;
    }
    const ElementInfo& type = info(input.field.element.value());
    const bool is_wide_index = input.use.holds_indices && type.bytes >= 4;
    if (input.needs_program_data() || (is_wide_index && shape_.index_range.empty())) {
      json["range"] = open_mark;
    } else if (is_wide_index) {
      json["range"] = Json::array({0, shape_.index_range});
    } else if (input.use.holds_indices && type.lowest < 0) {
      json["range"] = Json::array({0, type.highest + 1});
    }
    return json;
  }

  analysis::InferredShape& shape_;
  const std::vector<std::string>& named_sizes_;
  bool is_understood_;  // If false, the kernel may use a pointer in an instruction that the analysis skips.
};

/// Gives a texture or a surface a texel for each thread, if it has as many axes. No lookup depends on that,
/// and a read beyond the edge is clamped.
void shape_arrays_like_threads(const Json& threads, Json& arguments) {
  for (Json& argument : arguments) {
    if (argument.contains("fields")) shape_arrays_like_threads(threads, argument["fields"]);
    const auto follows_block = [](const Json& side) {
      return side.dump().find("block_") != std::string::npos;
    };
    if (argument.contains("shape") && argument["shape"].size() == threads.size() &&
        !argument.contains("layered") && std::none_of(threads.begin(), threads.end(), follows_block))
      argument["shape"] = threads;
  }
}

Json symbol_of(const Symbol& symbol, const Sources& sources) {
  std::optional<Element> element;
  for (const SourceFile& file : sources.files()) {
    for (std::size_t i = 1; i < file.tokens.size() && !element; ++i) {
      if (file.tokens[i] != unqualified_name(symbol.name)) continue;
      if (const auto type = parse_data_type(file.tokens[i - 1])) element = type->element;
    }
  }
  Json json{{"name", symbol.name}, {"type", element ? info(*element).name : open_mark}};
  json["count"] = element ? Json(symbol.bytes / info(*element).bytes) : Json(open_mark);
  if (!symbol.is_constant) json["access"] = "inout";
  // An integer here is often a size, an offset or a counter, and the analysis does not follow it.
  if (element && !info(*element).is_float()) json["range"] = open_mark;
  return json;
}

std::string only_kernel(const Sources& sources, const std::string& source) {
  std::vector<std::string> names;
  for (const Declaration& declaration : declared_kernels(sources)) names.push_back(declaration.name);
  if (names.size() == 1) return names.front();
  if (names.empty()) throw BadInput("{} declares no __global__ function", source);
  throw BadInput("{} has several kernels; name one with --kernel: {}", source, fmt::join(names, ", "));
}

bool is_overloaded(const Sources& sources, const std::string& kernel) {
  return std::ranges::count(
             declared_kernels(sources), unqualified_name(kernel),
             [](const Declaration& declaration) { return unqualified_name(declaration.name); }) > 1;
}

/// Calls `compile` to learn the layout only if some parameter is not a plain number or a pointer to one.
std::vector<std::vector<ScalarField>> fields_of(
    const KernelInfo& kernel, const std::function<std::vector<std::vector<ScalarField>>()>& compile) {
  std::vector<std::vector<ScalarField>> fields;
  for (std::size_t i = 0; i < kernel.parameter_types.size(); ++i) {
    const std::optional<ScalarField> field =
        plain_field(kernel.parameter_types[i], kernel.parameter_bytes[i]);
    if (!field) return compile();
    fields.push_back({*field});
  }
  return fields;
}

}  // namespace

InferredSpec infer_spec(Compilers& compilers, const InferenceRequest& request, const Gpu& gpu) {
  Spec bare;
  bare.source = fs::absolute(request.source);
  bare.options = request.options;
  bare.baseline.block = usual_block(1);
  const SourceUnit unit(bare, compilers.toolkit, compilers.installation.headers());
  bare.kernel = request.kernel.empty() ? only_kernel(unit.sources(), request.source) : request.kernel;
  if (!request.parameter_types.empty() && is_overloaded(unit.sources(), bare.kernel))
    bare.kernel += fmt::format("({})", fmt::join(request.parameter_types, ", "));
  const CodeTarget target = unit.target(gpu.model);
  auto compiled = std::make_unique<const Compiled>(unit.compile(compilers.pool, bare.baseline, target).get());
  unit.require(*compiled, bare.baseline);
  const KernelInfo& kernel = compiled->kernel;
  analysis::KernelCode code = analysis::code_of(*compiled).value();

  const auto fields =
      fields_of(kernel, [&] { return unit.parameter_fields(compilers.pool, bare.baseline, target); });
  const std::vector<std::string> names = parameter_names(kernel, KernelName(bare.kernel), unit.sources());
  const std::vector<analysis::ArgumentUse> uses = analysis::find_argument_uses(code);
  std::vector<KernelParameter> parameters;
  parameters.reserve(names.size());
  for (std::size_t i = 0; i < names.size(); ++i)
    parameters.push_back(parameter_of(i, names[i], fields.at(i), uses));

  const WrittenLaunch written = request.block ? WrittenLaunch{.block = request.block}
                                              : find_written_launch(unit.sources(), unit.flags().defines,
                                                                    unqualified_name(bare.kernel));
  const GuessedBlock block = guess_block(kernel, code, written);
  // A capture's structs keep their real bytes, so they get no fields.
  for (KernelParameter& parameter : parameters) {
    for (KernelInput& input : parameter.inputs) {
      if (request.block) input.field.target.clear();
    }
  }
  analysis::Signature signature = signature_of(parameters);
  if (request.block) signature.thread_counts = {"threads_x", "threads_y", "threads_z"};
  analysis::InferredShape shape = analysis::infer_shape(code, kernel.blocks, signature, block.block);

  Json spec{{"name", unqualified_name(bare.kernel)},
            {"source", request.source},
            {"kernel", bare.kernel},
            {"sizes", nullptr},
            {"axes", Json::array()},
            {"args", Json::array()}};
  ArgumentWriter writer(shape, request.named_sizes, analysis::is_understood(code));
  for (const KernelParameter& parameter : parameters) spec["args"].push_back(writer.argument(parameter));
  for (const Symbol& symbol : kernel.symbols) {
    if (!symbol.is_initialized) spec["symbols"].push_back(symbol_of(symbol, unit.sources()));
  }
  add_launch(kernel, shape, block, written, spec);
  if (spec.contains("threads")) shape_arrays_like_threads(spec["threads"], spec["args"]);
  add_sizes(signature, shape, request.named_sizes, spec);
  return {std::move(spec), std::move(compiled), std::move(code), std::move(parameters), std::move(shape)};
}

}  // namespace autotune
