#include "lib/targets/hpu/emit/Encode.h"

#include "runtime/base/Error.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using atenc::runtime::hpu::Instruction;
using atenc::runtime::hpu::Opcode;
using atenc::runtime::hpu::Register;
using atenc::runtime::hpu::VectorProgram;

namespace atenc::hpu {

static_assert(maxRank == runtime::hpu::maxRank && maxTensors == runtime::hpu::maxTensors);

DType dtypeOf(Type elementType) {
  using enum DType;
  for (DType dtype : {Bool, I8, I16, I32, I64, F16, BF16, F32})
    if (kernel::elementTypeOf(dtype, elementType.getContext()) == elementType)
      return dtype;
  fail(StatusCode::Internal, "internal error: a recipe has a type that the hpu lacks");
}

namespace {

/// The opcode of an op that maps directly to one instruction.
Opcode opcodeOf(Operation *op) {
  using enum Opcode;
  static const llvm::StringMap<Opcode> opcodes = [] {
    llvm::StringMap<Opcode> table{{"addi", Add},
                                  {"addf", Add},
                                  {"subi", Sub},
                                  {"subf", Sub},
                                  {"muli", Mul},
                                  {"mulf", Mul},
                                  {"divsi", Div},
                                  {"divf", Div},
                                  {"divui", DivUnsigned},
                                  {"remsi", Rem},
                                  {"remf", Rem},
                                  {"remui", RemUnsigned},
                                  {"minsi", Min},
                                  {"minimumf", Min},
                                  {"minui", MinUnsigned},
                                  {"maxsi", Max},
                                  {"maximumf", Max},
                                  {"maxui", MaxUnsigned},
                                  {"andi", And},
                                  {"ori", Or},
                                  {"xori", Xor},
                                  {"shli", ShiftLeft},
                                  {"shrsi", ShiftRight},
                                  {"shrui", ShiftRightUnsigned},
                                  {"floordivsi", FloorDiv},
                                  {"negf", Neg}};
    // The remaining opcodes have the same mnemonics as their ops.
    for (auto [position, facts] : llvm::enumerate(runtime::hpu::opcodeFacts))
      table.try_emplace(facts.mnemonic, static_cast<Opcode>(position));
    return table;
  }();
  auto found = opcodes.find(op->getName().stripDialect());
  if (found == opcodes.end())
    fail(StatusCode::Internal, "internal error: the hpu has no instruction for ",
         op->getName().getStringRef().str());
  return found->second;
}

int64_t immediateOf(kernel::Combiner combiner) {
  constexpr std::array opcodes{Opcode::Add, Opcode::Mul, Opcode::Max, Opcode::Min};
  return static_cast<int64_t>(opcodes[static_cast<size_t>(combiner)]);
}

int64_t immediateOf(Attribute constant) {
  if (auto splat = dyn_cast<SplatElementsAttr>(constant))
    constant = splat.getSplatValue<Attribute>();
  if (auto real = dyn_cast<FloatAttr>(constant))
    return std::bit_cast<uint32_t>(static_cast<float>(real.getValueAsDouble()));
  APInt bits = cast<IntegerAttr>(constant).getValue();
  return bits.getBitWidth() == 1 ? bits.isOne() : bits.getSExtValue();
}

/// Each value gets a register of its own, until `reuseRegisters`.
class ProgramEncoder {
public:
  ProgramEncoder(TpcOp op, Shape &sizes) : sizes_(sizes) {
    program_.lanes = static_cast<int64_t>(op.getLanes());
    encode(*op.getBody());
  }

  VectorProgram take() && { return std::move(program_); }

private:
  Register newRegister() {
    if (program_.registers >= std::numeric_limits<Register>::max())
      fail(StatusCode::Unsupported, "unsupported: a kernel of more than ", program_.registers,
           " values on the hpu");
    return program_.registers++;
  }

  Register registerOf(Value value) {
    auto [known, isNew] = registers_.try_emplace(value);
    return isNew ? known->second = newRegister() : known->second;
  }

