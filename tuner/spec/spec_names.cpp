#include "spec/spec_names.hpp"

#include "support/limits.hpp"
#include "support/text.hpp"

namespace autotune {

std::string read_name(const Field& root) {
  if (const auto name = root.find("name")) return name->identifier();
  const std::string kernel = root.at("kernel").text();
  std::string name = unqualified_name(kernel);
  if (!is_identifier(name))
    root.at("kernel").fail("'{}' is not a kernel's name; write one such as saxpy or ops::scale<float, 4>",
                           kernel);
  return name;
}

int print_spec_names(const std::string& file) try {
  const Json document = read_json(file, max_spec_bytes);
  const Field root(document, file);
  std::string names = read_name(root);
  if (const auto macros = root.find("macros")) {
    for (const Field& macro : macros->members()) names += ';' + macro.name();
  }
  fmt::print("{}", names);
  return 0;
} catch (const BadInput& error) {
  fmt::print(stderr, "{}", error.what());
  return BadInput::exit_status;
}

}  // namespace autotune
