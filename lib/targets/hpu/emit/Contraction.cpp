// Maps a kernel's domain to the matrix engine's batch, row and column dimensions. Loops with
// compatible strides collapse into one dimension, and batches beyond the engine's rank are looped.

#include "dialects/kernel/analysis/Contraction.h"
#include "lib/targets/hpu/emit/Lowering.h"
#include "runtime/base/Error.h"

using namespace mlir;
using atenc::kernel::Access;
using atenc::kernel::Loop;
using atenc::kernel::Loops;

namespace atenc::hpu {
namespace {

/// Loops, outermost first, that collapse into one strided dimension in every access.
struct Dimension {
  Loops loops;
  /// The tile size along the outermost loop.
  SymInt step = 1;

  SymInt innerVolume() const { return kernel::volumeOf(Loops(loops.begin() + 1, loops.end())); }
};

int64_t boundOf(const SymInt &size, int64_t most) {
  return std::clamp<int64_t>(size.range().max, 1, most);
}

class ContractionLowering {
public:
  ContractionLowering(KernelSite &site, kernel::CallOp call, kernel::ContractOp contract)
      : site_(site), builder_(site.builder), call_(call), contract_(contract),
        domain_(call.getDomain()), shape_(call) {}

  void run() {
    // The epilogue wants the domain's last loop contiguous, so make that loop the columns.
    if (!domain_.empty() && !shape_.rhs.position.dependsOn(domain_.back().name))
      shape_.transpose();
    accesses_ = {shape_.lhs, shape_.rhs};
    if (std::optional<Access> output = outputWithoutEpilogue())
      accesses_.push_back(*output);
    chooseDimensions();
    chooseSteps();

    OpBuilder::InsertionGuard guard(builder_);
    for (Dimension &dimension : dimensions_)
      enterTile(dimension);
    Value lhs = viewOf(accesses_[0], rowsAt() + 1), rhs = viewOf(accesses_[1], rowsAt());
    if (accesses_.size() > 2)
      MmeOp::create(builder_, lhs, rhs, viewOf(accesses_[2], std::nullopt));
    else
      multiplyWithEpilogue(lhs, rhs);
  }

private:
  size_t rowsAt() const { return dimensions_.size() - 2; }

  std::optional<SymInt> strideOf(const Access &access, const Loop &loop) const {
    return access.uniformStrideOf(loop, domain_);
  }

  bool isLinear(const Loop &loop) const {
    return llvm::all_of(accesses_, [&](const Access &access) {
      std::optional<SymInt> stride = strideOf(access, loop);
      return stride && stride->range().max >= 0;
    });
  }

  /// The result's position, if all that the body does is to round the sum and store it.
  std::optional<Access> outputWithoutEpilogue() {
    Value sum = contract_;
    if (sum.hasOneUse() && isa<arith::TruncFOp>(*sum.user_begin()))
      sum = sum.user_begin()->getResult(0);
    auto store = sum.hasOneUse() ? dyn_cast<kernel::StoreOp>(*sum.user_begin()) : nullptr;
    if (!store || store.getPredicate() || call_.getInto() || !kernel::checksOf(call_).empty())
      return std::nullopt;
    auto index = store.getIndex().getDefiningOp<kernel::IndexOp>();
    if (!index || !index.getValues().empty())
      return std::nullopt;
    return Access{store.getBuffer(), index.getExpression()};
  }

  /// The maximum rows and columns of a tile: few enough that SRAM holds several tiles' operands.
  int64_t tileEdge() const {
    constexpr int64_t operandsInSram = 12;
    int64_t pass = site_.machine.mme.arrays * site_.machine.mme.shapes.front()[0];
    auto operand = cast<kernel::BufferType>(shape_.lhs.buffer.getType());
    int64_t fitting = site_.machine.sram.bytes / operandsInSram /
                      bytesOfElement(operand.getElementType()) /
                      std::max<int64_t>(kernel::typicalValue(shape_.depth.extent), 1);
    return fitting >= 2 * pass ? 2 * pass : pass;
  }