  int64_t positionOf(const SymInt &size) {
    // Equal sizes are not merged, so that programs that differ only in sizes encode identically.
    sizes_.push_back(size);
    return std::ssize(sizes_) - 1;
  }

  /// `typed` gives the instruction its type and its width.
  Instruction &add(Opcode opcode, Value typed, Value result, ValueRange operands,
                   int64_t immediate = 0) {
    Instruction instruction{.opcode = opcode,
                            .type = dtypeOf(getElementTypeOrSelf(typed)),
                            .isVector = isa<VectorType>(typed.getType()),
                            .result = result ? registerOf(result) : Register(),
                            .immediate = immediate};
    for (auto [position, operand] : llvm::enumerate(operands))
      instruction.operands[position] = registerOf(operand);
    return program_.instructions.emplace_back(instruction);
  }

  void encode(Block &block) {
    for (Operation &op : block)
      llvm::TypeSwitch<Operation *>(&op)
          .Case<LoopOp, YieldOp, arith::ConstantOp, arith::CmpIOp, arith::CmpFOp>(
              [&](auto known) { encode(known); })
          .Case(
              [&](SizeOp size) { add(Opcode::Size, size, size, {}, positionOf(size.getValue())); })
          .Case([&](LoadOp load) { addAccess(load, Opcode::Load, Opcode::Gather, load, load); })
          .Case([&](StoreOp store) {
            addAccess(store, Opcode::Store, Opcode::Scatter, store.getValue(), nullptr);
          })
          .Case([&](CheckOp check) {
            add(Opcode::Check, check.getHolds(), nullptr, check.getOperands(),
                static_cast<int64_t>(check.getNumber()));
          })
          .Case<ReduceOp, ScanOp>([&](auto across) {
            add(opcodeOf(across), across.getValue(), across, across.getValue(),
                immediateOf(across.getCombiner()));
          })
          .Case([&](LastLaneOp last) {
            add(Opcode::LastLane, last.getValue(), last, last.getValue());
          })
          .Case<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp, arith::ExtFOp, arith::TruncFOp,
                arith::SIToFPOp, arith::UIToFPOp, arith::FPToSIOp, arith::BitcastOp>(
              [&](Operation *conversion) {
                DType from = dtypeOf(getElementTypeOrSelf(conversion->getOperand(0)));
                if (from == DType::I8 && isa<arith::ExtUIOp, arith::UIToFPOp>(conversion))
                  from = DType::U8;
                addPlain(isa<arith::BitcastOp>(conversion) ? Opcode::Bitcast : Opcode::Convert,
                         conversion)
                    .immediate = static_cast<int64_t>(from);
              })
          .Default([&](Operation *other) { addPlain(opcodeOf(other), other); });
  }

  Instruction &addPlain(Opcode opcode, Operation *op) {
    return add(opcode, op->getResult(0), op->getResult(0), op->getOperands());
  }

  void addAccess(auto access, Opcode strided, Opcode scattered, Value typed, Value result) {
    bool isScattered = isa<VectorType>(access.getPosition().getType());
    add(isScattered ? scattered : strided, typed, result, access->getOperands().drop_front(),
        isScattered ? 0 : positionOf(access.getStride().value_or(1)))
        .tensor = cast<BlockArgument>(access.getTensor()).getArgNumber();
  }

  void encode(arith::ConstantOp constant) {
    add(Opcode::Constant, constant, constant, {}, immediateOf(constant.getValue())).isVector =
        false;
    if (isa<VectorType>(constant.getType()))
      add(Opcode::Splat, constant, constant, constant.getResult());
  }

