#ifndef ATEN_DIALECT_TD
#define ATEN_DIALECT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/DialectBase.td"

def Aten_Dialect : Dialect {
  let name = "aten";
  let cppNamespace = "::atenc::aten";
  let summary = "PyTorch's operators, with their names, operands and rules";
  let dependentDialects = ["::mlir::func::FuncDialect"];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasRegionArgAttrVerify = 1;
  let hasRegionResultAttrVerify = 1;
  let hasOperationAttrVerify = 1;
  // Properties would double the generated code of several hundred ops.
  let usePropertiesForAttributes = 0;
  let extraClassDeclaration = [{
    /// All ops share one syntax.
    std::optional<ParseOpHook> getParseOperationHook(::llvm::StringRef name) const override;
    ::llvm::unique_function<void(::mlir::Operation *, ::mlir::OpAsmPrinter &)>
    getOperationPrinter(::mlir::Operation *op) const override;
  }];
}

class Aten_Type<string name, string keyword> : TypeDef<Aten_Dialect, name> {
  let mnemonic = keyword;
}

def Aten_ShapeParameter : TypeParameter<"::atenc::Shape", "sizes", "const ::atenc::Shape &">;

def Aten_TensorType : Aten_Type<"Tensor", "tensor"> {
  let summary = "A tensor, such as `!aten.tensor<[2, #s0], f32, \"cpu\">`";
  let parameters = (ins Aten_ShapeParameter:$shape, "::atenc::DType":$dtype,
                        StringRefParameter<>:$device);
  let hasCustomAssemblyFormat = 1;
}

def Aten_NumberType : Aten_Type<"Number", "number"> {
  let summary = "A Python number: `!aten.number<bool>`, `<i64>`, `<f64>` or `<complex128>`";
  let parameters = (ins "::atenc::DType":$dtype);
  let hasCustomAssemblyFormat = 1;
}

def Aten_NoneType : Aten_Type<"None", "none"> {
  let summary = "Python's None, for an optional tensor that is absent";
}

def Aten_SymIntAttr : AttrDef<Aten_Dialect, "SymInt"> {
  let mnemonic = "int";
  let summary = "A symbolic integer, such as `#aten.int<2 * #s0 + 1>`";
  let description = [{
    A symbol carries its range, so that a type proves what it can without any context. It prints
    once, as an alias: `#s0 = #aten.int<symbol "s0" min 1 max 64>`.
  }];
  let parameters = (ins AttrParameter<"::atenc::SymInt", "value", "const ::atenc::SymInt &">:$value);
  let hasCustomAssemblyFormat = 1;
}

#endif // ATEN_DIALECT_TD
