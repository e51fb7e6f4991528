#include "capture/call_site.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <span>

#include "analysis/symbol_names.hpp"
#include "profile/lookup/binary.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

bool is_launch_plumbing(const std::string& function, const std::string& symbol) {
  const std::string name = unqualified_name(DemangledFunction(function).name);
  return function == symbol || name == unqualified_name(DemangledFunction(symbol).name) ||
         starts_with_any(
             name, {"cudaLaunch", "__cuda", "libcudart_static", "__device_stub", "__wrapper__device_stub"}) ||
         function.find("cudaLaunch") != std::string::npos;
}

bool is_stripped(const std::string& binary) try {
  return run(Command{{"readelf", "--section-headers", "--wide", binary}}).output.find(" .symtab ") ==
         std::string::npos;
} catch (const Unavailable&) {
  return true;
}

/// Lines of addr2line's output: a function and then its "file:line", for each frame and each call inlined
/// there.
std::vector<std::string> look_up(std::span<const StackFrame> frames) try {
  Command command{{"addr2line", "--functions", "--inlines", "--basenames", "--exe", frames.front().binary}};
  // A return address is that of the instruction after the call, which may be on the next line.
  for (const StackFrame& frame : frames) command.arguments.push_back(fmt::format("{:#x}", frame.offset - 1));
  const CommandResult result = run(command);
  std::vector<std::string> lines = split(result.status == 0 ? result.output : "", '\n');
  std::erase_if(lines, [](const std::string& line) { return line.starts_with("addr2line:"); });
  return lines;
} catch (const Unavailable&) {
  return {};
}

}  // namespace

std::vector<const void*> program_frames() {
  std::array<void*, 48> frames{};
  const int count = backtrace(frames.data(), frames.size());
  std::vector<const void*> own(frames.begin(), frames.begin() + count);
  std::erase_if(own, [](const void* frame) {
    return starts_with_any(binary_at(frame).filename().string(),
                           {"libcuda.", "libcupti", "libcudart", "libautotune_inject."});
  });
  return own;
}

std::vector<StackFrame> current_stack() {
  std::vector<StackFrame> stack;
  for (const void* frame : program_frames()) {
    Dl_info where{};
    void* loaded = nullptr;
    if (dladdr1(frame, &where, &loaded, RTLD_DL_LINKMAP) == 0) continue;
    stack.push_back(
        {binary_at(frame), reinterpret_cast<std::uint64_t>(frame) - static_cast<link_map*>(loaded)->l_addr});
  }
  return stack;
}

// Taking Python's lock here could deadlock the program. The function that `faulthandler` uses needs no lock.
std::string current_python_line() {
  static const auto thread_state =
      reinterpret_cast<void* (*)()>(dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState"));
  static const auto dump = reinterpret_cast<void (*)(int, void*)>(dlsym(RTLD_DEFAULT, "_Py_DumpTraceback"));
  void* const state = thread_state != nullptr && dump != nullptr ? thread_state() : nullptr;
  if (state == nullptr) return {};
  const Descriptor text(memfd_create("traceback", MFD_CLOEXEC));
  if (!text) return {};
  dump(text.get(), state);
  lseek(text.get(), 0, SEEK_SET);
  return line_in_traceback(read_all(text));
}

std::string line_in_traceback(std::string_view traceback) {
  constexpr std::string_view start = "  File \"";
  constexpr std::string_view middle = "\", line ";
  for (const std::string& line : split(traceback, '\n')) {
    const std::size_t end = line.rfind(middle);
    if (!line.starts_with(start) || end == std::string::npos || end < start.size()) continue;
    const std::string file = line.substr(start.size(), end - start.size());
    if (file.find("-packages/") != std::string::npos || file.find("/lib/python") != std::string::npos)
      continue;
    return fmt::format("{}:{}", fs::path(file).filename().string(),
                       split(line.substr(end + middle.size()), ' ').front());
  }
  return {};
}

std::string site_in_stack(const std::vector<StackFrame>& stack, const std::string& symbol) {
  if (stack.empty()) return {};
  const std::string& binary = stack.front().binary;
  const auto end =
      std::ranges::find_if(stack, [&](const StackFrame& frame) { return frame.binary != binary; });
  const std::vector<std::string> lines = look_up({stack.begin(), end});
  for (std::size_t i = 0; i + 1 < lines.size(); i += 2) {
    const std::string place = lines[i + 1].substr(0, lines[i + 1].find(" (discriminator"));
    if (lines[i] == "??" || is_launch_plumbing(lines[i], symbol)) continue;
    const bool has_line = !place.starts_with("??") && !place.ends_with(":?") && !place.ends_with(":0");
    // In a stripped binary, addr2line names the nearest exported function, however far away that is.
    if (!has_line && is_stripped(binary)) break;
    return has_line ? place : DemangledFunction(lines[i]).name;
  }
  return fmt::format("{}+{:#x}", fs::path(binary).filename().string(), (end - 1)->offset);
}

}  // namespace autotune
