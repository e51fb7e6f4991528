#include "compile/parameter_types.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "analysis/symbol_names.hpp"
#include "compile/dwarf.hpp"

namespace autotune {
namespace {

std::optional<Element> element_of_base_type(const DwarfEntry& type) {
  constexpr std::uint64_t boolean = 2;
  constexpr std::uint64_t floating = 4;
  constexpr std::uint64_t signed_integer = 5;
  constexpr std::uint64_t signed_character = 6;
  if (type.encoding == boolean) return Element::boolean;
  const bool is_signed = type.encoding == signed_integer || type.encoding == signed_character ||
                         type.tag == DwarfTag::enumeration;
  const char* kind = is_signed ? "int" : "uint";
  return parse_element(fmt::format("{}{}", type.encoding == floating ? "float" : kind, 8 * type.bytes));
}

/// nvcc mangles the names of some enumerators.
std::string enumerator_name(const DwarfEntry& enumerator) {
  const std::string name = demangle(std::string(enumerator.name));
  return name.substr(name.rfind(':') + 1);
}

/// Bit-fields share their storage. Fields that overlap become one, of plain bytes unless they coincide.
std::vector<ScalarField> without_overlaps(std::vector<ScalarField> fields) {
  std::ranges::stable_sort(fields, {}, &ScalarField::offset);
  std::vector<ScalarField> merged;
  for (ScalarField& field : fields) {
    if (merged.empty() || field.offset >= merged.back().offset + merged.back().bytes) {
      merged.push_back(std::move(field));
      continue;
    }
    ScalarField& last = merged.back();
    if (field.offset != last.offset || field.bytes != last.bytes) last.element = Element::uint8;
    last.bytes = std::max(last.bytes, field.offset + field.bytes - last.offset);
    last.enumerators.clear();
  }
  return merged;
}

class FieldLister {
 public:
  explicit FieldLister(const DwarfEntries& entries) : entries_(entries) {}

  std::vector<ScalarField> fields_of(std::uint64_t type) {
    fields_.clear();
    add(type, {}, 0);
    std::ranges::stable_sort(fields_, {}, &ScalarField::offset);
    fields_.erase(std::ranges::unique(fields_, {}, &ScalarField::offset).begin(), fields_.end());
    return fields_;
  }

 private:
  /// Follows typedefs and qualifiers. It is null for void.
  const DwarfEntry* resolve(std::uint64_t reference, bool* is_const = nullptr) {
    for (auto found = entries_.find(reference); found != entries_.end();
         found = entries_.find(found->second.type)) {
      count_step();
      const DwarfTag tag = found->second.tag;
      if (tag == DwarfTag::const_type && is_const != nullptr) *is_const = true;
      if (tag != DwarfTag::alias && tag != DwarfTag::const_type && tag != DwarfTag::volatile_type &&
          tag != DwarfTag::restrict_type)
        return &found->second;
    }
    return nullptr;
  }

  void count_step() {
    constexpr int most_steps = 1 << 18;
    if (++steps_ > most_steps) throw BadInput("a parameter's type is too large to describe");
  }

  void add_pointer(const DwarfEntry& pointer, ScalarField field, int depth) {
    field.is_pointer = true;
    field.bytes = sizeof(void*);
    (void)resolve(pointer.type, &field.points_to_const);
    if (!is_in_target_) {
      std::vector<ScalarField> outer = std::exchange(fields_, {});
      is_in_target_ = true;
      field.target_bytes = add(pointer.type, {}, depth + 1);
      is_in_target_ = false;
      const auto is_like_first = [&](const ScalarField& other) {
        return !other.is_pointer && other.element == fields_.front().element;
      };
      if (!fields_.empty() && std::ranges::all_of(fields_, is_like_first))
        field.element = fields_.front().element;
      field.target = without_overlaps(std::exchange(fields_, std::move(outer)));
    }
    fields_.push_back(std::move(field));
  }

  /// Returns the bytes of the array.
  std::uint64_t add_array(const DwarfEntry& array, const ScalarField& place, int depth) {
    std::uint64_t count = 1;
    for (const std::uint64_t dimension : array.children) count *= entries_.at(dimension).count;
    const std::size_t first = fields_.size();
    std::uint64_t bytes = 0;
    for (std::uint64_t i = 0; i < count; ++i) {
      bytes += add(array.type, {fmt::format("{}[{}]", place.name, i), place.offset + bytes}, depth + 1);
      if (is_in_target_ && i == 0 && collapse_array(first, place, bytes, count)) return count * bytes;
    }
    return bytes;
  }

