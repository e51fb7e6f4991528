#include <autotune/lookup.h>

#include <algorithm>
#include <string>

#include <autotune/lookup.hpp>

namespace {

std::string& last_error() {
  thread_local std::string text;
  return text;
}

const autotune_kernel* find_for_c(const char* name, const char* profiles, const char* installed,
                                  const char* build, const char* calling_file, bool reads_params) try {
  if (name == nullptr) throw autotune::Error("autotune_find needs a kernel's name");
  const auto text = [](const char* given) { return given != nullptr ? given : ""; };
  return reinterpret_cast<const autotune_kernel*>(&autotune::detail::find_selector(
      name, text(profiles), text(installed), text(build),
      {.file = text(calling_file), .prepares = true, .reads_params = reads_params}));
} catch (const std::exception& error) {
  last_error() = error.what();
  return nullptr;
}

}  // namespace

const autotune_kernel* autotune_find_in(const char* name, const char* profiles, const char* installed) {
  return find_for_c(name, profiles, installed, nullptr, nullptr, false);
}

const autotune_kernel* autotune_find_build(const char* name, const char* profiles, const char* installed,
                                           const char* build, const char* calling_file) {
  return find_for_c(name, profiles, installed, build, calling_file, false);
}

const autotune_kernel* autotune_find_build_with_params(const char* name, const char* profiles,
                                                       const char* installed, const char* build,
                                                       const char* calling_file) {
  return find_for_c(name, profiles, installed, build, calling_file, true);
}

const autotune_param* autotune_config_param(const autotune_config* config, const char* name) {
  for (int i = 0; config != nullptr && name != nullptr && i < config->param_count; ++i) {
    if (std::string_view(config->params[i].name) == name) return &config->params[i];
  }
  return nullptr;
}

int autotune_lookup(const autotune_kernel* kernel, int device, const int64_t* sizes, int count,
                    autotune_config* config) try {
  if (kernel == nullptr || sizes == nullptr || config == nullptr)
    throw autotune::Error("autotune_lookup was given a null pointer");
  autotune::detail::Size size{};
  std::copy_n(sizes, std::clamp(count, 0, autotune::detail::max_axes), size.begin());
  const autotune::Config c =
      reinterpret_cast<const autotune::detail::Selector*>(kernel)->checked(device, size, count);
  *config = {{c.grid.x, c.grid.y, c.grid.z},
             {c.block.x, c.block.y, c.block.z},
             c.shared_bytes,
             static_cast<autotune_match>(c.match),
             c.empty() ? 1 : 0,
             c.detail.choice->carveout,
             c.detail.target->table->rule->cooperative ? 1 : 0,
             c.detail.choice->named_params,
             static_cast<int>(c.detail.choice->params.size),
             {}};
  return 0;
} catch (const std::exception& error) {
  last_error() = error.what();
  return -1;
}

const char* autotune_last_error() { return last_error().c_str(); }
