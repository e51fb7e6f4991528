#include "support/limits.hpp"

#include <algorithm>
#include <array>

#include "support/errors.hpp"
#include "support/text.hpp"
#include "support/json.hpp"
#include "support/json_text.hpp"

namespace autotune {

void require_within_limits(std::string_view text, const std::string& origin, std::uint64_t max_bytes) {
  if (text.size() > max_bytes) {
    throw BadInput("{} has {} bytes, and the limit for such a file is {}", origin, text.size(),
                   format_bytes(max_bytes));
  }
  const std::uint64_t max_values = max_bytes / 8;
  std::uint64_t values = 0;
  std::array<std::size_t, max_json_depth + 1> commas{};  // of each open list or object
  std::size_t depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    switch (text[i]) {
      case '"': i = end_of_string(text, i); continue;
      case '/': i = end_of_comment(text, i); continue;
      case ']':
      case '}': depth -= std::min<std::size_t>(depth, 1); continue;
      case '[':
      case '{':
        if (depth == max_json_depth)
          throw BadInput("{} nests deeper than the limit of {}", origin, max_json_depth);
        commas[++depth] = 0;
        break;
      case ',':
        if (++commas[depth] > max_json_members)
          throw BadInput("{} has a list or an object of more than the limit of {} items", origin,
                         max_json_members);
        break;
      case '\0':  // the parser would take it for the end of the file
        if (depth == 0) throw BadInput("{} is not valid JSON: it has a NUL byte; save it as UTF-8", origin);
        continue;
      default: continue;
    }
    if (++values > max_values)
      throw BadInput("{} has more than {} values, the limit for such a file", origin, max_values);
  }
}

}  // namespace autotune
