#include "passes/functionalize/Aliases.h"

#include "dialects/aten/Builders.h"

namespace atenc::aten {

Expr Alias::read() {
  if (!value || version != storage->version) {
    value = step.read(parent->read());
    version = storage->version;
  }
  return value;
}

void Alias::write(Expr changed) {
  llvm::SmallVector<std::pair<Alias *, Expr>> updates{{this, changed}};
  if (Alias *ancestor = outermostIrregular())
    updates.emplace_back(ancestor, scatterInto(*ancestor, changed));
  while (updates.back().first->parent) {
    auto [child, elements] = updates.back();
    updates.emplace_back(child->parent, child->step.write(child->parent->read(), elements));
  }
  ++storage->version;
  for (auto [alias, elements] : updates) {
    alias->value = elements;
    alias->version = storage->version;
  }
}

Expr Alias::derive(const Alias &ancestor, Expr elements) const {
  return this == &ancestor ? elements : step.read(parent->derive(ancestor, elements));
}

/// Applying this view to an iota over the ancestor gives each element's flat index in the ancestor.
Expr Alias::scatterInto(Alias &ancestor, Expr changed) const {
  for (const Alias *alias = this; alias != &ancestor; alias = alias->parent)
    if (alias->step.changesDType)
      unsupported(
          "a write through a view that changes the elements of an expanded or strided view");
  Expr whole = ancestor.read();
  Expr positions = derive(ancestor, reshapeTo(iota(whole.numel()), whole.shape()));
  return reshapeTo(primScatter(reshapeTo(whole, {whole.numel()}), {positions}, changed),
                   whole.shape());
}

Alias *Alias::outermostIrregular() const {
  Alias *found = nullptr;
  for (const Alias *alias = this; alias->parent; alias = alias->parent)
    if (!alias->step.write)
      found = alias->parent;
  return found;
}

} // namespace atenc::aten
