#include "engine/guess.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "model/text.hpp"

namespace autotune {
namespace {

using Names = std::initializer_list<std::string_view>;

struct Formal {
  std::string name;
  std::string type;  // without pointer and qualifiers
  bool is_pointer = false;
  bool is_const = false;
  bool is_texture = false;
  std::optional<Element> element;
  int lanes = 1;  // of a vector type
  std::string value;

  [[nodiscard]] bool is_integer() const {
    return !is_pointer && !is_texture && element && lanes == 1 && !info(*element).is_float() &&
           element != Element::boolean;
  }
  [[nodiscard]] bool is_called(Names names) const { return std::ranges::count(names, lower_case(name)) > 0; }
  [[nodiscard]] bool name_has(Names parts) const {
    return std::ranges::any_of(
        parts, [&](std::string_view part) { return lower_case(name).find(part) != std::string::npos; });
  }
};

/// Also takes CUDA's vector types: float4, uchar3, __half2.
void read_type(std::string_view type, Formal& formal) {
  const auto strip = [&](std::string_view suffix) {
    const bool found = type.ends_with(suffix);
    if (found) type.remove_suffix(suffix.size());
    return found;
  };
  formal.is_pointer = strip("*");
  strip(" volatile");
  formal.is_const = strip(" const");
  formal.type = type;
  formal.element = parse_element(type);
  if (formal.element || type.empty() || type.back() < '1' || type.back() > '4') return;
  formal.lanes = type.back() - '0';
  type.remove_suffix(1);
  const bool is_unsigned = type.starts_with('u');
  type.remove_prefix(is_unsigned ? 1 : 0);
  formal.element =
      parse_element(fmt::format("{}{}", is_unsigned ? "unsigned " : "", type == "longlong" ? "long" : type));
}

std::vector<Formal> formals_of(const KernelInfo& kernel, const KernelName& name, const Sources& sources) {
  std::vector<Declaration> declarations = declared_kernels(sources);
  std::erase_if(declarations, [&](const Declaration& declaration) {
    return unqualified_name(declaration.name) != unqualified_name(name.plain) ||
           declaration.parameters.size() != kernel.parameter_types.size();
  });
  std::ranges::stable_partition(declarations, [&](const Declaration& declaration) {
    return declaration.name == name.plain &&
           (!name.parameters || declaration.signature().ends_with(*name.parameters));
  });
  std::vector<Formal> formals(kernel.parameter_types.size());
  for (std::size_t i = 0; i < formals.size(); ++i) {
    const Declaration::Parameter written =
        declarations.empty() ? Declaration::Parameter{} : declarations.front().parameters[i];
    formals[i].name = written.name.empty() ? fmt::format("arg{}", i + 1) : written.name;
    formals[i].is_texture = mentions(written.type, "cudaTextureObject_t");
    read_type(kernel.parameter_types[i], formals[i]);
  }
  return formals;
}

/// The problem's sizes, which integer parameters take them, and how they make threads and elements.
struct Layout {
  std::vector<std::string> variables;
  std::vector<std::string> threads;
  std::string count;
  std::string rows;  // of a matrix that a one-dimensional kernel covers
};

Layout lay_out(std::vector<Formal>& formals, const KernelInfo& kernel) {
  const auto claim = [&](auto fits) {
    const auto found = std::ranges::find_if(
        formals, [&](const Formal& f) { return f.is_integer() && f.value.empty() && fits(f); });
    return found == formals.end() ? std::string() : found->value = found->name;
  };
  const auto could_be_size = [](const Formal& f) {
    return !f.name_has({"pitch", "stride", "offset", "shift", "iter", "seed", "step"}) &&
           !f.is_called({"ld", "lda", "ldb", "ldc"});
  };
  const auto rank = static_cast<std::size_t>(std::max(kernel.thread_rank, kernel.block_rank));
  std::array<std::string, 3> sides{
      claim([](const Formal& f) {
        return f.is_called({"w", "nx"}) || f.name_has({"width", "cols", "columns"});
      }),
      claim([](const Formal& f) {
        return f.is_called({"h", "ny"}) || f.name_has({"height", "rows"}) || (f.is_called({"m"}));
      }),
      rank == 3 ? claim([](const Formal& f) { return f.is_called({"d", "nz", "depth"}); }) : ""};
  if (rank == 1 && (sides[0].empty() || sides[1].empty())) {
    for (Formal& formal : formals) formal.value.clear();
    sides = {};
  }
  if (sides[0].empty()) sides[0] = claim([](const Formal& f) { return f.is_called({"n"}); });
  if (sides[0].empty())
    sides[0] = claim([](const Formal& f) { return f.name_has({"size", "count", "len", "num", "elem"}); });
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (sides.at(axis).empty()) sides.at(axis) = claim(could_be_size);
    if (sides.at(axis).empty()) sides.at(axis) = axis == 0 ? "n" : sides[0];
  }

