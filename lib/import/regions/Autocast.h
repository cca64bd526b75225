#pragma once

#include "dialects/aten/Scope.h"
#include "lib/import/archive/ExportedProgram.h"

#include <map>

namespace atenc::importer {

/// The autocast regions around a node. Their bodies hold no casts: PyTorch adds those as it runs.
class Autocast {
public:
  /// The state in the body of `wrapper`, which need not be an autocast region.
  Autocast inside(const Node &wrapper) const;

  bool isEnabled() const { return !dtypes_.empty(); }

  /// Casts the operands of `node` as eager would, in the current scope. `recorded` is the dtype of
  /// its first result.
  void castOperands(const Node &node, std::optional<DType> recorded,
                    llvm::MutableArrayRef<aten::Expr> operands) const;

private:
  /// The autocast dtype, for each device type that has autocast enabled.
  std::map<std::string, DType> dtypes_;
};

} // namespace atenc::importer
