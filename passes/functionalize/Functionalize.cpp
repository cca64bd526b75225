// One walk follows the program in eager's order. Each original value maps to an `Alias`. A write
// gives its storage new contents, and each op's operands are replaced by their current contents.

#include "dialects/aten/Builders.h"
#include "dialects/aten/ControlFlow.h"
#include "dialects/aten/InferOrderAttr.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/aten/rules/Conversions.h"
#include "passes/formulas/Expand.h"
#include "passes/functionalize/InferOrder.h"
#include "passes/functionalize/InputStrides.h"
#include "passes/functionalize/Passes.h"
#include "passes/functionalize/WriteChecks.h"

#include "mlir/Transforms/RegionUtils.h"

namespace atenc {
#define GEN_PASS_DEF_FUNCTIONALIZE
#include "passes/functionalize/Passes.h.inc"
} // namespace atenc

using namespace mlir;

namespace atenc::aten {
namespace {

Aliasing aliasingOf(Operation *op) {
  return schemaOf(op) ? schemaOf(op)->aliasing : Aliasing::Plain;
}

bool addressesStorage(Operation *op) {
  return llvm::is_contained({Aliasing::AddressesStorage, Aliasing::AddressesStorageInFormula},
                            aliasingOf(op));
}

/// Whether the op either aliases its operand or copies it, depending on its strides.
bool mayCopy(Operation *op) {
  return llvm::is_contained({Aliasing::Reshapes, Aliasing::MakesDense, Aliasing::Converts},
                            aliasingOf(op));
}

/// Whether `op` must be expanded into its formula, so that only views that this pass knows remain.
bool needsExpanding(Operation *op) {
  bool isView = schemaOf(op) && schemaOf(op)->isView;
  return aliasingOf(op) == Aliasing::AddressesStorageInFormula ||
         (isView && !isStep(op) && aliasingOf(op) == Aliasing::Plain);
}

SymInt offsetIn(Attribute attribute) { return Codec<int64_t>::read(attribute).value_or(0); }

Layout denseLayout(Value tensor, const std::optional<Dims> &order) {
  const Shape &shape = Expr(tensor).shape();
  return {shape, order ? denseStrides(shape, *order) : rowMajorStrides(shape), 0};
}

class Functionalizer {
public:
  /// Without `needsAliases`, the walk serves only to find the layouts of the results.
  Functionalizer(func::FuncOp function, bool needsAliases)
      : function_(function), needsAliases_(needsAliases), state_(function) {}

  LogicalResult run() {
    Block &body = function_.getBody().front();
    for (BlockArgument input : body.getArguments())
      addInput(input);
    if (failed(visitBlock(body)))
      return failure();
    eraseReplaced(body);
    return success();
  }

private:
  LogicalResult visitBlock(Block &body) {
    for (Operation *op = &body.front(); op;) {
      Operation *next = op->getNextNode();
      bool hasRegions = isa<CondOp, WhileLoopOp>(op);
      auto advance = [&] {
        if (needsExpanding(op))
          next = expand(op);
        else
          visit(op);
      };
      if (failed(reportErrors(op, advance)))
        return failure();
      if (hasRegions)
        for (Region &region : op->getRegions())
          if (failed(visitBlock(region.front())))
            return failure();
      op = next;
    }
    return success();
  }

