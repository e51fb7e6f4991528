#include "cluster/part.hpp"

#include <algorithm>
#include <charconv>

#include "core/random_bits.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// Returns 0 if the text is not a whole number.
std::size_t read_number(const std::string& text) {
  std::size_t number = 0;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data(), end, number).ptr == end ? number : 0;
}

}  // namespace

bool Part::holds(std::uint64_t number) const {
  return (number % count + random_bits(0, number / count) % count) % count == index;
}

Part parse_part(std::string_view text) {
  const std::vector<std::string> halves = split(text, '/');
  const std::size_t number = halves.size() == 2 ? read_number(halves[0]) : 0;
  const std::size_t count = halves.size() == 2 ? read_number(halves[1]) : 0;
  if (number < 1 || number > count || count > max_parts) {
    throw BadInput("'{}' is not a shard; write I/N, such as 2/4, with I from 1 to N and N at most {}", text,
                   max_parts);
  }
  return {number - 1, count};
}

std::string to_string(const Part& part) { return fmt::format("{}/{}", part.index + 1, part.count); }

std::vector<Task> split_job(std::size_t kernels, std::size_t workers) {
  std::vector<Task> tasks(kernels == 0 ? 0 : std::max(kernels, workers));
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    const std::size_t kernel = i % kernels;
    tasks[i] = {kernel, {i / kernels, (tasks.size() - kernel + kernels - 1) / kernels}};
  }
  return tasks;
}

std::vector<Task> tasks_of(const Part& shard, std::size_t kernels) {
  const std::vector<Task> all = split_job(kernels, shard.count);
  std::vector<Task> own;
  for (std::size_t i = shard.index; i < all.size(); i += shard.count) own.push_back(all[i]);
  return own;
}

}  // namespace autotune