  Layout layout;
  std::vector<std::string> factors;
  std::ranges::copy_if(sides, std::back_inserter(factors),
                       [](const std::string& side) { return !side.empty(); });
  layout.count = fmt::format("{}", fmt::join(factors, " * "));
  layout.threads = rank == 1 ? std::vector{layout.count} : factors;
  if (rank == 1) layout.rows = sides[1];
  // The inner dimension of a matrix product.
  if (const std::string k = rank == 2 ? claim([](const Formal& f) { return f.is_called({"k"}); }) : "";
      !k.empty()) {
    layout.count = fmt::format("max({0}, {2}) * max({1}, {2})", sides[0], sides[1], k);
    factors.push_back(k);
  }
  for (const Formal& formal : formals) {
    if (!formal.value.empty()) layout.variables.push_back(formal.name);
  }
  if (std::ranges::count(layout.variables, sides[0]) == 0) layout.variables.push_back(sides[0]);
  for (Formal& formal : formals) {
    const bool is_row_length =
        formal.name_has({"pitch", "stride"}) || formal.is_called({"ld", "lda", "ldb", "ldc"});
    if (factors.size() > 1 && formal.is_integer() && formal.value.empty() && is_row_length)
      formal.value = sides[0];
  }
  return layout;
}

Json scalar_value(const Formal& formal) {
  if (!formal.value.empty()) return formal.value;
  if (formal.element == Element::boolean) return true;
  if (formal.element && info(*formal.element).is_float()) return 1.5;
  return formal.name_has({"offset", "shift", "start", "begin", "first"}) ? 0 : 1;
}

Json argument_of(const Formal& formal, const Layout& layout) {
  Json json{{"name", formal.name},
            {"type", formal.element ? std::string(info(*formal.element).name) : formal.type}};
  if (formal.is_texture) {
    json.update({{"type", "float32"}, {"count", layout.count}, {"texture", true}});
  } else if (formal.is_pointer) {
    json["count"] = formal.lanes > 1 ? fmt::format("{} * {}", layout.count, formal.lanes) : layout.count;
    json["access"] = formal.is_const ? "in" : "inout";
    // Wide integers are often indices, and these are valid ones.
    const bool may_index =
        formal.element && !info(*formal.element).is_float() && info(*formal.element).bytes >= 4;
    if (may_index) json["range"] = Json::array({0, layout.count});
  } else if (formal.element && formal.lanes > 1) {
    json["fields"] = Json::array_t(static_cast<std::size_t>(formal.lanes),
                                   {{"type", json["type"]}, {"value", scalar_value(formal)}});
    json.erase("type");
  } else {
    json["value"] = scalar_value(formal);
  }
  return json;
}

Json symbol_of(const Symbol& symbol, const Sources& sources) {
  std::optional<Element> element;
  for (const SourceFile& file : sources.files()) {
    for (std::size_t i = 1; i < file.tokens.size() && !element; ++i) {
      if (file.tokens[i] == unqualified_name(symbol.name)) element = parse_element(file.tokens[i - 1]);
    }
  }
  const ElementInfo& type = info(element.value_or(symbol.bytes % 4 == 0 ? Element::float32 : Element::uint8));
  Json json{{"name", symbol.name}, {"type", type.name}, {"count", symbol.bytes / type.bytes}};
  if (!symbol.is_constant) json["access"] = "inout";
  if (!type.is_float()) json["range"] = {0, 2};
  return json;
}

/// Whether the kernel's body says `= blockIdx.x;` and never multiplies by blockDim, as one with a block for
/// each row does.
bool takes_a_row_a_block(const Sources& sources, const std::string& name) {
  for (const SourceFile& file : sources.files()) {
    const std::vector<std::string_view>& tokens = file.tokens;
    for (auto at = tokens.begin(); (at = std::find(at, tokens.end(), "__global__")) != tokens.end();) {
      const auto open =
          std::find_if(at, tokens.end(), [](auto token) { return token == "{" || token == ";"; });
      const bool is_it = open != tokens.end() && *open == "{" && std::find(at, open, name) != open;
      at = open;
      if (!is_it) continue;
      std::string body;
      for (int depth = 0; at != tokens.end() && (body.empty() || depth > 0); ++at) {
        depth += static_cast<int>(*at == "{") - static_cast<int>(*at == "}");
        body += *at;
      }
      const auto says = [&](const char* text) { return body.find(text) != std::string::npos; };
      return says("=blockIdx.x;") && !says("*blockDim.x") && !says("blockDim.x*");
    }
  }
  return false;
}

std::string only_kernel(const Sources& sources, const std::string& source) {
  std::vector<std::string> names;
  for (const Declaration& declaration : declared_kernels(sources)) names.push_back(declaration.name);
  if (names.size() == 1) return names.front();
  if (names.empty()) throw BadInput("{} declares no __global__ function", source);
  throw BadInput("{} has several kernels; name one with --kernel: {}", source, fmt::join(names, ", "));
}

}  // namespace