  /// Removes from `loops` and returns the largest collapsible chain that can serve as `side`, the
  /// rows or the columns.
  Dimension takeDimension(Loops &loops, const Loops &side) const {
    Loops candidates;
    llvm::copy_if(loops, std::back_inserter(candidates), [&](const Loop &loop) {
      return isLinear(loop) && (llvm::is_contained(side, loop) || shape_.isBroadcast(loop));
    });
    Loops best;
    for (const Loop &innermost : llvm::reverse(candidates)) {
      Loops chain{innermost};
      auto continues = [&](const Loop &outer) {
        return !llvm::is_contained(chain, outer) && llvm::all_of(accesses_, [&](const Access &in) {
          return strideOf(in, outer) == *strideOf(in, innermost) * kernel::volumeOf(chain);
        });
      };
      // Tiles cut only the outermost loop, so the others must fit in one.
      while (kernel::volumeOf(chain).range().max <= edge_ && llvm::any_of(candidates, continues))
        chain.insert(chain.begin(), *llvm::find_if(candidates, continues));
      if (best.empty() || kernel::typicalValue(kernel::volumeOf(chain)) >
                              kernel::typicalValue(kernel::volumeOf(best)))
        best = chain;
    }
    llvm::erase_if(loops, [&](const Loop &loop) { return llvm::is_contained(best, loop); });
    return {best.empty() ? Loops{{"unit", 1}} : best};
  }

  void chooseDimensions() {
    Loops batches = domain_;
    Dimension columns = takeDimension(batches, shape_.columns);
    Dimension rows = takeDimension(batches, shape_.rows);
    for (bool linear : {false, true})
      for (const Loop &loop : batches)
        if (isLinear(loop) == linear)
          dimensions_.push_back({{loop}});
    dimensions_.insert(dimensions_.end(), {rows, columns});
  }

  /// Chooses tile sizes, for at most `edge_`^2 elements per tile. A tile with few rows is wider,
  /// and any capacity left over goes to the batch dimensions.
  void chooseSteps() {
    int64_t area = edge_ * edge_;
    SymInt volume = 1;
    auto fill = [&](Dimension &dimension, int64_t room, const SymInt &each) {
      const SymInt &extent = dimension.loops.front().extent;
      dimension.step = le(extent * each, room).isTrue()
                           ? extent
                           : max(min(floorDiv(room, max(each, 1)), extent), 1);
    };
    Dimension &rows = dimensions_[rowsAt()], &columns = dimensions_.back();
    int64_t width = edge_ * (edge_ / boundOf(kernel::volumeOf(rows.loops), edge_));
    for (auto [dimension, room] : {std::pair(&rows, edge_), std::pair(&columns, width)}) {
      fill(*dimension, room, dimension->innerVolume());
      volume *= min(kernel::volumeOf(dimension->loops), room);
    }
    for (size_t dim = rowsAt(); dim-- > firstOfEngine();) {
      fill(dimensions_[dim], area, volume);
      volume *= dimensions_[dim].loops.front().extent;
    }
    capacity_ = min(volume, area);
  }

  /// The first dimension that the matrix engine handles. Earlier ones are tiled by 1.
  size_t firstOfEngine() const {
    size_t first = rowsAt();
    while (first > 0 && dimensions_.size() - first < maxRank &&
           isLinear(dimensions_[first - 1].loops.front()))
      --first;
    return first;
  }

  /// Opens a loop over the dimension's tiles if it has several, and narrows it to the current tile.
  void enterTile(Dimension &dimension) {
    Loop &outer = dimension.loops.front();
    if (dimension.step == outer.extent)
      return;
    SymInt start = SymInt::symbol(concat("start_", outer.name), {0, outer.extent.range().max});
    SymInt length = dimension.step;
    if (!length.isConstant() || mod(outer.extent, length) != 0)
      length = SymInt::symbol(concat("length_", outer.name), {1, length.range().max});
    auto tiles = TilesOp::create(builder_, start, length, outer.extent, dimension.step);
    builder_.createBlock(&tiles.getRegion());
    outer.extent = length;
    starts_[outer.name] = start;
  }

