#include "profile/lookup/build_choice.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "profile/lookup/origin.hpp"
#include "profile/profile_json.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

using Entries = std::vector<StoredProfile>;

constexpr const char* how_to_state =
    "state the program's build, as in find(name, folder, \"ID\") or with autotune_add_profile";

/// Drops the entries that are not preferred, if any is.
template <class IsPreferred>
void prefer(Entries& entries, IsPreferred is_preferred) {
  if (std::ranges::any_of(entries, is_preferred, &StoredProfile::profile))
    std::erase_if(entries, [&](const StoredProfile& stored) { return !is_preferred(stored.profile); });
}

/// The entries of each GPU, in their order.
std::vector<Entries> by_gpu(const Entries& entries) {
  std::vector<Entries> groups;
  for (const StoredProfile& stored : entries) {
    const auto own = std::ranges::find(groups, stored.gpu, [](const Entries& group) { return group[0].gpu; });
    (own != groups.end() ? *own : groups.emplace_back()).push_back(stored);
  }
  return groups;
}

bool give_same_launches(const KernelProfile& a, const KernelProfile& b) {
  const auto same_winner = [](const Winner& x, const Winner& y) {
    return x.config == y.config && x.blocks_per_sm == y.blocks_per_sm &&
           x.valid_at_other_sizes == y.valid_at_other_sizes;
  };
  const auto same_result = [&](const SizeResult& x, const SizeResult& y) {
    return x.size == y.size && std::ranges::equal(x.winners, y.winners, same_winner);
  };
  return a.rule == b.rule && a.baseline.config == b.baseline.config &&
         std::ranges::equal(a.sizes, b.sizes, same_result);
}

std::string candidate_line(const StoredProfile& stored) {
  const KernelProfile& entry = stored.profile;
  std::string text = fmt::format("\n  build {} on {}", build_id(entry), stored.gpu.name);
  if (!entry.origin.kernel.empty()) text += fmt::format(", of {}", entry.origin.kernel);
  if (const fs::path source = tuned_source(entry.origin); !source.empty()) text += " in " + source.string();
  if (!entry.build.flags.empty()) text += fmt::format(", with {}", fmt::join(entry.build.flags, " "));
  if (!entry.time().empty()) text += fmt::format(", tuned {:.19}Z", entry.time());
  return text;
}

std::string candidate_lines(const Entries& entries) {
  constexpr std::size_t most = 10;
  std::string text;
  for (std::size_t i = 0; i < std::min(entries.size(), most); ++i) text += candidate_line(entries[i]);
  return entries.size() > most ? fmt::format("{}\n  and {} more", text, entries.size() - most) : text;
}

[[noreturn]] void refuse_to_guess(const std::string& name, const Entries& rivals) {
  throw Refusal(
      "several builds are named '{}', and nothing tells which is this program's; {}, or drop the others with "
      "`autotune prune --build ID`:{}",
      name, how_to_state, candidate_lines(rivals));
}

/// Keeps the entries whose sources match the program's. An entry whose sources cannot be found stays only if
/// no other's are nearer. Throws Refusal if the kernel has changed or the choice is ambiguous.
Entries with_program_sources(const KernelQuery& query, const Entries& entries, SourceFiles& files) {
  using Verdict = SourceCheck::Verdict;
  std::vector<SourceCheck> checks;
  for (const StoredProfile& stored : entries)
    checks.push_back(check_sources(query.name, stored.profile, query.caller, query.is_shared, files));
  const auto may_answer = [](const SourceCheck& check) {
    return check.verdict == Verdict::same || check.verdict == Verdict::unknown;
  };
  const auto rank = [&](const SourceCheck& check) {
    return std::tuple(check.verdict == Verdict::other, check.distance, !may_answer(check));
  };
  const SourceCheck& nearest = *std::ranges::min_element(checks, {}, rank);

  // A changed source counts as retuned only if a matching entry is for that same file.
  const auto is_retuned = [&](const SourceCheck& stale) {
    return std::ranges::any_of(
        checks, [&](const SourceCheck& check) { return may_answer(check) && check.source == stale.source; });
  };
  if (!may_answer(nearest) && (nearest.verdict == Verdict::other || !is_retuned(nearest))) {
    throw Refusal("the profile of '{}' is not for this program's kernel: {}; tune this kernel, or {}:{}",
                  query.name, nearest.reason, how_to_state, candidate_lines(entries));
  }

  Entries kept;
  Entries stale_rivals;
  bool was_edited = false;  // the file has also been tuned with other contents
  std::string modified;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const SourceCheck& check = checks[i];
    const bool is_of_nearest = !check.source.empty() && check.source == nearest.source;
    if (!may_answer(check) && is_of_nearest) was_edited = true;
    if (check.verdict == Verdict::other || (check.distance > nearest.distance && !is_of_nearest)) continue;
    if (may_answer(check)) {
      kept.push_back(entries[i]);
      modified = std::max(modified, check.modified);
    } else if (!is_retuned(check)) {
      stale_rivals.push_back(entries[i]);
    }
  }
  if (!stale_rivals.empty()) {
    kept.insert(kept.end(), stale_rivals.begin(), stale_rivals.end());
    refuse_to_guess(query.name, kept);
  }
  const std::string built = time_modified(query.caller.binary);
  if (was_edited && !built.empty() && modified > built && kept.front().profile.time() > built) {
    throw Refusal("'{}' was edited and tuned after {} was built; build the program again", query.name,
                  query.caller.binary.string());
  }
  return kept;
}

