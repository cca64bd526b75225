#include "lib/import/graph/RunningStatistics.h"

#include "dialects/aten/Builders.h"

namespace atenc::importer {

void updateRunningStatistics(OpDraft &op) {
  if (!llvm::is_contained({"aten.batch_norm", "aten.native_batch_norm",
                           "aten._batch_norm_with_update", "aten.instance_norm"},
                          op.schema.name))
    return;
  bool perSample = op.schema.name == "aten.instance_norm",
       trains = op.schema.name.ends_with("update");
  double momentum = 0;
  for (auto [name, value] : op.attributes) {
    if (name == "training" || name == "use_input_stats")
      trains = aten::decode<bool>(value);
    else if (name == "momentum")
      momentum = aten::decode<double>(value);
  }
  llvm::MutableArrayRef<aten::Expr> running = llvm::MutableArrayRef(op.operands).take_back(2);
  if (!trains || !running[0] || !running[1])
    return;
  // Eager returns an empty input as it is, whatever its rank.
  if (op.schema.name == "aten.batch_norm" && op.operands[0].numel() == 0) {
    llvm::fill(running, aten::Expr());
    return;
  }
  for (auto [buffer, moved] :
       llvm::zip(running, aten::primRunningStatistics(op.operands[0], running[0], running[1],
                                                      momentum, perSample)))
    aten::Scope::current().build(*aten::findSchema("aten.copy_"),
                                 {std::exchange(buffer, {}), moved}, {});
}

} // namespace atenc::importer
