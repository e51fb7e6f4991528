#include "analysis/tracer.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "analysis/argument_uses.hpp"
#include "analysis/arithmetic.hpp"
#include "core/block_freedom.hpp"
#include "core/random_bits.hpp"

namespace autotune::analysis {
namespace {

// Each variable and each buffer has a window of addresses, and starts in the middle of it. Those of variables
// fit in 32 bits, as addresses in shared memory must.
constexpr unsigned variable_window_bits = 21;
constexpr unsigned buffer_window_bits = 44;
constexpr std::uint64_t first_buffer_window = 16;

std::uint64_t variable_address(std::uint64_t variable) {
  return (2 * variable + 3) << (variable_window_bits - 1);
}

struct TracedValue {
  // The bits of `sources`.
  static constexpr std::uint8_t thread = 1;
  static constexpr std::uint8_t block = 2;
  static constexpr std::uint8_t contents = 4;

  std::uint64_t bits = 0;  // If it is not known, this may still hold the pointer that it is an offset from.
  bool is_known = false;
  std::uint8_t sources = 0;
  OverflowState overflow{};

  [[nodiscard]] WatchedInput watched() const {
    return {is_known ? std::optional(bits) : std::nullopt, overflow};
  }
  [[nodiscard]] bool is_pointer() const {
    return bits >> buffer_window_bits >= first_buffer_window && bits >> 60U == 0;
  }
};

class TracedThread {
 public:
  TracedThread(const KernelCode& code, const TracedLaunch& launch, Dims block_index, Dims thread_index,
               const Tracer::Options& options)
      : code_(code),
        launch_(launch),
        options_(options),
        specials_{sides_of(thread_index), sides_of(launch.block), sides_of(block_index),
                  sides_of(launch.grid)},
        registers_(code.register_bits.size()),
        guesses_made_(code.instructions.size()) {
    if (options.harmless_overflows != nullptr) overflow_watch_.emplace(*options.harmless_overflows);
  }

  ThreadTrace run() {
    constexpr std::size_t deepest_call = 32;
    const std::uint64_t most_steps =
        options_.most_steps > 0 ? options_.most_steps : 2 * code_.order.size() + 20'000;
    std::vector<int> returns;
    for (int next = 0; trace_.steps < most_steps && !is_stopped_ && returns.size() < deepest_call;
         ++trace_.steps) {
      const Instruction& instruction = code_.instructions[next];
      if (!is_enabled(next++)) continue;
      if (instruction.op == Op::exit || (instruction.op == Op::leave && returns.empty())) {
        trace_.is_complete = true;
        break;
      }
      if (instruction.op == Op::call) returns.push_back(next);
      if (instruction.op == Op::leave) {
        next = returns.back();
        returns.pop_back();
      } else if (instruction.target != Instruction::none) {
        next = instruction.target;
      } else {
        execute(instruction);
      }
    }
    if (overflow_watch_) trace_.overflowed = overflow_watch_->overflowed();
    return std::move(trace_);
  }

 private:
  void note_use(const TracedValue& value) {
    trace_.is_spoiled = trace_.is_spoiled || value.overflow.is_spoiled;
  }

  bool is_enabled(int index) {
    const Instruction& instruction = code_.instructions[index];
    if (instruction.guard == Instruction::none) return true;
    TracedValue& guard = registers_[instruction.guard];
    note_use(guard);
    if (!guard.is_known) {
      // Successive guesses at one branch differ, so a loop on unknown data ends.
      const unsigned first = options_.guesses < 2
                                 ? options_.guesses
                                 : static_cast<unsigned>(random_bits(options_.guesses, index));
      const bool skips = (first + guesses_made_[index]++) % 2 == 1;
      const bool is_enabled = skips == (instruction.op == Op::branch || instruction.op == Op::exit);
      trace_.has_guesses = true;
      may_be_skipped_ = may_be_skipped_ ||
                        (guard.sources & (TracedValue::thread | TracedValue::block)) == TracedValue::thread;
      guard = {is_enabled != instruction.guard_is_negated ? 1U : 0U, true, guard.sources};
    }
    return ((guard.bits & 1U) != 0) != instruction.guard_is_negated;
  }

