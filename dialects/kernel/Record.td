#ifndef KERNEL_RECORD_TD
#define KERNEL_RECORD_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"

// An attribute that prints its fields by name, as in `#cpu.packed<columns = "i1">`.
class Kernel_Record<Dialect owner, string className, string keyword, string text, dag fields>
    : AttrDef<owner, className> {
  let mnemonic = keyword;
  let summary = text;
  let parameters = fields;
  let assemblyFormat = "`<` struct(params) `>`";
}

#endif // KERNEL_RECORD_TD
