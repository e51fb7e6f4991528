#include "compile/compiler_options.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

using enum OptionRole;

struct NvccOption {
  std::string_view long_name;
  std::string_view short_name;
  bool takes_value;
  OptionRole role;
};

// An option that takes no value and may change the code needs a row only if it has two spellings.
constexpr auto nvcc_options = std::to_array<NvccOption>({
    {"define-macro", "D", true, define},
    {"undefine-macro", "U", true, undefine},
    {"include-path", "I", true, include_dir},
    {"system-include", "isystem", true, system_include_dir},
    {"pre-include", "include", true, pre_include},
    {"compiler-options", "Xcompiler", true, host_options},
    {"optimize", "O", true, host_macro},
    {"gpu-architecture", "arch", true, architecture},
    {"gpu-code", "code", true, architecture},
    {"generate-code", "gencode", true, architecture},
    {"relocatable-device-code", "rdc", true, linking},
    {"device-c", "dc", false, linking},
    {"device-w", "dw", false, linking},
    {"dlink-time-opt", "dlto", false, linking},
    {"lto", "lto", false, linking},
    {"nvlink-options", "Xnvlink", true, linking},

    {"use_fast_math", "use_fast_math", false, device},
    {"device-debug", "G", false, device},
    {"maxrregcount", "maxrregcount", true, device},
    {"std", "std", true, device},
    {"ftz", "ftz", true, device},
    {"fmad", "fmad", true, device},
    {"prec-div", "prec-div", true, device},
    {"prec-sqrt", "prec-sqrt", true, device},
    {"dopt", "dopt", true, device},
    {"ptxas-options", "Xptxas", true, device},
    {"Xcicc", "Xcicc", true, device},
    {"Ofast-compile", "Ofc", true, device},
    {"split-compile", "split-compile", true, device},
    {"split-compile-extended", "split-compile-extended", true, device},
    {"jump-table-density", "jtd", true, device},
    {"device-stack-protector", "device-stack-protector", true, device},
    {"sanitize", "sanitize", true, device},
    {"libdevice-directory", "ldir", true, device},

    {"compiler-bindir", "ccbin", true, nvcc_only},
    {"allow-unsupported-compiler", "allow-unsupported-compiler", false, nvcc_only},
    {"expt-relaxed-constexpr", "expt-relaxed-constexpr", false, nvcc_only},
    {"extended-lambda", "extended-lambda", false, nvcc_only},
    {"expt-extended-lambda", "expt-extended-lambda", false, nvcc_only},
    {"ftemplate-depth", "ftemplate-depth", true, nvcc_only},
    {"static-global-template-stub", "static-global-template-stub", true, nvcc_only},
    {"target-directory", "target-dir", true, nvcc_only},
    {"generate-line-info", "lineinfo", false, nvcc_only},

    {"linker-options", "Xlinker", true, ignored},
    {"archive-options", "Xarchive", true, ignored},
    {"fatbin-options", "Xfatbin", true, ignored},
    {"Xcudafe", "Xcudafe", true, ignored},
    {"Werror", "Werror", true, ignored},
    {"diag-suppress", "diag-suppress", true, ignored},
    {"diag-warn", "diag-warn", true, ignored},
    {"diag-error", "diag-error", true, ignored},
    {"brief-diagnostics", "brief-diag", true, ignored},
    {"optimization-info", "opt-info", true, ignored},
    {"ftemplate-backtrace-limit", "ftemplate-backtrace-limit", true, ignored},
    {"fdevice-time-trace", "fdevice-time-trace", true, ignored},
    {"frandom-seed", "frandom-seed", true, ignored},
    {"device-entity-has-hidden-visibility", "device-entity-has-hidden-visibility", true, ignored},
    {"compress-mode", "compress-mode", true, ignored},
    {"keep-dir", "keep-dir", true, ignored},
    {"time", "time", true, ignored},
    {"output-file", "o", true, ignored},
    {"output-directory", "odir", true, ignored},
    {"library", "l", true, ignored},
    {"library-path", "L", true, ignored},
    {"x", "x", true, ignored},
    {"machine", "m", true, ignored},
    {"threads", "t", true, ignored},
    {"cudart", "cudart", true, ignored},
    {"cudadevrt", "cudadevrt", true, ignored},
    {"default-stream", "default-stream", true, ignored},
    {"dependency-output", "MF", true, ignored},
    {"dependency-target-name", "MT", true, ignored},
    {"generate-dependencies-with-compile", "MD", false, ignored},
    {"generate-nonsystem-dependencies-with-compile", "MMD", false, ignored},
    {"generate-dependency-targets", "MP", false, ignored},
    {"compile", "c", false, ignored},
    {"debug", "g", false, ignored},
    {"profile", "pg", false, ignored},
    {"keep", "keep", false, ignored},
    {"objdir-as-tempdir", "objtemp", false, ignored},
    {"resource-usage", "res-usage", false, ignored},
    {"verbose", "v", false, ignored},
    {"disable-warnings", "w", false, ignored},
    {"display-error-number", "err-no", false, ignored},
    {"no-display-error-number", "no-err-no", false, ignored},
    {"source-in-ptx", "src-in-ptx", false, ignored},
    {"no-compress", "no-compress", false, ignored},
    {"jobserver", "jobserver", false, ignored},
});