  /// A view of the current tile of `access`, with the K loop in place of dimension `depthAt`.
  Value viewOf(const Access &access, std::optional<size_t> depthAt) {
    Shape sizes, strides;
    for (size_t dim = firstOfEngine(); dim < dimensions_.size(); ++dim) {
      Loops loops = dim == depthAt ? Loops{shape_.depth} : dimensions_[dim].loops;
      sizes.push_back(kernel::volumeOf(loops));
      strides.push_back(*access.position.strideOf(loops.back().name));
    }
    SymInt offset = access.position.substitute([&](const Atom &atom) -> std::optional<SymInt> {
      return atom.kind == Atom::Kind::Index ? std::optional(starts_.lookup(atom.name))
                                            : std::nullopt;
    });
    return ViewOp::create(builder_, site_.buffers.at(access.buffer).first, offset, sizes, strides);
  }

  void multiplyWithEpilogue(Value lhs, Value rhs) {
    Loops tile;
    Shape sizes;
    for (const Dimension &dimension : ArrayRef(dimensions_).drop_front(firstOfEngine())) {
      sizes.push_back(kernel::volumeOf(dimension.loops));
      llvm::copy_if(dimension.loops, std::back_inserter(tile),
                    [](const Loop &loop) { return loop.extent != 1; });
    }
    auto type = kernel::BufferType::get(builder_.getContext(), contract_.getType(), capacity_);
    Value sums = AllocOp::create(builder_, type, /*in_sram=*/false, nullptr);
    MmeOp::create(builder_, lhs, rhs,
                  ViewOp::create(builder_, sums, 0, sizes, rowMajorStrides(sizes)));

    // Rewrite the kernel as the epilogue of one tile, with the accumulators as an extra input.
    Loops domain;
    llvm::StringMap<SymInt> replacements;
    for (const Loop &loop : domain_) {
      auto inTile = llvm::find_if(tile, [&](const Loop &own) { return own.name == loop.name; });
      replacements[loop.name] = starts_.lookup(loop.name);
      if (inTile != tile.end())
        replacements[loop.name] += domain.emplace_back(*inTile).index();
    }
    replaceLoops(call_, replacements);
    call_.setDomainAttr(aten::encode(builder_.getContext(), domain));
    Value input = call_.getBody()->insertArgument(0U, type, contract_.getLoc());
    site_.buffers[input] = {sums, numel(sizes)};
    ImplicitLocOpBuilder body(contract_.getLoc(), contract_);
    Value at = kernel::IndexOp::create(body, kernel::positionIn(tile), body.getStrArrayAttr({}),
                                       ValueRange());
    contract_.replaceAllUsesWith(kernel::LoadOp::create(body, input, at, nullptr).getResult());
    contract_.erase();
    lowerToVectorCores(site_, call_);
  }

  KernelSite &site_;
  ImplicitLocOpBuilder &builder_;
  kernel::CallOp call_;
  kernel::ContractOp contract_;
  const Loops domain_;
  kernel::Contraction shape_;
  /// The operands, and the result if the engine writes it.
  std::vector<Access> accesses_;
  const int64_t edge_ = tileEdge();

  /// The batches, the rows and the columns.
  std::vector<Dimension> dimensions_;
  /// The maximum number of accumulators in a tile.
  SymInt capacity_;
  /// The current tile's start in each tiled loop.
  llvm::StringMap<SymInt> starts_;
};

} // namespace

void lowerContraction(KernelSite &site, kernel::CallOp call, kernel::ContractOp contract) {
  ContractionLowering(site, call, contract).run();
}

} // namespace atenc::hpu