  /// What a pointer leads to may hold huge arrays. Given the fields of an array's first item, from `first`
  /// on, this makes one field of the whole array. It has no type if they differ. Returns false, and leaves
  /// them, for a short array of mixed fields.
  bool collapse_array(std::size_t first, ScalarField whole, std::uint64_t item_bytes, std::uint64_t count) {
    constexpr std::uint64_t longest_listed = 16;
    const std::span item = std::span(fields_).subspan(first);
    const bool is_uniform = !item.empty() && std::ranges::all_of(item, [&](const ScalarField& field) {
      return !field.is_pointer && field.element == item.front().element;
    });
    if (!is_uniform && count <= longest_listed) return false;
    whole.bytes = item_bytes * count;
    if (is_uniform) whole.element = item.front().element;
    fields_.resize(first);
    fields_.push_back(std::move(whole));
    return true;
  }

  /// Adds the fields of a value of the type `reference`, with the name and offset of `place`. Returns its
  /// size.
  std::uint64_t add(std::uint64_t reference, ScalarField place, int depth) {
    constexpr int deepest_type = 64;
    if (depth > deepest_type) throw BadInput("a parameter's type nests too deeply to describe");
    count_step();
    const DwarfEntry* type = resolve(reference);
    if (type == nullptr) return 0;
    place.bytes = type->bytes;
    if (type->tag == DwarfTag::array) return add_array(*type, place, depth);
    if (type->tag == DwarfTag::pointer || type->tag == DwarfTag::reference) {
      add_pointer(*type, std::move(place), depth);
      return sizeof(void*);
    }
    const bool is_number = type->tag == DwarfTag::base_type || type->tag == DwarfTag::enumeration;
    // CUDA's narrow floats are structs around an integer.
    if (is_number || (type->name.starts_with("__") && parse_element(type->name))) {
      place.element = is_number ? element_of_base_type(*type) : parse_element(type->name);
      for (const std::uint64_t child :
           type->tag == DwarfTag::enumeration ? type->children : std::vector<std::uint64_t>())
        place.enumerators[enumerator_name(entries_.at(child))] =
            static_cast<std::int64_t>(entries_.at(child).value);
      fields_.push_back(std::move(place));
      return type->bytes;
    }
    for (const std::uint64_t child : type->children) {
      const DwarfEntry& member = entries_.at(child);
      if (!member.member_offset || (member.tag != DwarfTag::member && member.tag != DwarfTag::inheritance))
        continue;
      const bool is_named =
          !member.name.empty() && !member.name.starts_with("__b_");  // nvcc gives base classes this prefix.
      const std::string name = fmt::format("{}{}{}", place.name, is_named && !place.name.empty() ? "." : "",
                                           is_named ? member.name : "");
      add(member.type, {name, place.offset + *member.member_offset}, depth + 1);
      if (type->tag == DwarfTag::union_type) break;
    }
    return type->bytes;
  }

  const DwarfEntries& entries_;
  std::vector<ScalarField> fields_;
  bool is_in_target_ = false;
  int steps_ = 0;
};

}  // namespace

std::vector<std::vector<ScalarField>> read_parameter_fields(std::string_view cubin,
                                                            const std::string& entry) {
  const DwarfEntries entries = read_dwarf(Elf(cubin));
  const std::string signature = demangle(entry);
  for (const auto& [offset, function] : entries) {
    const std::string name(function.linkage_name.empty() ? function.name : function.linkage_name);
    if (function.tag != DwarfTag::function || (name != entry && demangle(name) != signature)) continue;
    FieldLister lister(entries);
    std::vector<std::vector<ScalarField>> parameters;
    for (const std::uint64_t child : function.children) {
      const DwarfEntry& parameter = entries.at(child);
      if (parameter.tag == DwarfTag::parameter) parameters.push_back(lister.fields_of(parameter.type));
    }
    return parameters;
  }
  throw BadInput("the debug information does not describe {}", entry);
}

}  // namespace autotune
