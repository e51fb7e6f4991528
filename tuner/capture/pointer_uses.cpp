#include "capture/pointer_uses.hpp"

#include "support/text.hpp"

namespace autotune {
namespace {

/// The element type of a number or of a CUDA vector, as the demangler spells a pointer to it: "float4
/// const*".
std::optional<Element> pointee_of(std::string_view type) {
  for (const std::string_view suffix : {" restrict", "*", " volatile", " const"}) {
    if (type.ends_with(suffix)) type.remove_suffix(suffix.size());
  }
  const bool is_vector = !parse_element(type) && !type.empty() && type.back() >= '1' && type.back() <= '4';
  return parse_element(type.substr(0, type.size() - (is_vector ? 1 : 0)));
}

}  // namespace

bool reads_only_numbers(std::optional<Element> declared, const analysis::ArgumentUse& use) {
  // Programs keep structs of any kind in arrays of bytes.
  return declared && info(*declared).bytes > 1 && !use.may_load_pointers;
}

std::vector<PointerUse> find_pointer_uses(const CapturedLaunch& launch, const Compiled& function) {
  const std::optional<analysis::KernelCode> code = analysis::code_of(function);
  const auto uses = code ? analysis::find_argument_uses(*code) : std::vector<analysis::ArgumentUse>();
  const bool is_understood = code && analysis::is_understood(*code);
  const std::vector<std::string>& types = function.kernel.parameter_types;
  std::vector<PointerUse> pointers;
  for (const ArgumentPointer& pointer : possible_pointers(launch.arguments)) {
    const std::string type = pointer.argument < types.size() ? types[pointer.argument] : "";
    const std::optional<std::size_t> region = launch.region_at(pointer.address);
    if (!region || type == "double") continue;
    const analysis::ArgumentUse use = analysis::use_of(uses, pointer.argument, pointer.offset, sizeof(void*));
    std::optional<Element> element = type.find('*') != std::string::npos ? pointee_of(type) : std::nullopt;
    if (const auto array = launch.array_types.find(pointer.address);
        !element && array != launch.array_types.end())
      element = array->second;
    const bool has_only_numbers = is_understood && reads_only_numbers(element, use);
    if (!element && use.written_floats.size() == 1) element = *use.written_floats.begin();
    pointers.push_back({pointer, *region, element, type.ends_with(" const*"),
                        is_understood && use.is_read && !use.is_written, use.is_written, has_only_numbers});
  }
  return pointers;
}

}  // namespace autotune