/// Among one GPU's builds of the same sources, prefers a spec's own results to experiments, then dated ones.
void prefer_spec_results(Entries& entries) {
  const Entries all = entries;
  const auto is_outranked = [&](const StoredProfile& stored) {
    const auto rank = [](const KernelProfile& e) {
      return std::pair(!e.origin.is_experiment, !e.time().empty());
    };
    return std::ranges::any_of(all, [&](const StoredProfile& other) {
      return other.profile.build.files == stored.profile.build.files &&
             rank(other.profile) > rank(stored.profile);
    });
  };
  std::erase_if(entries, is_outranked);
}

/// Returns each GPU's latest build. Throws if its builds are of different code and give different launches.
Entries unambiguous(const std::string& name, const Entries& entries) {
  Entries chosen;
  for (Entries& rivals : by_gpu(entries)) {
    prefer_spec_results(rivals);
    const KernelProfile& latest = rivals.front().profile;
    for (const auto& [gpu, entry, file] : rivals) {
      const bool is_same_code = entry.build.files == latest.build.files &&
                                entry.build.flags == latest.build.flags &&
                                entry.origin.kernel == latest.origin.kernel;
      if (!is_same_code && !give_same_launches(entry, latest)) refuse_to_guess(name, rivals);
    }
    chosen.push_back(rivals.front());
  }
  return chosen;
}

/// The user's own measurements of the kernel as it is shipped, then the shipped ones.
Entries built_in_entries(const Entries& own, const Entries& shipped) {
  Entries entries = own;
  entries.insert(entries.end(), shipped.begin(), shipped.end());
  if (shipped.empty()) {
    prefer(entries, [](const KernelProfile& entry) { return !entry.origin.is_experiment; });
    return entries;
  }
  const BuildFingerprint& usual = shipped.front().profile.build;
  std::erase_if(entries,
                [&](const StoredProfile& stored) { return stored.profile.build.files != usual.files; });
  const std::string id = build_id(shipped.front().profile);
  Entries chosen;
  for (Entries& rivals : by_gpu(entries)) {
    prefer(rivals, [&](const KernelProfile& entry) { return build_id(entry) == id; });
    chosen.push_back(rivals.front());
  }
  return chosen;
}

Entries first_of_each_gpu(const Entries& entries) {
  Entries chosen;
  for (const Entries& rivals : by_gpu(entries)) chosen.push_back(rivals.front());
  return chosen;
}

/// Sets a tuned macro or the register limit. Returns false if it is neither, or if the text is no value of
/// it.
bool set_build_value(KernelConfig& config, const LaunchRule& rule, const std::string& name,
                     const std::string& text) {
  const auto read_number = [&](auto& number) {
    auto parsed = number;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), parsed);
    const bool is_number = error == std::errc() && *end == '\0';
    if (is_number) number = parsed;
    return is_number;
  };
  if (name == "max_registers") return read_number(config.max_registers);
  const auto macro = std::ranges::find(config.params, name, &NamedValue::name);
  if (macro == config.params.end() || !rule.is_macro(name)) return false;
  if (macro->cpp_name.empty()) return read_number(macro->value);
  if (is_identifier(text)) *macro = with_cpp_name(name, text);
  return is_identifier(text);
}

