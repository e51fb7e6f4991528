#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/errors.hpp"
#include "support/json.hpp"

namespace autotune {

/// A value in a JSON document that knows where it is. Each reader throws BadInput, naming the file, the key
/// and what belongs there.
class Field {
 public:
  static constexpr std::size_t max_items = 65536;

  Field(const Json& document, std::string origin)
      : value_(&document), root_(std::make_shared<Root>(Root{&document, std::move(origin)})) {}

  [[nodiscard]] const Json& json() const { return *value_; }
  /// Returns the key of this field, which must be a member of an object.
  [[nodiscard]] const std::string& key() const;
  /// Like `key`, but throws unless the key is an identifier.
  [[nodiscard]] const std::string& name() const;

  [[nodiscard]] std::optional<Field> find(const std::string& key) const;
  [[nodiscard]] Field at(const std::string& key) const;
  /// Refuses any other key.
  void allow(std::initializer_list<std::string_view> keys) const;
  [[nodiscard]] std::vector<Field> members() const;
  /// A lone value counts as a list of one.
  [[nodiscard]] std::vector<Field> items() const;
  /// The items of an optional member.
  [[nodiscard]] std::vector<Field> items(const std::string& key) const;

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::vector<std::string> texts(const std::string& key) const;
  [[nodiscard]] std::string identifier() const;
  /// Also takes `1e6` and "16M".
  [[nodiscard]] std::int64_t integer(std::int64_t lowest = INT64_MIN, std::int64_t highest = INT64_MAX) const;
  [[nodiscard]] int small_integer(int lowest, int highest) const {
    return static_cast<int>(integer(lowest, highest));
  }
  [[nodiscard]] double number() const;
  [[nodiscard]] bool boolean() const;
  /// An optional member that is false by default.
  [[nodiscard]] bool flag(const std::string& key) const;

  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    refuse(fmt::format(format, std::forward<Args>(args)...));
  }

  /// Runs `step`. If that throws BadInput, this rethrows it with the field's file and path in front.
  template <class Step>
  auto blame(Step step) const {
    try {
      return step();
    } catch (const BadInput& error) {
      fail("{}", error.what());
    }
  }

 private:
  struct Root {
    const Json* document;
    std::string origin;
  };

  [[nodiscard]] Field child(const Json& value, const std::string* key) const;
  void expect(bool holds, std::string_view what) const;
  [[noreturn]] void refuse(std::string_view why) const;

  const Json* value_;
  const std::string* key_ = nullptr;
  std::shared_ptr<const Root> root_;  // the path is found only for an error, so a Field is cheap to make
};

struct NewerFormat : BadInput {
  using BadInput::BadInput;
};

/// Throws NewerFormat for a document that a later autotune wrote.
void require_version(const Json& document, const std::string& origin, int newest);

/// Guards a file that an output is about to replace. Throws BadInput if it has a newer format, is a profile
/// or a spec, or is a .json file too damaged to tell.
void require_safe_to_overwrite(const std::filesystem::path& file, int newest);

}  // namespace autotune