  void eraseReplaced(Block &body) {
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body))) {
      for (Region &region : op.getRegions())
        eraseReplaced(region.front());
      if (replaced_.contains(&op) || (isStep(&op) && op.use_empty()))
        op.erase();
    }
  }

  /// Returns the first op of the formula, or the one after it.
  Operation *expand(Operation *op) {
    std::optional<Block::iterator> next = expandOnce(op, state_);
    if (!next)
      unsupported("a view that has no formula, in a function that writes");
    return &**next;
  }

  void visit(Operation *op) {
    builder_.setInsertionPoint(op);
    if (isa<CondOp, WhileLoopOp>(op))
      return visitControlFlow(op);
    if (op->getNumRegions() > 0 || op->getNumSuccessors() > 0)
      unsupported("control flow of another dialect in a function that writes in place");
    if (auto end = dyn_cast<func::ReturnOp>(op)) {
      layOutResults(end);
      return writeBack(end);
    }

    const OpSchema *schema = schemaOf(op);
    Alias *self = op->getNumOperands() > 0 ? aliases_.lookup(op->getOperand(0)) : nullptr;
    if (self && aliasingOf(op) == Aliasing::KeepsLayout && self->step.layout &&
        !isExpanded(*self->step.layout).isTrue()) {
      readOperands(op);
      addCopyOfStorage(op->getResult(0), *self);
      return;
    }
    if (!schema || !self || !(schema->isView || schema->isInPlace() || addressesStorage(op)))
      return visitAllocation(op);

    Scope scope(builder_, locationOfParts(op), state_, deviceOf(*self));
    for (const Requirement &requirement : infer(Arguments(op)).requirements)
      scope.guard(requirement);
    if (schema->isInPlace())
      return visitWrite(op, *self);
    if (addressesStorage(op))
      return visitStrided(op, *self);
    if (mayCopy(op))
      return visitPossibleCopy(op, *self);
    addView(op, *self, stepOf(op, layoutToView(op, *self)));
  }

  /// Tracing drops a `contiguous` that it believes is a no-op, and turns a `reshape`
  /// that it believes does not copy into a `view`. So if eager's strides allow no view,
  /// use the traced ones.
  std::optional<Layout> layoutToView(Operation *op, const Alias &parent) const {
    const std::optional<Layout> &layout = parent.step.layout;
    Assumptions assumptions;
    if (!layout || !isa<ViewOp>(op) || (needsAliases_ && !parent.basis.isInferred) ||
        viewLayout(*layout, Expr(op->getResult(0)).shape(), assumptions))
      return layout;
    return Layout{layout->shape, rowMajorStrides(layout->shape), layout->offset};
  }

  /// Reads the values that the regions capture before the op, so that the reads
  /// dominate later ops too.
  void visitControlFlow(Operation *op) {
    readOperands(op);
    visitUsedValuesDefinedAbove(op->getRegions(), [&](OpOperand *use) {
      if (Alias *alias = aliases_.lookup(use->get())) {
        Scope scope(builder_, locationOfParts(op), state_, deviceOf(*alias));
        alias->read();
      }
    });
    SmallVector<Value> values(op->getResults());
    for (Region &region : op->getRegions())
      llvm::append_range(values, region.getArguments());
    // In eager, the strides of these values depend on which path the run takes.
    for (Value value : values)
      if (isa<TensorType>(value.getType()))
        addBase(value, denseLayout(value, std::nullopt), {.isKnown = Expr(value).rank() < 2});
  }

  void addInput(BlockArgument input) {
    if (!isa<TensorType>(input.getType()))
      return;
    unsigned position = input.getArgNumber();
    // `relyOnOffset` restores the attribute if the program turns out to depend on it.
    SymInt offset = offsetIn(function_.removeArgAttr(position, attr::storageOffset));
    Alias &base =
        addBase(input, {Expr(input).shape(), argumentStrides(function_, position), offset}, {});
    base.basis.inputs.resize(position + 1);
    base.basis.inputs.set(position);
    base.storage->owner = base.storage->original = input;
  }

  void visitAllocation(Operation *op) {
    auto weight = dyn_cast<WeightOp>(op);
    if (Alias *same = weight ? weights_.lookup(weight.getKey()) : nullptr) {
      if (same->storage->owner.getType() != weight.getType())
        refuse("expects weight '", weight.getKey(), "' to have one type, but it has two");
      return replace(op, *same);
    }

    // The order of a result's dimensions may follow that of any operand.
    Basis basis;
    bool needsInferring = static_cast<bool>(op->removeAttr(attr::inferOrder));
    for (Value operand : op->getOperands())
      if (Alias *alias = aliases_.lookup(operand); alias && Expr(operand).rank() > 1) {
        basis.inputs |= alias->basis.inputs;
        needsInferring |= alias->basis.isInferred;
      }
    for (OpResult result : op->getResults()) {
      if (!isa<TensorType>(result.getType()))
        continue;
      Attribute order = result.getResultNumber() == 0 ? op->getAttr(attr::dimOrder) : nullptr;
      Layout layout = denseLayout(result, Codec<Dims>::read(order));
      std::optional<Dims> inferred = needsInferring ? inferOrderOf(result) : std::nullopt;
      basis.isInferred =
          inferred && (result.getResultNumber() > 0 || !isDense(layout, *inferred).isTrue());
      if (basis.isInferred)
        layout = denseLayout(result, inferred);
      if (aliasingOf(op) == Aliasing::StatesStrides)
        layout.strides = Arguments(op).attribute("stride", layout.strides);
      layout.offset = offsetIn(op->removeAttr(attr::storageOffset));
      Alias &base = addBase(result, layout, layout.shape.size() > 1 ? basis : Basis());
      if (weight) {
        base.storage->owner = base.storage->original = result;
        weights_[weight.getKey()] = &base;
      }
    }
    readOperands(op);
  }

  std::optional<Dims> inferOrderOf(OpResult result) const {
    return inferOrder(result, [&](Value operand) {
      const Alias *alias = aliases_.lookup(operand);
      return alias && alias->step.layout ? &*alias->step.layout : nullptr;
    });
  }

  void visitPossibleCopy(Operation *op, Alias &self) {
    Arguments arguments(op);
    Expr source = op->getOperand(0);
    Expr result = op->getResult(0);
    const std::optional<Layout> &layout = self.step.layout;
    auto format = arguments.attribute<std::optional<std::string>>("memory_format");
    bool isConversion = aliasingOf(op) == Aliasing::Converts;
    std::optional<Dims> order =
        dimOrderOf(isConversion ? format : format.value_or("contiguous"), result.rank());

    if (arguments.attribute("copy", false) || result.dtype() != source.dtype() ||
        result.device() != source.device()) {
      Basis basis = order ? Basis() : self.basis;
      if (!order && layout)
        order = strideOrder(*layout);
      readOperands(op);
      addBase(result.value(), denseLayout(result.value(), order), basis);
      return;
    }
    bool isReshape = aliasingOf(op) == Aliasing::Reshapes;
    if (!order || (isReshape && result.shape() == source.shape()))
      return replace(op, self);

    Assumptions assumptions;
    std::optional<Layout> shared;
    if (layout && isReshape)
      shared = viewLayout(*layout, result.shape(), assumptions);
    // `to` compares only the memory format that the strides suggest, and so allows gaps.
    else if (layout && (isConversion ? suggestedOrder(*layout) == *order
                                     : assumptions.holds(isDense(*layout, *order))))
      shared = layout;

    Basis basis = self.basis;
    basis.isKnown &= layout.has_value();
    if (!shared)
      basis.condition = both(basis.condition, assumptions.condition());
    bool isObservable = isUsedAfter(*self.storage, op);
    if (isObservable)
      self.storage->decisions.push_back(basis);
    if (shared)
      return isReshape ? addView(op, self, reshapeStep(source.shape(), result.shape(), shared))
                       : replace(op, self);

    readOperands(op);
    Alias &copy = addBase(result.value(), denseLayout(result.value(), order), basis);
    if (isObservable)
      copy.storage->decisions.push_back(basis);
  }

  /// Whether anything after `op` could observe that its result aliases `storage`.
  static bool isUsedAfter(const Storage &storage, Operation *op) {
    return storage.owner || !storage.decisions.empty() ||
           llvm::any_of(storage.names, [&](Value name) {
             return llvm::any_of(name.getUsers(), [&](Operation *user) {
               return user->getBlock() != op->getBlock() || op->isBeforeInBlock(user);
             });
           });
  }

  /// `as_strided` and `as_strided_scatter`.
  void visitStrided(Operation *op, Alias &self) {
    Alias &base = *self.storage->base;
    if (!self.step.layout || !base.step.layout)
      unsupported("a view of storage whose strides depend on symbolic sizes");
    if (self.isReinterpreted())
      unsupported("a view of storage as another dtype, with strides of its own");
    rely(self.basis);
    if (op->hasAttr("storage_offset"))
      relyOnOffset(*self.storage);
    Arguments arguments(op);
    Layout layout{arguments.attribute<Shape>("size"), arguments.attribute<Shape>("stride"),
                  arguments.attribute("storage_offset", self.step.layout->offset)};
    Alias *view = &self;
    if (layout != *self.step.layout)
      view = &addAlias(
          base, stridedStep(*base.step.layout, layout, static_cast<bool>(self.storage->original)));
    if (schemaOf(op)->isView)
      return replace(op, *view);

    if (mayOverlapItself(layout))
      unsupported("a write to a tensor whose elements may overlap");
    readOperands(op);
    Expr source = conformTo(op->getOperand(1), {layout.shape, self.read().dtype(), deviceOf(self)});
    addCopyOfStorage(op->getResult(0), self).value =
        self.derive(base, view->scatterInto(base, source));
    replaced_.insert(op);
  }

  void visitWrite(Operation *op, Alias &self) {
    expectOwnedByRegion(op, *self.storage);
    expectWritable(op, self);
    expectNoPartialOverlap(op, self);
    for (const Basis &decision : std::exchange(self.storage->decisions, {}))
      rely(decision);

    readOperands(op);
    SmallVector<Expr> operands(op->getOperands().begin(), op->getOperands().end());
    SmallVector<std::pair<StringRef, Attribute>> attributes;
    for (NamedAttribute attribute : op->getAttrs())
      if (attribute.getName() != attr::dimOrder)
        attributes.emplace_back(attribute.getName(), attribute.getValue());
    Operation *functional =
        Scope::current().build(*findSchema(schemaOf(op)->functionalForm), operands, attributes);
    self.write(conformTo(functional->getResult(0), operands.front().meta()));
    self.storage->lastWrite = locationOfParts(op);
    replace(op, self);
  }

  void expectNoPartialOverlap(Operation *op, const Alias &self) {
    Arguments arguments(op);
    for (const Expr &operand : arguments.operands().subspan(1)) {
      Alias *other = aliases_.lookup(operand.value());
      // Eager reads a fill value before it writes.
      if (other && other->storage == self.storage && other->step.layout && self.step.layout &&
          operand.name() != "value")
        require(negate(overlapsPartly(*self.step.layout, *other->step.layout)),
                "cannot write to a tensor that partly overlaps ", operand, ", which needs a clone");
    }
  }

  void layOutResults(func::ReturnOp end) {
    for (auto [position, name] : llvm::enumerate(end.getOperands())) {
      const Alias *alias = aliases_.lookup(name);
      if (alias && alias->basis.isInferred && alias->step.layout)
        function_.setResultAttr(position, attr::dimOrder,
                                encode(function_.getContext(), strideOrder(*alias->step.layout)));
    }
  }

  /// Ends the function with a `copy_` for each input and weight that it changed.
  void writeBack(func::ReturnOp end) {
    SmallVector<Value> names(end.getOperands());
    readOperands(end);
    for (Storage &storage : storages_) {
      if (!storage.owner || storage.version == 0)
        continue;
      Scope scope(builder_, storage.lastWrite, state_);
      Operation *copy =
          scope.build(*findSchema("aten.copy_"), {storage.owner, storage.base->read()}, {});
      // A mutated input is returned as itself. A buffer is returned in memory of its own, which
      // later runs do not overwrite.
      for (auto [operand, name] : llvm::zip(end->getOpOperands(), names))
        if (aliases_.lookup(name) == storage.base && isa<BlockArgument>(storage.owner))
          operand.set(copy->getResult(0));
    }
  }

  /// Makes the compiled program require `basis`, with a guard and with `exact_strides` on inputs.
  void rely(const Basis &basis) {
    if (!basis.isKnown)
      unsupported("a write to memory that is shared or not depending on symbolic sizes");
    require(basis.condition, "was compiled for sizes at which a reshape or `contiguous` copies");
    for (unsigned input : basis.inputs.set_bits())
      function_.setArgAttr(input, attr::exactStrides, builder_.getUnitAttr());
  }

  /// Makes the compiled program require the input's storage offset to be the traced one.
  void relyOnOffset(const Storage &storage) {
    auto input = dyn_cast_if_present<BlockArgument>(storage.original);
    if (!input)
      return;
    const Alias &base = *aliases_.lookup(input);
    function_.setArgAttr(input.getArgNumber(), attr::storageOffset,
                         encode(function_.getContext(), base.step.layout->offset));
  }

  void readOperands(Operation *op) {
    for (OpOperand &operand : op->getOpOperands()) {
      if (Alias *alias = aliases_.lookup(operand.get())) {
        Scope scope(builder_, locationOfParts(op), state_, deviceOf(*alias));
        operand.set(alias->read().value());
      }
    }
  }

  static std::string deviceOf(const Alias &alias) {
    return alias.storage->base->value.device().str();
  }

  Alias &addBase(Value value, Layout layout, Basis basis) {
    Storage &storage = storages_.emplace_back();
    storage.base = &all_.emplace_back(Alias{.storage = &storage,
                                            .step = {.layout = std::move(layout)},
                                            .basis = std::move(basis),
                                            .value = value});
    bind(value, *storage.base);
    return *storage.base;
  }

  /// Gives `value` a copy of the whole storage of `like`, with the same strides
  /// and offset as `like`.
  Alias &addCopyOfStorage(Value value, const Alias &like) {
    Alias &copy = addBase(value, *like.step.layout, like.basis);
    copy.storage->original = like.storage->original ? like.storage->original : value;
    return copy;
  }

  Alias &addAlias(Alias &parent, Step step) {
    return all_.emplace_back(Alias{parent.storage, &parent, std::move(step), parent.basis});
  }

  /// `op` is kept: its result is the view's value until the next write.
  void addView(Operation *op, Alias &parent, Step step) {
    readOperands(op);
    Alias &view = addAlias(parent, std::move(step));
    view.value = op->getResult(0);
    view.version = view.storage->version;
    bind(op->getResult(0), view);
  }

  void replace(Operation *op, Alias &alias) {
    bind(op->getResult(0), alias);
    replaced_.insert(op);
  }

  void bind(Value name, Alias &alias) {
    aliases_[name] = &alias;
    alias.storage->names.push_back(name);
  }

  func::FuncOp function_;
  bool needsAliases_;
  FunctionState state_;
  OpBuilder builder_{function_.getContext()};
  std::deque<Storage> storages_;
  std::deque<Alias> all_;
  DenseMap<Value, Alias *> aliases_;
  llvm::StringMap<Alias *> weights_;
  /// Erased only at the end, because until then their results are keys of `aliases_`.
  DenseSet<Operation *> replaced_;
};

struct FunctionalizePass : impl::FunctionalizeBase<FunctionalizePass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function->hasAttr(attr::functional))
      return;
    bool needsAliases = false, needsOrders = false;
    WalkResult search = function.walk([&](Operation *op) -> WalkResult {
      needsAliases |= schemaOf(op) && (schemaOf(op)->isInPlace() || addressesStorage(op));
      needsOrders |= op->hasAttr(attr::inferOrder);
      return reportErrors(op, [&] { expectOwnersKeepTheirShapes(op); });
    });
    if (search.wasInterrupted())
      return signalPassFailure();
    if (needsAliases || needsOrders) {
      if (failed(Functionalizer(function, needsAliases).run()))
        return signalPassFailure();
    } else {
      for (unsigned input : llvm::seq(function.getNumArguments()))
        function.removeArgAttr(input, attr::storageOffset);
    }
    if (failed(reportErrors(function, [&] { generalizeOverlappingStrides(function); })))
      return signalPassFailure();
    function->setAttr(attr::functional, UnitAttr::get(&getContext()));
  }
};

} // namespace
} // namespace atenc::aten