Entries of_stated_build(const KernelQuery& query, Entries entries) {
  const Entries all = entries;
  const std::string id = query.build.substr(0, query.build.find(','));
  std::erase_if(entries, [&](const StoredProfile& stored) { return build_id(stored.profile) != id; });
  if (entries.empty() && !all.empty()) {
    throw Refusal(
        "this program has build {} of '{}', which is not tuned; tune it, with the program's own flags. These "
        "are stored:{}",
        id, query.name, candidate_lines(all));
  }
  return first_of_each_gpu(entries);
}

}  // namespace

std::string stated_build(std::string_view stated, std::string_view name) {
  if (stated.find('=') == std::string_view::npos) return std::string(trim(stated));
  for (const std::string& pair : split(stated, ' ')) {
    if (const std::size_t equals = pair.find('=');
        equals != std::string::npos && pair.substr(0, equals) == name)
      return std::string(trim(std::string_view(pair).substr(equals + 1)));
  }
  return {};
}

std::vector<StoredProfile> choose_entries(const KernelQuery& query, const ProfileFolder& own,
                                          const ProfileFolder& shipped, SourceFiles& files) {
  const bool is_built_in = query.name.starts_with(built_in_prefix);
  const std::string key = query.name.substr(is_built_in ? built_in_prefix.size() : 0);
  Entries entries = own.entries(key);
  std::ranges::stable_sort(entries, std::greater(), [](const StoredProfile& s) { return s.profile.time(); });
  Entries installed = shipped.entries(key);
  if (!query.build.empty()) {
    entries.insert(entries.end(), installed.begin(), installed.end());
    return of_stated_build(query, entries);
  }
  for (Entries* list : {&entries, &installed})
    std::erase_if(*list, [&](const StoredProfile& s) { return s.profile.is_built_in(key) != is_built_in; });
  if (is_built_in) return first_of_each_gpu(built_in_entries(entries, installed));

  // A site may install profiles of its own kernels beside the shipped ones.
  if (entries.empty()) entries = installed;
  if (entries.empty()) return {};
  Entries chosen = unambiguous(query.name, with_program_sources(query, entries, files));
  const BuildFingerprint latest = chosen.front().profile.build;
  if (!std::ranges::all_of(chosen,
                           [&](const StoredProfile& s) { return s.profile.build.files == latest.files; }))
    refuse_to_guess(query.name, chosen);
  std::ranges::copy_if(installed, std::back_inserter(chosen), [&](const StoredProfile& stored) {
    return stored.profile.build.files == latest.files && stored.profile.build.spec == latest.spec;
  });
  return first_of_each_gpu(chosen);
}

KernelConfig stated_baseline(const std::string& build, const std::vector<StoredProfile>& entries) {
  const LaunchRule& rule = entries.front().profile.rule;
  KernelConfig config = entries.front().profile.baseline.config;
  const std::vector<std::string> parts = split(build, ',');
  std::string block_macro;
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const std::vector<std::string> fields = split(parts[i], ':');
    const std::string name = fields.empty() ? "" : fields[0];
    if (parts[i].ends_with(sets_block_mark)) block_macro = name;
    const bool is_set = fields.size() > 1 && set_build_value(config, rule, name, fields[1]);
    if (is_set || (rule.is_macro(name) && !rule.reads(name) && name != block_macro)) continue;
    throw BadInput(
        "the stated build does not say which value the tuned macro '{:.100}' has; define it with -D, as a "
        "plain number or name",
        name);
  }
  for (const StoredProfile& stored : entries) {
    const std::optional<Fallback>& tuned = stored.profile.tuned_build;
    if (parts.size() > 1 && tuned && same_build(rule, tuned->config, config)) return tuned->config;
  }
  if (block_macro.empty()) return config;
  throw BadInput(
      "the kernel's block follows {}, and no launch is known for the program's value; compile with the flags "
      "of `autotune generate --defines`",
      block_macro);
}

std::vector<std::string> names_for_find(const ProfileFolder& own, const ProfileFolder& shipped) {
  std::set<std::string> names;
  for (const ProfileFolder* folder : {&own, &shipped}) {
    for (const std::string& name : folder->names()) {
      for (const StoredProfile& stored : folder->entries(name))
        names.insert(stored.profile.is_built_in(name) ? std::string(built_in_prefix) + name : name);
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace autotune
