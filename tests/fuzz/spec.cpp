#include "fuzz/lookups.hpp"
#include "spec/spec_file.hpp"
#include "support/files.hpp"

namespace autotune {

bool fuzz::spec(std::string_view input) {
  static const TemporaryFolder folder;
  if (!fs::exists(folder.path() / "k.cu")) replace_file(folder.path() / "k.cu", "");
  const auto document = accepted([&] { return parse_json(std::string(input), "spec"); });
  if (!document) return false;
  require(parse_json(format_json(*document), "formatted") == *document, "formatting keeps a document");

  const auto variants = accepted([&] { return parse_spec(*document, folder.path(), "spec"); });
  if (!variants) return false;
  for (const Spec& variant : *variants) {
    require(variant.name.find_first_of("/\\\"") == std::string::npos, "a name is neither a path nor code");
    require_saving({{}, variant.rule, {variant.baseline, 1}});
    require_use(variant, {});
  }
  return true;
}

}  // namespace autotune
