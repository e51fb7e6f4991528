// The object that a generated header declares as tuned::NAME.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include <autotune/detail/selector.hpp>

/// Put this in a kernel's declaration, with the name of its spec. It gives the tuned `__launch_bounds__` of
/// the architecture that is being compiled, or nothing. <tuned/NAME.hpp> defines the macro that it stands
/// for.
///
///     __global__ void AUTOTUNE_BOUNDS(pull) pull(const Body* bodies, float3* force, int n);
#define AUTOTUNE_BOUNDS(name) AUTOTUNE_BOUNDS_##name

// AUTOTUNE_IS_NAME(id, MACRO) is 1 if the header has defined AUTOTUNE_NAME_id_VALUE as `~, 1`, where VALUE is
// the word that MACRO stands for. Otherwise the pasted word has no comma, and the second argument is the 0.
#define AUTOTUNE_IS_NAME(id, macro) AUTOTUNE_IS_EXPANDED_NAME(id, macro)
#define AUTOTUNE_IS_EXPANDED_NAME(id, word) AUTOTUNE_EXPAND_SECOND(AUTOTUNE_NAME_##id##_##word, 0, ~)
#define AUTOTUNE_EXPAND_SECOND(...) AUTOTUNE_SECOND(__VA_ARGS__)
#define AUTOTUNE_SECOND(first, second, ...) second

namespace autotune::detail {

template <const Kernel& Tables, class Built>
[[gnu::noinline]] const Selector* first_use_of() {
  // It is never destroyed, as Configs point into it.
  static const Selector* const selector = new Selector(Tables, Built::build());
  return selector;
}

/// Caches the pointer in an atomic, which takes one load where a guarded static takes two.
template <const Kernel& Tables, class Built>
[[gnu::always_inline]] inline const Selector& selector_of() {
  static std::atomic<const Selector*> known{nullptr};
  const Selector* selector = known.load(std::memory_order_acquire);
  if (__builtin_expect(selector == nullptr, 0))
    known.store(selector = first_use_of<Tables, Built>(), std::memory_order_release);
  return *selector;
}

/// Tuning uses aligned buffers, so a winner may have wider loads than the baseline. No load or store needs
/// more than 32 bytes of alignment.
inline bool is_aligned_for_any_load(const volatile void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer) % 32 == 0;
}

/// A set of winners. `Forms` are the types, each derived from Config, that a lambda is called with;
/// Choice::form picks one.
template <const Kernel& Tables, class... Forms>
struct Winners {
  template <class Built, class... Sizes>
  [[gnu::always_inline]] static Config find(int device, Sizes... sizes) {
    return selector_of<Tables, Built>()(device, sizes...);
  }

  template <class Built, class Lambda, class... Sizes>
  static void call(Lambda& lambda, int device, Sizes... sizes) {
    const Config config = find<Built>(device, sizes...);
    if (config.empty()) return;
    int form = 0;
    (void)((config.detail.choice->form == form++ && ((void)lambda(Forms{config}), true)) || ...);
  }
};

/// `Built` is a BuiltFor. `Plain` has the Winners that the baseline's own `<<< >>>` can launch, and `Any` has
/// all of them.
template <class Built, int Axes, class Plain, class Any>
class Generated {
 public:
  constexpr Generated() = default;

  /// Returns a lookup for `device`, which does not ask CUDA for the current device.
  [[nodiscard]] constexpr Generated on(int device) const { return Generated(device); }

  /// `(sizes...)` returns a Config. `(sizes..., pointers..., lambda)` calls the lambda with one whose
  /// parameters and block are constants, unless there is no work. If a pointer is misaligned, the lambda gets
  /// what `(sizes...)` returns.
  template <class... Args>
  [[gnu::always_inline]] auto operator()(Args&&... args) const {
    static_assert(sizeof...(Args) >= Axes, "pass one size for each of the spec's axes");
    if constexpr (sizeof...(Args) == Axes) {
      return Plain::template find<Built>(device_, args...);
    } else if constexpr (sizeof...(Args) > Axes) {
      with_lambda(std::forward_as_tuple(std::forward<Args>(args)...), std::make_index_sequence<Axes>(),
                  std::make_index_sequence<sizeof...(Args) - Axes - 1>());
    }
  }

 private:
  explicit constexpr Generated(int device) : device_(device) {}

  template <class Tuple, std::size_t... Axis, std::size_t... Pointer>
  void with_lambda(const Tuple& args, std::index_sequence<Axis...> /*axes*/,
                   std::index_sequence<Pointer...> /*pointers*/) const {
    auto& lambda = std::get<std::tuple_size_v<Tuple> - 1>(args);
    using Last = std::decay_t<decltype(lambda)>;
    static_assert(!std::is_arithmetic_v<Last>, "too many sizes: pass one for each of the spec's axes");
    static_assert(!std::is_convertible_v<Last, const volatile void*>, "only the lambda form takes pointers");
    static_assert(
        (std::is_convertible_v<std::tuple_element_t<Axes + Pointer, Tuple>, const volatile void*> && ...),
        "pass one size for each of the spec's axes, then any raw pointers, and then the lambda");
    if constexpr (sizeof...(Pointer) > 0) {
      if (!(is_aligned_for_any_load(std::get<Axes + Pointer>(args)) && ...))
        return Plain::template call<Built>(lambda, device_, std::get<Axis>(args)...);
    }
    Any::template call<Built>(lambda, device_, std::get<Axis>(args)...);
  }

  int device_ = current_device;
};

}  // namespace autotune::detail
