#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/shape_inference.hpp"
#include "compile/compilers.hpp"
#include "core/spec.hpp"
#include "support/json.hpp"

namespace autotune {

struct InferenceRequest {
  std::string source;
  std::string kernel;  // If it is empty, the file must have only one.
  CompileOptions options;
  std::vector<std::string> named_sizes;      // The user says that these integers are sizes.
  std::optional<Dims> block;                 // It is known from a real launch.
  std::vector<std::string> parameter_types;  // They pick the kernel if its name has overloads.
};

/// A number, a pointer or a handle that the kernel takes, by itself or in a struct.
struct KernelInput {
  std::string name;
  ScalarField field;
  analysis::ArgumentUse use;
  bool is_used = false;
  std::optional<std::size_t> position;  // It indexes Signature::integers or Signature::buffers.

  /// Offsets, lengths and the counters that hand out places need values that only the program knows.
  [[nodiscard]] bool needs_program_data() const {
    return use.bounds_loops || (use.holds_indices && use.is_written);
  }
  [[nodiscard]] bool is_texture() const { return use.texture_access != nullptr; }
  [[nodiscard]] bool is_surface() const { return use.surface_access != nullptr; }
  /// Whether it points to structs of several types, which a spec can list.
  [[nodiscard]] bool has_struct_fields() const {
    const auto is_number = [](const ScalarField& member) { return !member.is_pointer && member.element; };
    return !field.element && !field.target.empty() && std::ranges::all_of(field.target, is_number);
  }
  [[nodiscard]] bool holds_integers() const {
    return field.element && !info(*field.element).is_float() && field.element != Element::boolean;
  }
};

struct KernelParameter {
  std::string name;
  std::vector<KernelInput> inputs;
  bool is_struct = false;
};

/// A spec, with what it was inferred from. Its members point into each other, so it can be moved but not
/// copied.
struct InferredSpec {
  Json json;
  std::unique_ptr<const Compiled> compiled;
  analysis::KernelCode code;
  std::vector<KernelParameter> parameters;  // There is one for each of the spec's "args".
  analysis::InferredShape shape;
};

/// Infers a spec from the kernel's types and code, never from its names. Whatever the code does not determine
/// is left open: see spec/open_fields.hpp. Throws BadInput if the kernel does not compile.
InferredSpec infer_spec(Compilers& compilers, const InferenceRequest& request, const Gpu& gpu);

}  // namespace autotune
