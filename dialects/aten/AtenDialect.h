#pragma once

#include "atenc/DType.h"
#include "runtime/symbolic/Shape.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"

namespace atenc {
// MLIR hashes the parameters of types and attributes through these.
// NOLINTBEGIN(readability-identifier-naming)
inline llvm::hash_code hash_value(const SymInt &value) { return value.hash(); }
inline llvm::hash_code hash_value(const Shape &shape) { return llvm::hash_combine_range(shape); }
// NOLINTEND(readability-identifier-naming)
} // namespace atenc

#include "dialects/aten/AtenDialect.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/aten/AtenTypes.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/aten/AtenAttrs.h.inc"

namespace atenc::aten {

/// Attributes that the dialect puts on functions, their arguments and results, and its ops.
namespace attr {
/// On an argument: the name of the input.
inline constexpr llvm::StringLiteral name = "aten.name";
/// On an argument that is not row-major.
inline constexpr llvm::StringLiteral strides = "aten.strides";
/// On an argument or a weight: its storage offset, which `as_strided` can observe.
inline constexpr llvm::StringLiteral storageOffset = "aten.storage_offset";
/// On an argument that is a Python int: the symbolic integer that it equals.
inline constexpr llvm::StringLiteral value = "aten.value";
/// On an argument with dynamic sizes, or a dynamic int: the sizes or the value at export.
inline constexpr llvm::StringLiteral sizeHints = "aten.size_hints";
/// On an argument whose strides decided which tensors alias, and so must be exactly as declared.
inline constexpr llvm::StringLiteral exactStrides = "aten.exact_strides";
/// On a function's result, or on an op that allocates its first result: the dimensions from the
/// outermost in memory to the innermost, unless that is row-major.
inline constexpr llvm::StringLiteral dimOrder = "aten.dim_order";
/// On an op: the symbols that it defines from data.
inline constexpr llvm::StringLiteral symbols = "aten.symbols";
/// On a function in which no value changes, and only trailing `aten.copy_` ops write.
inline constexpr llvm::StringLiteral functional = "aten.functional";
/// On a function: the symbols that were exported with a lower bound of 2, which is widened to 1.
inline constexpr llvm::StringLiteral widenedSymbols = "aten.widened_symbols";
/// On a function: a dictionary of the float inputs that export specialized, and so
/// are not arguments.
inline constexpr llvm::StringLiteral fixedFloats = "aten.fixed_floats";
/// On a function: JSON that tells Python how its arguments and results nest.
inline constexpr llvm::StringLiteral callSignature = "aten.call_signature";
/// On a weight: the module's other names for the same tensor.
inline constexpr llvm::StringLiteral tied = "tied";
/// On a weight that this function only reads, but another entry of the program writes to.
inline constexpr llvm::StringLiteral state = "aten.state";
/// On a weight of integers that has memory, but no values.
inline constexpr llvm::StringLiteral blank = "aten.blank";
/// On a `prim_bind` whose size only saves work: the symbol's largest value would be as correct.
inline constexpr llvm::StringLiteral trims = "aten.trims";
/// On an argument, a result or a weight that is stored with another dtype: the one that callers
/// see.
inline constexpr llvm::StringLiteral dtype = "aten.dtype";

} // namespace attr

inline constexpr llvm::StringLiteral hostDevice = "cpu";

/// `cuda:0` and `cuda` are one device, spelled without the index.
std::string canonicalDevice(llvm::StringRef device);

/// The strides of an input or an output, from the function's attributes.
Shape argumentStrides(mlir::func::FuncOp function, unsigned position);
Shape resultStrides(mlir::func::FuncOp function, unsigned position);

/// The syntax of symbolic integers and of their lists. A bare name is a symbol with no range.
mlir::ParseResult parseSymInt(mlir::AsmParser &parser, SymInt &value);
void printSymInt(mlir::AsmPrinter &printer, const SymInt &value, mlir::MLIRContext *context);
mlir::ParseResult parseShape(mlir::AsmParser &parser, Shape &shape);
void printShape(mlir::AsmPrinter &printer, const Shape &shape, mlir::MLIRContext *context);

} // namespace atenc::aten