struct HostOption {
  std::string_view start;
  OptionRole role;
  std::string_view nvcc_name = {};  // the equivalent nvcc option
  bool takes_value = false;         // either joined to it, or as the next word
};

// The first row that a word starts with applies. Leading dashes are left out.
constexpr auto host_compiler_options = std::to_array<HostOption>({
    {"D", define, "define-macro", true},
    {"U", undefine, "undefine-macro", true},
    {"I", include_dir, "include-path", true},
    {"iquote", include_dir, "include-path", true},
    {"isystem", system_include_dir, "system-include", true},
    {"idirafter", system_include_dir, "system-include", true},
    {"include", pre_include, "pre-include", true},
    {"imacros", pre_include, "pre-include", true},
    {"Wp,", host_options, {}, true},
    {"Xpreprocessor", host_options, {}, true},

    // These change the size or the sign of a type, which the device must agree on.
    {"funsigned-char", device},
    {"fsigned-char", device},
    {"fno-unsigned-char", device},
    {"fno-signed-char", device},
    {"fshort-", device},
    {"fpack-struct", device},

    {"param", ignored, {}, true},
    {"sysroot", ignored, {}, true},
    {"isysroot", ignored, {}, true},
    {"Xassembler", ignored, {}, true},
    {"Xclang", ignored, {}, true},
    {"MQ", ignored, {}, true},
    {"B", ignored, {}, true},
    {"T", ignored, {}, true},
    {"z", ignored, {}, true},
    {"u", ignored, {}, true},
    {"W", ignored},
    {"f", ignored},
    {"g", ignored},
    {"l", ignored},
    {"L", ignored},
    {"m", ignored},
    {"p", ignored},
    {"t", ignored},
    {"coverage", ignored},
    {"no-pie", ignored},
    {"nostdlib", ignored},
    {"rdynamic", ignored},
    {"save-temps", ignored},
    {"shared", ignored},
    {"specs", ignored},
    {"static", ignored},
    {"stdlib", ignored},
});

/// Each row pairs a host option's prefix with the prefixes of the macros that it predefines.
constexpr auto predefined_macros = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"-O", "__OPTIMIZE __NO_INLINE__"},
    {"-Ofast", "__FAST_MATH__ __FINITE_MATH_ONLY__"},
    {"-ffast-math", "__FAST_MATH__ __FINITE_MATH_ONLY__"},
    {"-ffinite-math-only", "__FINITE_MATH_ONLY__"},
    {"-fopenmp", "_OPENMP"},
    {"-fno-exceptions", "__EXCEPTIONS __cpp_exceptions"},
    {"-fno-rtti", "__GXX_RTTI __cpp_rtti"},
    {"-fsanitize=", "__SANITIZE_"},
    {"-m", "__AVX __SSE __SSSE __FMA __F16C __BMI __ARM_"},
});

class OptionReader {
 public:
  OptionReader(std::vector<std::string> words, std::vector<CompilerOption>& options)
      : words_(std::move(words)), options_(options) {}

  void read_nvcc_options() {
    while (next_ < words_.size()) {
      const std::string& word = words_[next_++];
      if (!read_nvcc_option(word) && !read_host_option(word, false)) options_.push_back({device, word, {}});
    }
  }

  /// An option that is not in the table is taken to concern only the host compiler.
  void read_host_options() {
    while (next_ < words_.size()) (void)read_host_option(words_[next_++], true);
  }

 private:
  static std::string_view without_dashes(std::string_view word) {
    return word.starts_with('-') ? word.substr(word.starts_with("--") ? 2 : 1) : std::string_view();
  }

