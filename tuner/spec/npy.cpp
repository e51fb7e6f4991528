#include "spec/npy.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/values.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// What follows `'key':` in the header, which is a Python dictionary.
std::string_view field(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', std::min(header.find(key), header.size()));
  if (colon == std::string_view::npos) throw BadInput("its header has no '{}'", key);
  return trim(header.substr(colon + 1));
}

std::string type_code(Element element) {
  const ElementInfo& type = info(element);
  char kind = type.lowest < 0 ? 'i' : 'u';
  if (type.is_float()) kind = 'f';
  if (element == Element::boolean) kind = 'b';
  return fmt::format("{}{}", kind, type.bytes);
}

/// NumPy has no such floats, so their bits are stored as integers or as raw bytes.
bool is_unknown_to_numpy(Element element) {
  return element == Element::bfloat16 || info(element).is_float8();
}

/// What one item of an array is made of: a type such as "<f4", and how many of it.
struct ItemType {
  std::string descr;
  std::uint64_t lanes = 1;
};

/// Reads the start of `text`. A complex number is two floats, and a vector is a list of fields with one type.
ItemType read_item_type(std::string_view text) {
  const bool is_list = text.starts_with('[');
  std::string quoted(is_list ? text.substr(0, text.find(']')) : text);
  std::ranges::replace(quoted, '"', '\'');
  const std::vector<std::string> parts = split(quoted, '\'');
  ItemType item{parts.size() > 1 ? parts[1] : ""};
  if (is_list) {
    item = {parts.size() > 3 ? parts[3] : "", parts.size() / 4};
    for (std::size_t i = 3; i < parts.size(); i += 4) {
      if (parts[i] != item.descr)
        throw BadInput("its fields have several types; save each field as a file of its own");
    }
  }
  if (item.descr.ends_with("c8")) return {item.descr.substr(0, 1) + "f4", 2 * item.lanes};
  if (item.descr.ends_with("c16")) return {item.descr.substr(0, 1) + "f8", 2 * item.lanes};
  return item;
}

bool holds(std::string_view code, Element element) {
  if (!is_unknown_to_numpy(element)) return code == type_code(element);
  const std::string_view kinds = info(element).is_float8() ? "Vuif" : "Vui";
  return code.size() == 2 && kinds.find(code[0]) != std::string_view::npos &&
         code.substr(1) == std::to_string(info(element).bytes);
}

constexpr std::size_t max_header_bytes = 65536;

struct Layout {
  std::size_t data_start;
  bool is_big_endian;
};

/// `bytes` is the start of a file of `file_bytes`.
Layout read_header(std::string_view bytes, std::uint64_t file_bytes, Element element) {
  if (bytes.size() < 12 || !bytes.starts_with("\x93NUMPY"))
    throw BadInput("it is not an .npy file; write it with numpy.save");
  const std::size_t length_bytes = bytes[6] == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, &bytes[8], length_bytes);
  const std::size_t data_start = 8 + length_bytes + length;
  if (data_start > max_header_bytes)
    throw BadInput("its header is past the limit of {}", format_bytes(max_header_bytes));
  if (data_start > bytes.size()) throw BadInput("it is cut short in its header");
  const std::string_view header = bytes.substr(8 + length_bytes, length);

  const auto [descr, lanes] = read_item_type(field(header, "descr"));
  if (descr.empty() || !holds(std::string_view(descr).substr(1), element)) {
    throw BadInput("it holds '{}', not {}; convert it with astype", descr, info(element).name);
  }

  const std::string_view shape = field(header, "shape");
  if (!shape.starts_with('(')) throw BadInput("its header has no valid shape");
  std::uint64_t data_bytes = lanes * info(element).bytes;
  int long_axes = 0;
  for (const std::string& part : split(shape.substr(1, shape.find(')') - 1), ',')) {
    if (trim(part).empty()) continue;
    const std::int64_t extent = parse_count(part);
    long_axes += extent > 1 ? 1 : 0;
    if (__builtin_mul_overflow(data_bytes, extent, &data_bytes)) throw BadInput("its shape is too large");
  }
  if (long_axes > 1 && field(header, "fortran_order").starts_with("True")) {
    throw BadInput(
        "it is in Fortran order; save numpy.ascontiguousarray of the layout that the kernel expects");
  }
  if (file_bytes - data_start != data_bytes) {
    throw BadInput("its shape needs {} bytes and it has {}", data_bytes, file_bytes - data_start);
  }
  return {data_start, descr.starts_with('>')};
}

template <class Step>
auto naming(const fs::path& path, Step step) {
  try {
    return step();
  } catch (const BadInput& error) {
    throw BadInput("cannot use {}: {}", path.string(), error.what());
  }
}

}  // namespace

std::string parse_npy(std::string bytes, Element element) {
  const Layout layout = read_header(bytes, bytes.size(), element);
  bytes.erase(0, layout.data_start);
  if (layout.is_big_endian) {
    const std::size_t element_bytes = info(element).bytes;
    for (std::size_t at = 0; at < bytes.size(); at += element_bytes)
      std::reverse(&bytes[at], &bytes[at] + element_bytes);
  }
  return bytes;
}

std::string format_npy(std::string_view bytes, Element element) {
  constexpr std::string_view start{"\x93NUMPY\x01\x00\x76\x00",
                                   10};  // It says that 118 bytes of header follow.
  const std::string header =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({},)}}",
                  is_unknown_to_numpy(element) ? fmt::format("u{}", info(element).bytes) : type_code(element),
                  bytes.size() / info(element).bytes);
  return fmt::format("{}{:<117}\n", start, header).append(bytes);
}

std::int64_t count_npy(const fs::path& path, Element element) {
  std::error_code error;
  const std::uint64_t size = fs::file_size(path, error);
  if (error) throw BadInput("cannot read {}: {}", path.string(), error.message());
  return naming(path, [&] {
    if (size > max_npy_bytes) throw BadInput("it is past the limit of {}", format_bytes(max_npy_bytes));
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) throw BadInput("{}", error_text());
    const Layout layout = read_header(read_all(file, max_header_bytes), size, element);
    return static_cast<std::int64_t>((size - layout.data_start) / info(element).bytes);
  });
}

std::string read_npy(const fs::path& path, Element element, std::int64_t count) {
  const auto require_count = [&](std::int64_t held) {
    if (held == count) return;
    throw BadInput("{} holds {} elements, and its buffer's \"count\" is {} at this size; make them equal",
                   path.string(), held, count);
  };
  require_count(count_npy(path, element));
  std::string bytes = read_file(path, max_npy_bytes);
  bytes = naming(path, [&] { return parse_npy(std::move(bytes), element); });
  require_count(static_cast<std::int64_t>(bytes.size() / info(element).bytes));  // it may have been replaced
  return bytes;
}

}  // namespace autotune