  void addComparison(Operation *op, StringRef predicate) {
    Value lhs = op->getOperand(0), rhs = op->getOperand(1);
    bool isUnsigned = isa<arith::CmpIOp>(op) && predicate.starts_with("u");
    predicate = predicate.take_back(2);
    if (predicate.starts_with("g"))
      std::swap(lhs, rhs);
    Opcode opcode = predicate == "eq"          ? Opcode::Equal
                    : predicate == "ne"        ? Opcode::NotEqual
                    : predicate.ends_with("t") ? (isUnsigned ? Opcode::Below : Opcode::Less)
                    : isUnsigned               ? Opcode::BelowEqual
                                               : Opcode::LessEqual;
    add(opcode, lhs, op->getResult(0), {lhs, rhs});
  }

  void encode(arith::CmpIOp comparison) {
    addComparison(comparison, stringifyEnum(comparison.getPredicate()));
  }

  void encode(arith::CmpFOp comparison) {
    using enum arith::CmpFPredicate;
    if (!llvm::is_contained({OEQ, UNE, OLT, OLE, OGT, OGE}, comparison.getPredicate()))
      fail(StatusCode::Internal, "internal error: the hpu has no such comparison of floats");
    addComparison(comparison, stringifyEnum(comparison.getPredicate()));
  }

  /// A carried value keeps one register, before, in and after the loop.
  void encode(LoopOp loop) {
    for (auto [initial, carried, result] : llvm::zip_equal(
             loop.getInitial(), loop.getBody()->getArguments().drop_front(), loop.getResults())) {
      Register shared = add(Opcode::Move, result, result, initial).result;
      registers_[carried] = shared;
    }
    Value turn = loop.getBody()->getArgument(0);
    add(loop.getSpread() ? Opcode::Spread : Opcode::Loop, turn, turn, {},
        positionOf(loop.getCount()));
    encode(*loop.getBody());
  }

  void encode(YieldOp yield) {
    for (auto [value, result] :
         llvm::zip_equal(yield.getValues(), yield->getParentOp()->getResults()))
      add(Opcode::Move, result, result, value);
    program_.instructions.push_back({Opcode::End});
  }

  Shape &sizes_;
  VectorProgram program_;
  DenseMap<Value, Register> registers_;
};

SmallVector<Register *> registersOf(Instruction &instruction) {
  auto named = llvm::to_vector(llvm::make_pointer_range(
      MutableArrayRef(instruction.operands).take_front(factsOf(instruction.opcode).operands)));
  if (instruction.hasResult())
    named.push_back(&instruction.result);
  return named;
}

/// Register allocation: reuses a register after its value's last use, or, if the value is live into
/// a loop, after that loop.
void reuseRegisters(VectorProgram &program) {
  constexpr size_t unset = std::numeric_limits<size_t>::max();
  std::vector<size_t> first(program.registers, unset), last(program.registers), loops;
  for (auto [at, instruction] : llvm::enumerate(program.instructions)) {
    for (Register *name : registersOf(instruction)) {
      first[*name] = std::min(first[*name], at);
      last[*name] = at;
    }
    if (instruction.opensLoop())
      loops.push_back(at);
    if (instruction.opcode != Opcode::End)
      continue;
    for (size_t name = 0; name < program.registers; ++name)
      if (first[name] < loops.back() && last[name] > loops.back())
        last[name] = at;
    loops.pop_back();
  }

  std::vector<Register> renamed(program.registers);
  std::vector<size_t> busyUntil;
  for (size_t name = 0; name < program.registers; ++name) {
    auto vacant = llvm::find_if(busyUntil, [&](size_t end) { return end < first[name]; });
    renamed[name] = vacant - busyUntil.begin();
    busyUntil.resize(std::max<size_t>(busyUntil.size(), renamed[name] + 1));
    busyUntil[renamed[name]] = last[name];
  }
  for (Instruction &instruction : program.instructions)
    for (Register *name : registersOf(instruction))
      *name = renamed[*name];
  program.registers = std::max<size_t>(busyUntil.size(), 1);
}

} // namespace

VectorProgram encodeProgram(TpcOp op, Shape &sizes) {
  VectorProgram program = ProgramEncoder(op, sizes).take();
  reuseRegisters(program);
  return program;
}

} // namespace atenc::hpu
