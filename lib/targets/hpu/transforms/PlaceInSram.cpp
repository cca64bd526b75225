// SRAM goes first to tile accumulators, then to a recipe's intermediate results, and last to copies
// of the matrix engine's operands and of codes. A buffer whose maximum size does not fit stays in
// HBM.

#include "dialects/aten/Diagnostics.h"
#include "lib/targets/hpu/Passes.h"
#include "lib/targets/hpu/transforms/Lifetimes.h"

namespace atenc::hpu {
#define GEN_PASS_DEF_PLACEINSRAM
#include "lib/targets/hpu/Passes.h.inc"
} // namespace atenc::hpu

using namespace mlir;

namespace atenc::hpu {
namespace {

double typicalVolume(const Shape &sizes) {
  double volume = 1;
  for (const SymInt &size : sizes)
    volume *= static_cast<double>(kernel::typicalValue(size));
  return volume;
}

/// The total number of vector instructions over all cores, at typical sizes.
double vectorOpsIn(Block &block) {
  double count = 0;
  for (Operation &op : block) {
    if (auto loop = dyn_cast<LoopOp>(op))
      count += typicalVolume({loop.getCount()}) * vectorOpsIn(*loop.getBody());
    else if (!isa<SplatOp, LoadOp>(op))
      count += llvm::any_of(op.getResultTypes(), llvm::IsaPred<VectorType>);
  }
  return count;
}

/// A guess, on the low side, at how long a stage takes.
double secondsOf(Operation *stage, const Machine &machine) {
  double seconds = 0;
  if (auto tiles = dyn_cast<TilesOp>(stage)) {
    for (Operation &op : *tiles.getBody())
      seconds += secondsOf(&op, machine);
    return seconds * typicalVolume({ceilDiv(tiles.getExtent(), tiles.getStep())});
  }
  if (auto product = dyn_cast<MmeOp>(stage)) {
    auto [rows, columns] = machine.mme.shapes.front();
    seconds = typicalVolume(viewOf(product.getInto()).getSizes()) *
              typicalVolume({viewOf(product.getLhs()).getSizes().back()}) /
              static_cast<double>(machine.mme.arrays * rows * columns) / machine.mme.hertz;
  } else if (auto program = dyn_cast<TpcOp>(stage)) {
    seconds = vectorOpsIn(*program.getBody()) / static_cast<double>(machine.tpc.cores) /
              machine.tpc.hertz;
  }
  return isJob(stage) ? machine.jobSeconds + seconds : 0;
}

/// The outermost loop around `job` in which `view` is invariant, or else `job` itself.
Operation *outermostWithSame(ViewOp view, Operation *job) {
  Shape expressions = view.getSizes();
  expressions.push_back(view.getOffset());
  while (auto tiles = dyn_cast<TilesOp>(job->getParentOp())) {
    for (const SymInt &defined : {tiles.getStart(), tiles.getLength()})
      for (const SymInt &expression : expressions)
        if (defined.atom() && expression.dependsOn(defined.atom()->name))
          return job;
    job = tiles;
  }
  return job;
}

class SramPlacer {
public:
  SramPlacer(RecipeOp recipe, Machine machine) : recipe_(recipe), machine_(std::move(machine)) {}

  void run() {
    auto lifetimes = lifetimesIn(recipe_);
    for (bool inLoops : {true, false})
      for (auto [buffer, lifetime] : lifetimes)
        if (auto alloc = buffer.getDefiningOp<AllocOp>();
            alloc && isa<TilesOp>(alloc->getParentOp()) == inLoops)
          place(alloc, lifetime);

    for (auto [position, stage] : llvm::enumerate(stagesOf(recipe_))) {
      auto now = static_cast<int64_t>(position);
      for (Operation *job : jobsIn(stage))
        if (auto product = dyn_cast<MmeOp>(job))
          for (OpOperand *operand : {&product.getLhsMutable(), &product.getRhsMutable()})
            copyIfWorthIt(*operand, product, {now, now});
      if (auto program = dyn_cast<TpcOp>(stage))
        copyIfReadInPieces(program, {now, now});
      idleDmaSeconds_ += secondsOf(stage, machine_);
    }
  }

private:
  struct Tenant {
    int64_t begin = 0, end = 0;
    Lifetime lifetime;
  };

  /// Places `alloc` at the lowest free SRAM address. Returns false if it does not fit.
  bool place(AllocOp alloc, Lifetime lifetime) {
    if (alloc.getType().getExtent().range().max > machine_.sram.bytes)
      return false;
    alloc.setInSram(true);
    int64_t bytes = alloc.getBytes().offset();
    // Prefer memory that has been free for a while, so that one engine can run ahead of the others.
    for (int64_t margin : {recipe_.getOverlapped() ? 24 : 0, 0}) {
      int64_t address = 0;
      for (const Tenant &tenant : tenants_)
        if (tenant.lifetime.isNear(lifetime, margin) && tenant.begin < address + bytes)
          address = std::max(address, tenant.end);
      if (address + bytes > machine_.sram.bytes)
        continue;
      tenants_.insert(std::ranges::upper_bound(tenants_, address, {}, &Tenant::begin),
                      {address, address + bytes, lifetime});
      alloc.setAddressAttr(aten::encode(alloc.getContext(), SymInt(address)));
      return true;
    }
    alloc.setInSram(false);
    return false;
  }