  [[nodiscard]] TracedValue value_of(const Operand& operand) const {
    switch (operand.kind) {
      case Operand::Kind::constant: return {operand.bits, true};
      case Operand::Kind::reg: return registers_[operand.index];
      case Operand::Kind::variable: return {variable_address(operand.index) + operand.bits, true};
      default: break;
    }
    if (operand.special == Special::other) return {0, false, TracedValue::thread};
    if (operand.special == Special::lane) {
      const auto [x, y, z] = specials_[0];
      return {(x + launch_.block.x * (y + launch_.block.y * z)) % warp_size, true, TracedValue::thread};
    }
    constexpr std::array<std::uint8_t, 4> sources{TracedValue::thread, 0, TracedValue::block, 0};
    const auto special = static_cast<std::size_t>(operand.special);
    return {specials_[special][operand.index], true, sources[special]};
  }

  void execute(const Instruction& instruction) {
    if (instruction.accesses_memory() || instruction.op == Op::texture || instruction.op == Op::surface)
      return access(instruction);
    std::array<TracedValue, 3> inputs{{{0, true}, {0, true}, {0, true}}};
    TracedValue result;
    for (std::size_t i = 0; i < instruction.inputs.size(); ++i) {
      const TracedValue input = value_of(instruction.inputs[i]);
      if (i < inputs.size()) inputs[i] = input;
      result.sources |= input.sources;
    }
    if (overflow_watch_) {
      result.overflow = overflow_watch_->state_of_result(
          instruction, {inputs[0].watched(), inputs[1].watched(), inputs[2].watched()});
    }
    if (instruction.is_integer_arithmetic()) {
      const auto [a, b, c] = inputs;
      const bool is_chosen =
          instruction.op == Op::select && c.is_known && ((c.bits & 1U) != 0 ? a : b).is_known;
      const auto bits = is_chosen || std::ranges::all_of(inputs, &TracedValue::is_known)
                            ? compute(instruction, a.bits, b.bits, c.bits)
                            : decided_by_one(instruction, a, b);
      result.is_known = bits.has_value();
      result.bits = bits ? *bits : base_of(instruction, inputs);
    }
    for (const int reg : instruction.results) {
      if (reg != Instruction::none) registers_[reg] = result;
    }
  }

  /// `false and x` is false, and `true or x` is true, whatever x is.
  static std::optional<std::uint64_t> decided_by_one(const Instruction& instruction, TracedValue a,
                                                     TracedValue b) {
    if (instruction.type.bits != 1 || (instruction.op != Op::bit_and && instruction.op != Op::bit_or))
      return std::nullopt;
    const std::uint64_t deciding = instruction.op == Op::bit_or ? 1 : 0;
    const auto decides = [&](TracedValue value) { return value.is_known && (value.bits & 1U) == deciding; };
    return decides(a) || decides(b) ? std::optional(deciding) : std::nullopt;
  }

  /// The address that an unknown result is an offset from, or 0.
  static std::uint64_t base_of(const Instruction& instruction, const std::array<TracedValue, 3>& inputs) {
    if (instruction.op == Op::compare) return 0;
    const auto* const pointer = std::ranges::find_if(inputs, &TracedValue::is_pointer);
    if (pointer != inputs.end()) return pointer->bits;
    const std::uint64_t largest = std::max({inputs[0].bits, inputs[1].bits, inputs[2].bits});
    return largest >> variable_window_bits > 0 && largest < INT32_MAX ? largest : 0;
  }

