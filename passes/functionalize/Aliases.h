#pragma once

#include "passes/functionalize/Steps.h"

#include "llvm/ADT/SmallBitVector.h"

namespace atenc::aten {

/// What a conclusion about strides rests on.
struct Basis {
  /// The positions of the inputs whose strides must be as declared.
  llvm::SmallBitVector inputs;
  /// A condition on sizes.
  SymInt condition = 1;
  /// False for a guess, made because the strides were not known.
  bool isKnown = true;
  /// Whether they may differ from those that PyTorch traced with, and so from what it recorded for
  /// the tensors that are computed from this one.
  bool isInferred = false;
};

struct Alias;

/// The memory that several tensors share.
struct Storage {
  Alias *base = nullptr;
  /// The input or the weight whose memory this is, which outlives the function.
  mlir::Value owner;
  /// Set if the storage may extend beyond its base: to the owner, or to that of the storage that
  /// this one is a copy of, if it has one.
  mlir::Value original;
  /// The values of the original program that refer to it.
  std::vector<mlir::Value> names;
  /// For each op that could have shared or copied it. They matter only once something is written.
  std::vector<Basis> decisions;
  /// The number of writes so far, and the location of the last.
  unsigned version = 0;
  mlir::LocationAttr lastWrite;
};

/// A tensor of the original program: the base of a storage, or a view of another such tensor.
/// The functions build ops in the current `Scope`.
struct Alias {
  Storage *storage = nullptr;
  /// Null for the base, whose step has only a layout.
  Alias *parent = nullptr;
  Step step;
  /// Of the layout.
  Basis basis;
  /// The elements as they were at `version` of the storage. Null before the first read.
  Expr value;
  unsigned version = 0;

  /// The elements as they are now.
  Expr read();
  /// Gives the elements new values, which every alias of the storage sees from now on.
  void write(Expr changed);

  /// The elements that this would have if `ancestor` had `elements`.
  Expr derive(const Alias &ancestor, Expr elements) const;
  /// The elements that `ancestor` would have if this had `changed`.
  Expr scatterInto(Alias &ancestor, Expr changed) const;
  /// The parent of the outermost step that has no inverse, or null.
  Alias *outermostIrregular() const;
  /// Whether a step from the base to this changes the dtype.
  bool isReinterpreted() const {
    return step.changesDType || (parent && parent->isReinterpreted());
  }
};

} // namespace atenc::aten
