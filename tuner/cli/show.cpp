#include <set>

#include "cli/inputs.hpp"
#include "cli/output.hpp"
#include "lookup/tables.hpp"
#include "model/architectures.hpp"
#include "model/text.hpp"
#include "report/terminal.hpp"
#include "store/profile_json.hpp"

namespace autotune::cli {

int show(const Options& options) {
  Inputs inputs(options);
  const std::optional<Gpu> only =
      options.gpu.empty() ? std::nullopt : std::optional(describe_gpu(options.gpu));
  std::set<std::string> names;
  for (const ProfileFolder* folder : {&inputs.own_profiles(), &inputs.installed_profiles()}) {
    for (const std::string& name : folder->names()) names.insert(name);
  }
  if (!options.kernel.empty()) {
    const std::vector<std::string> all(names.begin(), names.end());
    std::erase_if(names, [&](const std::string& name) {
      return name != options.kernel && !name.starts_with(options.kernel + '.');
    });
    if (names.empty())
      throw BadInput("no profile has a kernel '{}'; {}", options.kernel, suggest(options.kernel, all));
  }

  Json::array_t entries;
  for (const std::string& name : names) {
    for (const StoredEntry& stored :
         prefer_first({inputs.own_profiles().entries(name), inputs.installed_profiles().entries(name)})) {
      if (only && !is_described_by(stored.gpu, *only)) continue;
      entries.emplace_back(Json{{"kernel", name}, {"gpu", json_of(stored.gpu)}, {"profile", stored.file}})
          .update(json_of(stored.entry));
      if (!options.json) print(format_entry(name, stored) + '\n');
    }
  }
  if (entries.empty())
    note(fmt::format("Nothing is stored{} in {}.", only ? " for that GPU" : "",
                     profile_folder(options.profiles).string()));
  if (options.json) print_json({{"entries", std::move(entries)}});
  return 0;
}

}  // namespace autotune::cli