Json guess_spec(Workshop& workshop, const std::string& source, const std::string& named,
                const CompileOptions& options, const Gpu& gpu) {
  Spec bare;
  bare.source = fs::absolute(source);
  bare.options = options;
  bare.baseline.block = usual_block(1);
  const Unit unit(bare, workshop.toolkit, workshop.installation.headers());
  const std::string& kernel_name = bare.kernel = named.empty() ? only_kernel(unit.sources(), source) : named;
  const Compiled compiled = unit.compile(workshop.pool, bare.baseline, unit.target(gpu.model)).get();
  unit.require(compiled, bare.baseline);
  const KernelInfo& kernel = compiled.kernel;

  std::vector<Formal> formals = formals_of(kernel, KernelName(kernel_name), unit.sources());
  const Layout layout = lay_out(formals, kernel);
  // A few million elements. A square problem is smaller, as it is often a cubic amount of work.
  const auto factors = std::ranges::count(layout.count, '*') + 1;
  std::int64_t side = factors == 3 ? 128 : 1024;
  if (factors == 1) side = kernel.block_rank == 0 ? 1 << 20 : 1 << 22;
  Json size = Json::object();
  for (const std::string& variable : layout.variables) size[variable] = side;

  Json spec{{"name", unqualified_name(kernel_name)},
            {"source", source},
            {"kernel", kernel_name},
            {"sizes", Json::array({size})},
            {"args", Json::array()}};
  std::size_t widest = 4;
  for (const Formal& formal : formals) {
    spec["args"].push_back(argument_of(formal, layout));
    if (formal.is_pointer && formal.element)
      widest = std::max(widest, info(*formal.element).bytes * static_cast<std::size_t>(formal.lanes));
  }
  for (const Symbol& symbol : kernel.symbols) {
    if (!symbol.is_initialized) spec["symbols"].push_back(symbol_of(symbol, unit.sources()));
  }
  if (kernel.block_rank == 0) {
    spec["grid"] = {1};
  } else if (!layout.rows.empty() && takes_a_row_a_block(unit.sources(), unqualified_name(kernel_name))) {
    spec["grid"] = {layout.rows};
  } else {
    spec["threads"] = layout.threads;
  }
  constexpr std::array volumes{"block_x", "block_x * block_y", "block_x * block_y * block_z"};
  if (kernel.uses_dynamic_shared)
    spec["shared_bytes"] = fmt::format("{} * {}", volumes.at(layout.threads.size() - 1), widest);
  if (kernel.syncs_grid) spec["cooperative"] = true;
  return spec;
}

}  // namespace autotune
