// Changing bytes mostly breaks the syntax, so three mutations in four change one value of a JSON document.
#include <nlohmann/json.hpp>

#include <algorithm>
#include <random>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace {

using Json = nlohmann::ordered_json;

/// False if the document nests too deep to copy or print safely.
bool collect(Json& value, std::vector<Json*>& values, int depth = 0) {
  values.push_back(&value);
  if (!value.is_structured()) return true;
  for (Json& child : value) {
    if (depth > 100 || !collect(child, values, depth + 1)) return false;
  }
  return true;
}

std::string mutated(std::string text) {
  const std::size_t size = text.size();
  text.resize(size + 32);
  text.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(text.data()), size, text.size()));
  return text;
}

void mutate(const std::vector<Json*>& values, std::mt19937& random) {
  static const Json extremes =
      Json::parse(R"([null, true, false, "", "n", "\u0000", [], {}, -1, 0, 1, 2, 0.5, 1025,
      65536, 2147483647, 2147483648, 4294967296, 9223372036854775807, -9223372036854775808, 18446744073709551615,
      1e18, 1e19, 1e30, 1e308, -1e308, 5e-324])");
  Json& value = *values[random() % values.size()];
  const Json other = *values[random() % values.size()];
  const auto any_child = [&] { return std::next(value.begin(), static_cast<long>(random() % value.size())); };
  const auto choice = random() % 8;
  if (choice == 0) {
    value = other;
  } else if (value.is_string() && choice > 1) {
    value = mutated(value);
  } else if (!value.is_structured() || value.empty() || choice == 1) {
    value = extremes[random() % extremes.size()];
  } else if (choice < 4) {
    value.erase(any_child());
  } else if (value.is_array()) {
    value.push_back(choice < 7 ? Json(*any_child()) : other);
  } else if (other.is_object() && choice < 6) {
    value.update(other);
  } else {
    const auto child = any_child();
    Json copy = *child;  // a new key moves the others
    value[mutated(child.key())] = std::move(copy);
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  std::mt19937 random(seed);
  if (random() % 4 == 0) return LLVMFuzzerMutate(data, size, max_size);
  Json document = Json::parse(data, data + size, nullptr, false, true);
  std::vector<Json*> values;
  if (document.is_discarded() || !collect(document, values)) return LLVMFuzzerMutate(data, size, max_size);
  mutate(values, random);
  const std::string text = document.dump(-1, ' ', false, Json::error_handler_t::ignore);
  if (text.size() > max_size) return LLVMFuzzerMutate(data, size, max_size);
  std::copy(text.begin(), text.end(), data);
  return text.size();
}
