#include "helpers/processes.hpp"

#include <chrono>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <thread>

namespace autotune::test {
namespace {

struct State {
  char letter = 0;
  pid_t parent = 0;
};

std::optional<State> state_of(const std::string& pid) {
  std::string line;
  std::getline(std::ifstream("/proc/" + pid + "/stat"), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  State state;
  return fields >> state.letter >> state.parent ? std::optional(state) : std::nullopt;
}

}  // namespace

bool is_running(pid_t pid) {
  const auto state = state_of(std::to_string(pid));
  return state && state->letter != 'Z' && state->letter != 'X';
}

std::vector<pid_t> children_of(pid_t parent) {
  std::vector<pid_t> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::string name = entry.path().filename();
    if (name.find_first_not_of("0123456789") != std::string::npos) continue;
    if (state_of(name).value_or(State{}).parent == parent) children.push_back(std::stoi(name));
  }
  return children;
}

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

}  // namespace autotune::test