  /// The DMA engine is slower than the matrix engine's own reads from HBM. So an operand is copied
  /// to SRAM only if it is read more than once, or if the copy can overlap earlier jobs.
  void copyIfWorthIt(OpOperand &operand, MmeOp product, Lifetime lifetime) {
    ViewOp view = viewOf(operand.get());
    if (auto alloc = view.getBuffer().getDefiningOp<AllocOp>(); alloc && alloc.getInSram())
      return;
    Operation *before = outermostWithSame(view, product);
    Shape sizes = view.getSizes();
    for (auto [size, stride] : llvm::zip_equal(sizes, view.getStrides()))
      size = stride == 0 ? min(size, 1) : size;
    // Each pass of the arrays over the other operand reads this one again.
    SymInt across =
        viewOf(product.getInto()).getSizes().end()[operand.getOperandNumber() ? -2 : -1];
    bool isReadAgain =
        before != product ||
        kernel::typicalValue(across) > machine_.mme.arrays * machine_.mme.shapes.front()[0];
    double seconds = typicalVolume(sizes) / machine_.dma.bytesPerSecond *
                     static_cast<double>(bytesOfElement(view.getType().getElementType()));
    bool isHidden = recipe_.getOverlapped() && product->getParentOp() == recipe_ &&
                    isa<BlockArgument>(view.getBuffer()) && seconds <= idleDmaSeconds_;
    if ((isReadAgain || isHidden) && copy(operand, sizes, before, lifetime))
      idleDmaSeconds_ = std::max(idleDmaSeconds_ - seconds, 0.0);
  }

  /// A load moves whole lines, so widening codes a small group at a time would move more bytes from
  /// HBM than their floats have. The DMA engine moves the codes and their scales once.
  void copyIfReadInPieces(TpcOp program, Lifetime lifetime) {
    constexpr int64_t minCodes = 16 << 10;
    MutableArrayRef<OpOperand> inputs = program->getOpOperands().drop_back();
    auto isFixedInput = [&](OpOperand &operand) {
      ViewOp view = viewOf(operand.get());
      return isa<BlockArgument>(view.getBuffer()) && numel(view.getSizes()).isConstant() &&
             view.getBuffer() != viewOf(program.getTensors().back()).getBuffer();
    };
    auto hasCodes = [&](OpOperand &operand) {
      ViewOp view = viewOf(operand.get());
      int64_t codes = numel(view.getSizes()).offset();
      // A lookup reads only a few rows.
      return isFixedInput(operand) && view.getType().getElementType().isInteger(8) &&
             codes >= minCodes &&
             ge(numel(viewOf(program.getTensors().back()).getSizes()), codes).isTrue();
    };
    if (std::cmp_greater_equal(program.getLanes(), machine_.lineBytes) ||
        llvm::none_of(inputs, hasCodes))
      return;
    for (OpOperand &operand : inputs)
      if (isFixedInput(operand))
        copy(operand, viewOf(operand.get()).getSizes(), program, lifetime);
  }

  /// Copies the operand densely into SRAM, keeping the memory order of its dimensions.
  bool copy(OpOperand &operand, const Shape &sizes, Operation *before, Lifetime lifetime) {
    ViewOp view = viewOf(operand.get());
    Shape strides = view.getStrides();
    std::vector<int64_t> order(sizes.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int64_t dim) {
      return std::pair(-kernel::typicalValue(strides[dim]), dim);
    });
    Shape dense = denseStrides(sizes, order), used = dense;
    for (auto [own, stride] : llvm::zip_equal(used, strides))
      own = stride == 0 ? 0 : own;

    ImplicitLocOpBuilder builder(operand.getOwner()->getLoc(), before);
    auto type = kernel::BufferType::get(builder.getContext(), view.getType().getElementType(),
                                        numel(sizes));
    bool rotates = recipe_.getOverlapped() && before->getParentOp() != recipe_;
    auto alloc = AllocOp::create(builder, type, /*in_sram=*/false, nullptr, rotates ? 2 : 1);
    if (!place(alloc, lifetime)) {
      alloc.erase();
      return false;
    }
    Value from = ViewOp::create(builder, view.getBuffer(), view.getOffset(), sizes, strides);
    DmaOp::create(builder, from, ViewOp::create(builder, alloc, 0, sizes, dense));
    builder.setInsertionPoint(operand.getOwner());
    operand.set(ViewOp::create(builder, alloc, 0, view.getSizes(), used));
    if (view.use_empty())
      view.erase();
    return true;
  }

  RecipeOp recipe_;
  Machine machine_;
  /// The SRAM allocations so far, sorted by address.
  std::vector<Tenant> tenants_;
  /// The DMA engine's accumulated idle time before the current stage.
  double idleDmaSeconds_ = 0;
};

struct PlaceInSramPass : impl::PlaceInSramBase<PlaceInSramPass> {
  using PlaceInSramBase::PlaceInSramBase;

  void runOnOperation() override {
    RecipeOp recipe = getOperation();
    if (failed(
            aten::reportErrors(recipe, [&] { SramPlacer(recipe, Machine::parse(machine)).run(); })))
      signalPassFailure();
  }
};

} // namespace
} // namespace atenc::hpu
