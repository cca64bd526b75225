#pragma once

#include "dialects/aten/Expr.h"

#include "mlir/Interfaces/SideEffectInterfaces.h"

#include <span>

namespace atenc::aten {

/// Where an operand may be when the op's other operands are on a device other than the CPU.
enum class Placement {
  SameDevice,
  /// Also the CPU, if it is 0-d.
  HostScalar,
  /// Also the CPU.
  Host,
  AnyDevice,
};

struct Parameter {
  // clang-format off
  enum class Kind {
    Tensor, Tensors, Bool, Int, Float, String, Size, Scalar, DType, Device, Bools, Ints, Floats, Sizes
  };
  // clang-format on

  llvm::StringRef name;
  Kind kind = Kind::Tensor;
  bool mayBeAbsent = false;
  Placement placement = Placement::SameDevice;

  bool isOperand() const { return kind == Kind::Tensor || kind == Kind::Tensors; }
};

/// An op's aliasing behaviour, beyond what `isView` and `isInPlace` say.
enum class Aliasing : std::uint8_t {
  Plain,
  /// Reaches its operand's whole storage by strides and an offset, as `as_strided` does.
  AddressesStorage,
  /// Addresses the storage through an op in its formula.
  AddressesStorageInFormula,
  /// Gives its operand if that can be viewed in the result's shape, and otherwise a copy.
  Reshapes,
  /// Gives its operand if that is dense in the memory format, and otherwise a copy.
  MakesDense,
  /// Gives its operand if the dtype, the device and the memory format stay, and otherwise a copy.
  Converts,
  /// The functional form of a write: eager lays out its result as it does the first operand.
  KeepsLayout,
  /// The op's `stride` parameter gives the strides of its result.
  StatesStrides,
  /// Writes one value everywhere, so it does not matter if elements share memory.
  Fills,
};

/// The dtype that autocast gives an op's float operands.
enum class CastPolicy : std::uint8_t {
  /// The region's dtype.
  Lower,
  /// f32. Also used where PyTorch passes `dtype=float32` instead, which has the same effect.
  Float32,
  /// f32 if any operand has it, or else the region's dtype.
  Promote,
  /// The recorded result's dtype. For ops whose arguments decide which other ops,
  /// and casts, they run.
  AsRecorded,
};

enum class Role : std::uint8_t;
class Arguments;
struct Inference;

/// All that is known of an op, generated from its definition. AtenOp.td explains the fields.
struct OpSchema {
  /// Such as `aten.add`.
  llvm::StringRef name;
  std::vector<Parameter> parameters;
  /// Nullopt if the op returns a list.
  std::optional<unsigned> resultCount;
  void (*rules)(Inference &result, const Arguments &arguments) = nullptr;
  std::vector<llvm::StringRef> aliases;
  llvm::StringRef functionalForm;
  bool promotesOperands = false;
  bool isPointwise = false;
  bool isView = false;
  bool mayCopy = false;
  bool hasEffects = false;
  bool makesConstant = false;
  /// Null for a composite op. Roles.h has the queries.
  Role (*role)(mlir::Operation *op) = nullptr;
  llvm::StringRef routine;
  Aliasing aliasing = Aliasing::Plain;
  struct Factor {
    llvm::StringRef parameter, operand;
  } factor;
  /// By the type of device.
  std::vector<std::pair<llvm::StringRef, CastPolicy>> autocast;

  bool isInPlace() const { return !functionalForm.empty(); }
};

/// The op for a name such as `aten.add`, `aten.add.Tensor` or `aten.__and__.Tensor`, or null. An
/// overload that has no op of its own shares the op of its name.
const OpSchema *findSchema(llvm::StringRef name);

/// Null for an op of another dialect.
const OpSchema *schemaOf(mlir::Operation *op);

/// An op's operands and attributes, seen as its parameters.
class Arguments {
public:
  Arguments(const OpSchema &schema, mlir::ValueRange operands, mlir::DictionaryAttr attributes);
  explicit Arguments(mlir::Operation *op)
      : Arguments(*schemaOf(op), op->getOperands(), op->getAttrDictionary()) {}

  const OpSchema &schema() const { return *schema_; }
  mlir::DictionaryAttr attributes() const { return attributes_; }

  /// One for each operand of the op, and the parameter that it belongs to.
  std::span<Expr> operands() { return operands_; }
  std::span<const Expr> operands() const { return operands_; }
  const Parameter &parameterOf(std::size_t operand) const { return *parameters_[operand]; }

  Expr operand(llvm::StringRef name) const;
  std::vector<Expr> operandList(llvm::StringRef name) const;

  template <typename T>
  T attribute(llvm::StringRef name) const {
    return decode<T>(attributes_.get(name));
  }
  template <typename T>
  T attribute(llvm::StringRef name, T fallback) const {
    return attributes_.contains(name) ? attribute<T>(name) : fallback;
  }

private:
  const OpSchema *schema_;
  llvm::SmallVector<Expr, 4> operands_;
  llvm::SmallVector<const Parameter *, 4> parameters_;
  mlir::DictionaryAttr attributes_;
};

/// Refuses what eager refuses, and result types other than those that the rules infer.
mlir::LogicalResult verifyAgainstSchema(mlir::Operation *op);

/// Before functionalization any op may observe a write, so none may be reordered or merged by CSE.
void collectEffects(mlir::Operation *op,
                    llvm::SmallVectorImpl<mlir::MemoryEffects::EffectInstance> &effects);

template <typename Op>
struct FollowsSchema : mlir::OpTrait::TraitBase<Op, FollowsSchema> {
  // A region trait, because those run after ODS has checked the operands and the attributes.
  static mlir::LogicalResult verifyRegionTrait(mlir::Operation *op) {
    return verifyAgainstSchema(op);
  }
};

} // namespace atenc::aten
