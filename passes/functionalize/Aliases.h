#pragma once

#include "passes/functionalize/Steps.h"

#include "llvm/ADT/SmallBitVector.h"

namespace atenc::aten {

/// The assumptions under which a tensor's strides, or an aliasing decision, are right.
struct Basis {
  /// The positions of the inputs whose strides must be as declared.
  llvm::SmallBitVector inputs;
  /// A condition on sizes.
  SymInt condition = 1;
  /// False for a guess, made because the strides were not known.
  bool isKnown = true;
  /// Whether the strides may differ from PyTorch's traced ones. If so, what it recorded for tensors
  /// computed from this one is unreliable too.
  bool isInferred = false;
};

struct Alias;

/// The memory that several tensors share.
struct Storage {
  Alias *base = nullptr;
  /// The input or the weight whose memory this is, which outlives the function.
  mlir::Value owner;
  /// Set if the storage may be larger than its base tensor. It is the owner; for a copy of a
  /// storage, it is that storage's `original`, or else the copy itself.
  mlir::Value original;
  /// The values of the original program that refer to it.
  std::vector<mlir::Value> names;
  /// The assumptions behind each op's choice to alias or copy this storage. They are enforced only
  /// once the storage is written.
  std::vector<Basis> decisions;
  /// The number of writes so far, and the location of the last.
  unsigned version = 0;
  mlir::LocationAttr lastWrite;
};

/// A tensor of the original program: the base of a storage, or a view of another such tensor.
/// The functions build ops in the current `Scope`.
struct Alias {
  Storage *storage = nullptr;
  /// Null for the base, whose `step` holds only a layout.
  Alias *parent = nullptr;
  Step step;
  /// The assumptions behind `step.layout`.
  Basis basis;
  /// The elements as they were at `version` of the storage. Null before the first read.
  Expr value;
  unsigned version = 0;

  /// The elements as they are now.
  Expr read();
  /// Gives the elements new values, which every alias of the storage sees from now on.
  void write(Expr changed);

  /// The elements that this alias would have if `ancestor` held `elements`.
  Expr derive(const Alias &ancestor, Expr elements) const;
  /// The elements that `ancestor` would have after writing `changed` through this alias.
  Expr scatterInto(Alias &ancestor, Expr changed) const;
  /// The parent of the view closest to the base whose step has no inverse (`write`), or null.
  Alias *outermostIrregular() const;
  /// Whether any view between the base and this alias changes the dtype.
  bool isReinterpreted() const {
    return step.changesDType || (parent && parent->isReinterpreted());
  }
};

} // namespace atenc::aten
