#include "dialects/aten/Diagnostics.h"
#include "lib/targets/hpu/emit/Encode.h"
#include "runtime/base/Text.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace atenc::hpu {
namespace {

using namespace runtime::hpu;
using Kind = Formula::Kind;

Engine engineNamed(StringRef name) {
  return name == "dma" ? Engine::Dma : name == "mme" ? Engine::Mme : Engine::Tpc;
}

class RecipeEncoder {
public:
  RecipeEncoder(RecipeOp op, const Shape &sizes, Image &image) : op_(op), image_(image) {
    for (const SymInt &size : sizes)
      recipe_.sizeNames.push_back(size.atom()->name);
  }

  void run() && {
    recipe_.commands = commandsOf(*op_.getBody());
    image_.recipes.push_back(std::move(recipe_));
  }

private:
  FormulaId intern(Kind kind, auto lhs, FormulaId rhs = 0) {
    Formula formula{kind, static_cast<int64_t>(lhs), static_cast<int64_t>(rhs)};
    auto [known, isNew] = formulas_.try_emplace(formula, recipe_.formulas.size());
    if (isNew)
      recipe_.formulas.push_back(formula);
    return known->second;
  }

  FormulaId formulaOf(const SymInt &value) {
    std::optional<FormulaId> sum;
    auto join = [&](Kind kind, std::optional<FormulaId> &all, FormulaId part) {
      all = all ? intern(kind, *all, part) : part;
    };
    for (const Term &term : value.terms()) {
      std::optional<FormulaId> product;
      if (term.coefficient != 1)
        product = intern(Kind::Constant, term.coefficient);
      for (const auto &factor : term.factors)
        join(Kind::Mul, product, formulaOf(*factor));
      join(Kind::Add, sum, *product);
    }
    if (!sum || value.offset() != 0)
      join(Kind::Add, sum, intern(Kind::Constant, value.offset()));
    return *sum;
  }

  FormulaId formulaOf(const Atom &atom) {
    static const std::map<Atom::Kind, Kind> functions{
        {Atom::Kind::FloorDiv, Kind::FloorDiv}, {Atom::Kind::Mod, Kind::Mod},
        {Atom::Kind::Min, Kind::Min},           {Atom::Kind::Max, Kind::Max},
        {Atom::Kind::Equal, Kind::Equal},       {Atom::Kind::LessEqual, Kind::LessEqual}};
    if (auto function = functions.find(atom.kind); function != functions.end()) {
      FormulaId lhs = formulaOf(atom.lhs);
      return intern(function->second, lhs, formulaOf(atom.rhs));
    }
    if (!named_.contains(atom.name)) {
      auto size = llvm::find(recipe_.sizeNames, atom.name);
      if (size == recipe_.sizeNames.end())
        fail(StatusCode::Internal, "internal error: a recipe's launch lacks the size ", atom.name);
      named_[atom.name] = intern(Kind::Size, size - recipe_.sizeNames.begin());
    }
    return named_.at(atom.name);
  }

  std::vector<FormulaId> formulasOf(const Shape &values) {
    std::vector<FormulaId> formulas;
    for (const SymInt &value : values)
      formulas.push_back(formulaOf(value));
    return formulas;
  }

  std::vector<Command> commandsOf(Block &block) {
    std::vector<Command> commands;
    for (Operation &op : block) {
      if (isJob(&op))
        commands.emplace_back(jobOf(&op));
      else if (auto tiles = dyn_cast<TilesOp>(op))
        commands.emplace_back(repeatOf(tiles));
      else if (auto signal = dyn_cast<SignalOp>(op))
        commands.emplace_back(Signal{engineNamed(signal.getEngine()), objectOf(signal)});
      else if (auto wait = dyn_cast<WaitOp>(op))
        commands.emplace_back(Wait{engineNamed(wait.getEngine()), objectOf(wait)});
    }
    return commands;
  }

  Repeat repeatOf(TilesOp tiles) {
    SymInt count = ceilDiv(tiles.getExtent(), tiles.getStep());
    SymInt turn = SymInt::symbol(concat("turn ", depth_), {0, Range::infinity});
    named_[turn.atom()->name] = intern(Kind::Turn, depth_);
    turns_[tiles] = (turns_.lookup(tiles->getParentOp()) * count) + turn;

    auto define = [&](const SymInt &name, const SymInt &value) {
      FormulaId formula = formulaOf(value);
      named_[name.atom()->name] = formula;
    };
    define(tiles.getStart(), turn * tiles.getStep());
    if (tiles.getLength() != tiles.getStep())
      define(tiles.getLength(), min(tiles.getStep(), tiles.getExtent() - tiles.getStart()));
    llvm::SaveAndRestore deeper(depth_, depth_ + 1);
    return {formulaOf(count), commandsOf(*tiles.getBody())};
  }

  /// Which of a multi-buffered allocation's copies the current iteration uses.
  SymInt copyOf(Value buffer) const {
    auto alloc = buffer ? buffer.getDefiningOp<AllocOp>() : nullptr;
    return alloc ? mod(turns_.lookup(alloc->getParentOp()), static_cast<int64_t>(alloc.getCopies()))
                 : 0;
  }

  FormulaId objectOf(auto sync) {
    return formulaOf(static_cast<int64_t>(sync.getObject()) + copyOf(sync.getRotating()));
  }

  Descriptor descriptorOf(ViewOp view) {
    Descriptor descriptor{.dtype = dtypeOf(view.getType().getElementType()),
                          .sizes = formulasOf(view.getSizes()),
                          .strides = formulasOf(view.getStrides())};
    SymInt offset = view.getOffset() * bytesOf(descriptor.dtype);
    if (auto alloc = view.getBuffer().getDefiningOp<AllocOp>()) {
      descriptor.base = alloc.getInSram() ? Descriptor::Base::Sram : Descriptor::Base::Workspace;
      offset += *alloc.getAddress() + (copyOf(alloc) * alloc.getCopyBytes());
    } else {
      descriptor.argument = cast<BlockArgument>(view.getBuffer()).getArgNumber();
    }
    descriptor.offset = formulaOf(offset);
    return descriptor;
  }

  Job jobOf(Operation *op) {
    aten::Origin origin = aten::originOf(op->getLoc());
    Job job{.engine = engineNamed(engineOf(op)),
            .origin = {origin.op, std::string(withoutFolders(origin.source))}};
    for (Value tensor : op->getOperands())
      job.tensors.push_back(descriptorOf(viewOf(tensor)));
    if (auto tpc = dyn_cast<TpcOp>(op)) {
      Shape sizes;
      VectorProgram program = encodeProgram(tpc, sizes);
      job.program = llvm::find(image_.programs, program) - image_.programs.begin();
      if (job.program == image_.programs.size())
        image_.programs.push_back(std::move(program));
      job.sizes = formulasOf(sizes);
      job.firstCheck = tpc.getFirstCheck();
    }
    return job;
  }

  RecipeOp op_;
  Image &image_;
  Recipe recipe_;
  std::map<Formula, FormulaId> formulas_;
  /// By name: the launch's sizes, and the symbols that the enclosing tile loops define.
  llvm::StringMap<FormulaId> named_;
  /// For each loop, how many times its body has run so far, across all outer iterations.
  DenseMap<Operation *, SymInt> turns_;
  size_t depth_ = 0;
};

} // namespace

void encodeRecipe(RecipeOp op, const Shape &sizes, Image &image) {
  RecipeEncoder(op, sizes, image).run();
}

} // namespace atenc::hpu
