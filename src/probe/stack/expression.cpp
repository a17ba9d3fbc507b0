#include "probe/stack/expression.hpp"

#include <dwarf.h>

namespace hangdog::probe::stack {
namespace {

std::optional<uint64_t> register_plus(const Registers& registers, uint64_t number, uint64_t addend) {
  if (number >= Registers::count || !registers.general[number]) return std::nullopt;
  return *registers.general[number] + addend;
}

std::optional<uint64_t> combine(uint8_t operation, uint64_t left, uint64_t right) {
  switch (operation) {
    case DW_OP_plus:
      return left + right;
    case DW_OP_minus:
      return left - right;
    case DW_OP_mul:
      return left * right;
    case DW_OP_and:
      return left & right;
    case DW_OP_shl:
      return left << (right & 63);
    case DW_OP_ge:
      return static_cast<int64_t>(left) >= static_cast<int64_t>(right);
    default:
      return std::nullopt;
  }
}

std::optional<uint64_t> evaluate(const Expression& expression, uint64_t frame_address, const Registers& registers,
                                 Memory& memory) {
  std::vector<uint64_t> values;
  const auto pop = [&values] {
    const uint64_t top = values.back();
    values.pop_back();
    return top;
  };
  const auto apply = [&](const Dwarf_Op& op) -> std::optional<uint64_t> {
    if (op.atom == DW_OP_call_frame_cfa) return frame_address;
    if (op.atom == DW_OP_regx) return register_plus(registers, op.number, 0);
    if (op.atom == DW_OP_bregx) return register_plus(registers, op.number, op.number2);
    if (op.atom >= DW_OP_breg0 && op.atom <= DW_OP_breg31) {
      return register_plus(registers, op.atom - DW_OP_breg0, op.number);
    }
    if (op.atom >= DW_OP_lit0 && op.atom <= DW_OP_lit31) return op.atom - DW_OP_lit0;
    if (op.atom >= DW_OP_const1u && op.atom <= DW_OP_consts) return op.number;
    if (values.empty()) return std::nullopt;
    const uint64_t top = pop();
    if (op.atom == DW_OP_stack_value) return top;
    if (op.atom == DW_OP_plus_uconst) return top + op.number;
    if (op.atom == DW_OP_deref) return memory.at(top);
    if (values.empty()) return std::nullopt;
    return op.atom == DW_OP_drop ? pop() : combine(op.atom, pop(), top);
  };
  for (const Dwarf_Op& op : expression) {
    const auto value = apply(op);
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  return values.empty() ? std::nullopt : std::optional(values.back());
}

}  // namespace

std::optional<uint64_t> frame_address_of(const FrameRule& rule, const Registers& registers, Memory& memory) {
  return evaluate(rule.frame_address, 0, registers, memory);
}

std::optional<uint64_t> saved_value(const Expression& where, uint64_t frame_address, const Registers& registers,
                                    Memory& memory) {
  const auto result = evaluate(where, frame_address, registers, memory);
  if (!result || where.back().atom == DW_OP_stack_value || where.back().atom == DW_OP_regx) return result;
  return memory.at(*result);
}

}  // namespace hangdog::probe::stack
