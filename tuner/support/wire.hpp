// Plain values as bytes, for helpers and the cubin cache. Both ends are always the same build of autotune.
#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace autotune::wire {

using Value = nlohmann::json;

inline std::string encode(const Value& value) {
  std::string bytes;
  Value::to_msgpack(value, bytes);
  return bytes;
}

inline Value decode(std::string_view bytes) { return Value::from_msgpack(bytes); }

template <class T>
void put(Value& array, const T& field) {
  array.emplace_back(field);
}
template <class T>
void put(Value& array, const std::optional<T>& field) {
  array.push_back(field ? Value(*field) : Value());
}

template <class T>
void take(const Value& value, T& field) {
  value.get_to(field);
}
template <class T>
void take(const Value& value, std::optional<T>& field) {
  field = value.is_null() ? std::nullopt : std::optional(value.get<T>());
}

template <class... Fields>
Value pack(const Fields&... fields) {
  Value array = Value::array();
  (put(array, fields), ...);
  return array;
}

template <class... Fields>
void unpack(const Value& array, Fields&... fields) {
  std::size_t index = 0;
  (take(array.at(index++), fields), ...);
}

}  // namespace autotune::wire

/// Serializes `Type` as an array of the listed fields of `v`.
#define AUTOTUNE_WIRE(Type, ...)                                     \
  inline void to_json(::autotune::wire::Value& j, const Type& v) {   \
    j = ::autotune::wire::pack(__VA_ARGS__);                         \
  }                                                                  \
  inline void from_json(const ::autotune::wire::Value& j, Type& v) { \
    ::autotune::wire::unpack(j, __VA_ARGS__);                        \
  }