  void access(const Instruction& instruction) {
    for (const Operand& input : instruction.inputs) note_use(value_of(input));
    TracedValue address = value_of(instruction.inputs[0]);
    const bool is_texture = instruction.op == Op::texture || instruction.op == Op::surface;
    if (is_texture && instruction.inputs.size() > 1) {
      const TracedValue index = value_of(instruction.inputs[1]);
      // A coordinate in a CUDA array is no offset, and may lie anywhere.
      const bool is_offset = index.is_known && is_tex1d_fetch(instruction);
      address = {address.bits + (is_offset ? index.bits : 0), address.is_known && is_offset, index.sources};
    }
    address.bits += static_cast<std::uint64_t>(instruction.offset);
    TracedAccess access{.bytes = is_texture ? 1 : instruction.access_bytes(),
                        .writes = instruction.op == Op::store || instruction.op == Op::atomic ||
                                  instruction.name.starts_with("sust"),
                        .is_per_thread = (address.sources & TracedValue::thread) != 0,
                        .is_per_block = (address.sources & TracedValue::block) != 0,
                        .follows_data = (address.sources & TracedValue::contents) != 0,
                        .is_after_guess = trace_.has_guesses,
                        .may_be_skipped = may_be_skipped_};
    for (const int reg : instruction.results) {
      if (reg != Instruction::none) registers_[reg] = {};
    }

    if (address.is_pointer()) {
      access.target = (address.bits >> buffer_window_bits) - first_buffer_window;
      if (address.is_known)
        access.offset = static_cast<std::int64_t>(address.bits - buffer_address(access.target));
      load_contents(instruction, access.target);
    } else {
      access.target = (address.bits >> variable_window_bits) - 1;
      if (access.target >= code_.variables.size()) return;
      if (address.is_known)
        access.offset = static_cast<std::int64_t>(address.bits - variable_address(access.target));
      if (access.target < code_.parameter_count && access.offset)
        load_argument(instruction, access.target, *access.offset);
      access.is_shared = code_.variables[access.target].space == StateSpace::shared;
      if (!access.is_shared) return;
    }
    trace_.accesses.push_back(access);
    is_stopped_ = options_.stop_at != nullptr && options_.stop_at(access);
  }

  void load_contents(const Instruction& load, std::size_t buffer) {
    if (buffer >= launch_.contents.size() || !launch_.contents[buffer]) return;
    for (const int reg : load.results) {
      if (reg != Instruction::none)
        registers_[reg] = {*launch_.contents[buffer], true, TracedValue::contents};
    }
  }

  void load_argument(const Instruction& load, std::size_t parameter, std::int64_t offset) {
    if (parameter >= launch_.arguments.size() || load.type.bits > 64) return;
    const std::string& bytes = launch_.arguments[parameter];
    const int width = load.type.bits / 8;
    for (const int reg : load.results) {
      if (offset < 0 || offset + width > std::ssize(bytes)) return;
      std::uint64_t bits = 0;
      std::memcpy(&bits, bytes.data() + offset, static_cast<std::size_t>(width));
      if (reg != Instruction::none)
        registers_[reg] = {extend(bits, load.type.bits, load.type.is_signed()), true};
      offset += width;
    }
  }

  const KernelCode& code_;
  const TracedLaunch& launch_;
  const Tracer::Options& options_;
  std::array<std::array<unsigned, 3>, 4> specials_;  // by Special, and then by axis
  std::vector<TracedValue> registers_;
  std::vector<std::uint8_t> guesses_made_;  // by instruction
  std::optional<OverflowWatch> overflow_watch_;
  ThreadTrace trace_;
  bool may_be_skipped_ = false;
  bool is_stopped_ = false;
};

}  // namespace

std::uint64_t buffer_address(std::size_t buffer) {
  return (2 * (first_buffer_window + buffer) + 1) << (buffer_window_bits - 1);
}

ThreadTrace Tracer::run(const TracedLaunch& launch, Dims block_index, Dims thread_index,
                        const Options& options) const {
  return TracedThread(code_, launch, block_index, thread_index, options).run();
}

}  // namespace autotune::analysis
