#include <algorithm>
#include <map>

#include "output/html_sections.hpp"

namespace autotune::page {
namespace {

/// Strips a reason of its numbers, so that one cause at many block sizes makes one row.
std::string pattern_of(std::string reason) {
  std::erase_if(reason, [](char c) { return (c >= '0' && c <= '9') || c == '.' || c == '-'; });
  return reason;
}

/// Shortens a reason, starting at the line of a compiler's first error if there is one.
std::string gist(const std::string& reason) {
  const std::size_t error = reason.find("error");
  const std::size_t line = error == std::string::npos ? 0 : reason.rfind('\n', error) + 1;
  return shortened(std::string_view(reason).substr(line), 500);
}

Html examples(const std::vector<const Trial*>& trials, std::string (*name_of)(const Launch&)) {
  constexpr std::size_t most = 3;
  Html list;
  for (std::size_t i = 0; i < std::min(most, trials.size()); ++i)
    list += html("<div>{}</div>", name_of(trials[i]->launch));
  if (trials.size() > most) list += html("<div class=\"quiet\">and {} more</div>", trials.size() - most);
  return list;
}

}  // namespace

Html rejections(const std::vector<Trial>& trials, std::string (*name_of)(const Launch&)) {
  constexpr std::size_t most_rows_a_status = 4;
  std::map<Status, std::map<std::string, std::vector<const Trial*>>> groups;
  std::size_t count = 0;
  for (const Trial& trial : trials) {
    if (trial.status == Status::ok) continue;
    groups[trial.status][pattern_of(gist(trial.reason))].push_back(&trial);
    ++count;
  }
  if (count == 0) return {};

  std::vector<Cells> rows{{"status", "count", "configs", "reason of the first"}};
  for (auto& [status, by_reason] : groups) {
    std::vector<std::vector<const Trial*>> kinds;
    kinds.reserve(by_reason.size());
    for (auto& [pattern, members] : by_reason) kinds.push_back(std::move(members));
    std::ranges::stable_sort(kinds, std::greater(), [](const auto& members) { return members.size(); });
    std::size_t others = 0;
    for (std::size_t i = 0; i < kinds.size(); ++i) {
      if (i >= most_rows_a_status) {
        others += kinds[i].size();
        continue;
      }
      rows.push_back({badge("bad", to_string(status)), std::to_string(kinds[i].size()),
                      examples(kinds[i], name_of), html("<samp>{}</samp>", gist(kinds[i].front()->reason))});
    }
    if (others > 0)
      rows.push_back({badge("bad", to_string(status)), std::to_string(others), "", "other reasons"});
  }
  return html("<h3>Rejected: {}</h3>\n{}", count_text(count, "config"), table("lrww", rows));
}

}  // namespace autotune::page