  std::string next_value(const std::string& option, OptionRole role) {
    const bool is_missing = next_ == words_.size();
    // nvcc's -Werror takes a value, and the host compiler's does not.
    if (role == ignored && (is_missing || (option == "-Werror" && words_[next_].starts_with('-')))) return {};
    if (is_missing) throw BadInput("the compiler flag {} needs a value", option);
    return words_[next_++];
  }

  void add(CompilerOption option) {
    if (option.role != host_options) {
      options_.push_back(std::move(option));
      return;
    }
    std::vector<std::string> words(1);
    for (const char c : option.value) {
      const bool is_escaped = words.back().ends_with('\\');
      if (is_escaped) words.back().pop_back();
      if (!is_escaped && (c == ',' || c == ' ')) {
        words.emplace_back();
      } else {
        words.back() += c;
      }
    }
    std::erase(words, "");
    // In "-Xcompiler -isystem -Xcompiler DIR", the value comes in a list of its own.
    while (!words.empty() && wants_value(words.back()) && next_ < words_.size()) {
      const std::string& following = words_[next_];
      const std::size_t equals = following.find('=');
      const NvccOption* list = find_nvcc_option(following);
      if (list == nullptr || list->role != host_options) break;
      ++next_;
      words.push_back(equals == std::string::npos ? next_value(following, host_options)
                                                  : following.substr(equals + 1));
    }
    OptionReader(std::move(words), options_).read_host_options();
  }

  static bool wants_value(const std::string& word) {
    return std::ranges::any_of(host_compiler_options, [&](const HostOption& option) {
      return option.takes_value && option.start == without_dashes(word);
    });
  }

  static const NvccOption* find_nvcc_option(std::string_view word) {
    const std::string_view name = without_dashes(word.substr(0, word.find('=')));
    const auto* option = std::ranges::find_if(
        nvcc_options, [&](const NvccOption& row) { return name == row.long_name || name == row.short_name; });
    return option == nvcc_options.end() ? nullptr : option;
  }

  bool read_nvcc_option(const std::string& word) {
    const NvccOption* option = find_nvcc_option(word);
    if (option == nullptr) return false;
    const std::size_t equals = word.find('=');
    std::string value = equals == std::string::npos ? "" : word.substr(equals + 1);
    if (option->takes_value && equals == std::string::npos) value = next_value(word, option->role);
    if (option->role == host_macro) {
      add({host_macro, "-O" + value, {}, true});
    } else {
      add({option->role, fmt::format("--{}", option->long_name), value});
    }
    return true;
  }

  /// `is_listed` says that the word came in a list for the host compiler, not from nvcc's own command line.
  bool read_host_option(const std::string& word, bool is_listed) {
    if (!macros_set_by(word).empty()) {
      add({host_macro, word, {}, true});
      return true;
    }
    const std::string_view body = without_dashes(word);
    const auto* option = std::ranges::find_if(
        host_compiler_options, [&](const HostOption& row) { return body.starts_with(row.start); });
    if (option == host_compiler_options.end()) return false;
    if (!option->takes_value) {
      add({option->role, word, {}, true});
      return true;
    }
    const std::string value = body == option->start ? next_value(word, option->role)
                                                    : std::string(body.substr(option->start.size()));
    add({option->role, fmt::format("--{}", option->nvcc_name), value, is_listed});
    return true;
  }

  std::vector<std::string> words_;
  std::size_t next_ = 0;
  std::vector<CompilerOption>& options_;
};

}  // namespace

std::string CompilerOption::spelling() const {
  if (!is_for_host) return value.empty() ? name : name + '=' + value;
  const auto* row =
      std::ranges::find(host_compiler_options, std::string_view(name).substr(2), &HostOption::nvcc_name);
  const std::string word = value.empty() ? name : fmt::format("-{}{}", row->start, value);
  std::string text = "--compiler-options=";
  for (const char c : word) text += c == ',' || c == ' ' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return text;
}

std::vector<CompilerOption> parse_options(const std::vector<std::string>& arguments) {
  std::vector<CompilerOption> options;
  OptionReader(arguments, options).read_nvcc_options();
  std::erase_if(options, [](const CompilerOption& option) { return option.role == ignored; });
  return options;
}

std::vector<std::string> macros_set_by(const std::string& host_option) {
  std::vector<std::string> macros;
  for (const auto& [start, names] : predefined_macros) {
    if (host_option.starts_with(start)) std::ranges::copy(split(names, ' '), std::back_inserter(macros));
  }
  return macros;
}

}  // namespace autotune
