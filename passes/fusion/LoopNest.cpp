#include "passes/fusion/LoopNest.h"

#include "runtime/base/Error.h"

using namespace mlir;

namespace atenc::fusion {

SymInt LoopNest::addLoops(Operation *owner, size_t dim, const SymInt &extent,
                          kernel::Loops &loops) {
  if (extent == 1)
    return 0;
  Dimension dimension(owner, dim);
  SymInt index = 0;
  for (auto [position, factor] :
       llvm::enumerate(factors_.try_emplace(dimension, Shape{extent}).first->second)) {
    loops.push_back({concat("loop", origins_.size()), factor});
    origins_.emplace(loops.back().name, Origin{dimension, position});
    index = index * factor + loops.back().index();
  }
  return index;
}

bool varies(const SymInt &expression) {
  return llvm::any_of(expression.symbols(), [](const SymInt &symbol) {
    return symbol.atom()->kind == Atom::Kind::Index;
  });
}

bool LoopNest::splitToSimplify(const SymInt &expression) {
  for (const Term &term : expression.terms()) {
    for (const auto &atom : term.factors) {
      if (atom->kind == Atom::Kind::Symbol || atom->kind == Atom::Kind::Index)
        continue;
      if (splitToSimplify(atom->lhs) || splitToSimplify(atom->rhs))
        return true;
      const Atom *dividend = atom->lhs.atom();
      if ((atom->kind != Atom::Kind::FloorDiv && atom->kind != Atom::Kind::Mod) || !dividend ||
          !isLoop(dividend->name) || varies(atom->rhs) || !ge(atom->rhs, 1).isTrue())
        continue;
      auto [dimension, position] = origins_.at(dividend->name);
      Shape &factors = factors_.at(dimension);
      SymInt outer = floorDiv(factors[position], atom->rhs);
      if (outer == 1 || outer == 0 || outer * atom->rhs != factors[position])
        continue;
      factors[position] = atom->rhs;
      factors.insert(factors.begin() + static_cast<std::ptrdiff_t>(position), outer);
      return true;
    }
  }
  return false;
}

size_t sizeOf(const Shape &index) {
  size_t size = 0;
  for (const SymInt &part : index)
    for (const Term &term : part.terms())
      for (const auto &atom : term.factors)
        size += 1 + (atom->name.empty() ? sizeOf({atom->lhs, atom->rhs}) : 0);
  return size;
}

std::optional<kernel::Loops> loopsThatCount(const SymInt &index, const kernel::Loops &loops) {
  kernel::Loops counting;
  SymInt rest = index;
  while (rest != 0) {
    SymInt stride = kernel::volumeOf(counting);
    auto next = llvm::find_if(
        loops, [&](const kernel::Loop &loop) { return rest.strideOf(loop.name) == stride; });
    if (next == loops.end() || stride == 0)
      return std::nullopt;
    rest = rest - stride * next->index();
    counting.insert(counting.begin(), *next);
  }
  return counting;
}

} // namespace atenc::fusion
