// The vocabulary of op definitions. docs/internals/adding-an-op.md shows how it is used.

#ifndef ATEN_OP_TD
#define ATEN_OP_TD

include "dialects/aten/AtenDialect.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

//===----------------------------------------------------------------------===//
// Parameters. They have the names and the order of ATen's schema.
//===----------------------------------------------------------------------===//

class Aten_Parameter<string kindName, string cpp> {
  string kind = kindName;
  string cppParameterType = cpp;
  bit mayBeAbsent = 0;
  // A C++ expression.
  string fallback = "";
  // Which devices an operand may be on: see `Placement` in Schema.h.
  string placement = "SameDevice";
}

def Aten_Value : AnyTypeOf<[Aten_TensorType, Aten_NumberType], "tensor or number">;
def Aten_ValueOrNone : AnyTypeOf<[Aten_TensorType, Aten_NumberType, Aten_NoneType]>;

class Aten_Operand<string where, bit optional = 0>
    : Type<!if(optional, Aten_ValueOrNone, Aten_Value).predicate, "tensor or number">,
      Aten_Parameter<"Tensor", "Expr"> {
  let placement = where;
  let mayBeAbsent = optional;
}

class Aten_OperandList<string where, Type element>
    : Variadic<element>, Aten_Parameter<"Tensors", "std::vector<Expr>"> {
  let placement = where;
}

def Tensor : Aten_Operand<"SameDevice">;
def MaybeTensor : Aten_Operand<"SameDevice", 1>;
// Also a 0-d CPU tensor beside tensors of another device.
def TensorOrScalar : Aten_Operand<"HostScalar">;
def MaybeTensorOrScalar : Aten_Operand<"HostScalar", 1>;
def TensorAnywhere : Aten_Operand<"AnyDevice">;
// An op has at most one list.
def Tensors : Aten_OperandList<"SameDevice", Aten_Value>;
// `Tensor?[]`. Indices may be on the CPU whatever their rank.
def Indices : Aten_OperandList<"Host", Aten_ValueOrNone>;

class Aten_Attribute<string kindName, string cpp, string text>
    : Attr<CPred<"::atenc::aten::holds<" # cpp # ">($_self)">, text>,
      Aten_Parameter<kindName, cpp> {
  let storageType = "::mlir::Attribute";
  let returnType = cpp;
  let convertFromStorage = "::atenc::aten::decode<" # cpp # ">($_self)";
}

def Bool : Aten_Attribute<"Bool", "bool", "boolean">;
def Int : Aten_Attribute<"Int", "std::int64_t", "integer">;
def Float : Aten_Attribute<"Float", "double", "float">;
def String : Aten_Attribute<"String", "std::string", "string">;
def Size : Aten_Attribute<"Size", "SymInt", "integer, which may be symbolic">;
def Scalar : Aten_Attribute<"Scalar", "Scalar", "Python number">;
def DType : Aten_Attribute<"DType", "DType", "name of a dtype">;
def Device : Aten_Attribute<"Device", "std::string", "name of a device">;
def Bools : Aten_Attribute<"Bools", "std::vector<bool>", "list of booleans">;
def Ints : Aten_Attribute<"Ints", "Dims", "list of integers">;
def Floats : Aten_Attribute<"Floats", "std::vector<double>", "list of floats">;
def Sizes : Aten_Attribute<"Sizes", "Shape", "list of integers, which may be symbolic">;

class Default<Aten_Attribute base, string value>
    : Aten_Attribute<base.kind, base.cppParameterType, base.summary> {
  let isOptional = 1;
  let mayBeAbsent = 1;
  let fallback = value;
  let convertFromStorage = "$_self ? " # base.convertFromStorage # " : " # base.returnType # "(" # value # ")";
}

class Maybe<Aten_Attribute base>
    : Aten_Attribute<base.kind, "std::optional<" # base.cppParameterType # ">", base.summary> {
  let isOptional = 1;
  let mayBeAbsent = 1;
}

//===----------------------------------------------------------------------===//
// Rules. Each is C++ that sees the parameters by name, and updates `result`, an `Inference`. The
// result starts with the first operand's shape and dtype, on the device that the operands share.
//===----------------------------------------------------------------------===//

class Rule<code statement> {
  code body = statement;
}

class Aten_Braced<list<string> names> {
  string text = "{" # !interleave(names, ", ") # "}";
}

class ShapeIs<code shape> : Rule<"result.shape = " # shape>;
class DTypeIs<code dtype> : Rule<"result.dtype = " # dtype>;
class DeviceIs<code device> : Rule<"result.device = " # device>;
class Broadcast<list<string> operands> : ShapeIs<"broadcastShapes(" # Aten_Braced<operands>.text # ")">;
class SameDType<list<string> operands>
    : DTypeIs<"expectSameDType(" # Aten_Braced<operands>.text # ")">;
// `dtypes` is a `DTypes` constant of rules/Common.h, such as "Float" or "NotBool".
class Expect<string operand, string dtypes> : Rule<"expectDType(" # operand # ", DTypes::" # dtypes # ")">;

// PyTorch's type promotion, named as in `Promotion` of rules/Common.h.
class Promotion<string kindName> {
  string kind = kindName;
}
def Promoted : Promotion<"Default">;
def IntToFloat : Promotion<"IntToFloat">;
def AlwaysBool : Promotion<"AlwaysBool">;

// `dtypes` limits the dtype that the operands are promoted to.
class Promote<list<string> operands, Promotion promotion = Promoted, string dtypes = "Any">
    : Rule<"promote(result, " # Aten_Braced<operands>.text # ", Promotion::" # promotion.kind #
           ", DTypes::" # dtypes # ")">;

// Eager converts these number attributes to `dtype`, and raises if one overflows.
class Fits<list<string> numbers, code dtype = "result.dtype">
    : Rule<!interleave(!foreach(number, numbers,
                                "expectFits(\"" # number # "\", " # number # ", " # dtype # ")"), "; ")>;
// For numbers that eager converts to the dtype that it computes in.
class FitsOpmath<list<string> numbers> : Fits<numbers, "opmathDType(result.dtype)">;

// The `dtype` and `device` parameters, where given, override what the rules before inferred.
def TensorOptions : Rule<[{result.dtype = dtype.value_or(result.dtype);
  result.device = device.value_or(result.device)}]>;

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

def Aten_FollowsSchema : NativeOpTrait<"FollowsSchema"> {
  let cppNamespace = "::atenc::aten";
}

class Aten_Op<string mnemonic, dag parameters, list<Rule> inference = []>
    : Op<Aten_Dialect, mnemonic, [Aten_FollowsSchema, MemoryEffectsOpInterface]> {
  let arguments = parameters;
  let results = (outs Aten_Value:$result);
  list<Rule> rules = inference;

  // Other ATen names, with or without an overload, for the same parameters and meaning.
  list<string> aliases = [];
  // Whether passes/formulas/families has a formula. A primitive has none, or one that keeps the
  // forms that targets implement.
  bit hasFormula = 1;
  // Ops with the same parameters may share a formula, named `decompose` and then this. It may be a
  // template over one int, as in `MaxPool<2>`.
  string formula = "";
  // The formula gets the promoted operands in their common dtype, or in f32 if that is narrower.
  bit promotesOperands = 0;
  // Each element of the result depends on the same element of the broadcast operands.
  bit isPointwise = 0;
  // The results alias the first operand.
  bit isView = 0;
  // A view that is a copy instead, where the strides, dtype or device of its operand require one.
  bit mayCopy = 0;
  // The op matters even when no result is used.
  bit hasEffects = 0;
  // For an in-place op, the mnemonic of the op that computes the new value of its first operand.
  string functionalForm = "";
  // What a primitive is to fusion and sharding: a C++ expression of `op` that gives a `Role`.
  code role = "";
  // The library routine that computes the op whole, in the forms whose role is `Host`.
  string routine = "";
  // How its results and its writes relate to memory, beyond `isView`: see `Aliasing` in Schema.h.
  string aliasing = "Plain";
  // Its result is a constant if its operands are, so it can be made again on another device.
  bit makesConstant = 0;
  // A float parameter, and the operand that it multiplies. The importer can then take a value for
  // it that only a run will tell.
  list<string> factor = [];

  let skipDefaultBuilders = 1;
  let builders = [OpBuilder<(ins "::mlir::TypeRange":$types, "::mlir::ValueRange":$operands,
                                 "::llvm::ArrayRef<::mlir::NamedAttribute>":$attributes), [{
    $_state.addTypes(types);
    $_state.addOperands(operands);
    $_state.addAttributes(attributes);
  }]>];
  let extraClassDeclaration = [{
    void getEffects(::llvm::SmallVectorImpl<::mlir::MemoryEffects::EffectInstance> &effects) {
      ::atenc::aten::collectEffects(*this, effects);
    }
  }];
}

class Aten_AliasingOp<string mnemonic, dag parameters, list<Rule> inference = []>
    : Aten_Op<mnemonic, parameters, inference> {
  let isView = 1;
}

class HasRole<string name> {
  code role = "Role::" # name;
}

class HasAliasing<string name> {
  string aliasing = name;
}

class MakesConstant {
  bit makesConstant = 1;
}

class IsFactorOf<string parameter, string operand> {
  list<string> factor = [parameter, operand];
}

// Inside an autocast region for one of `deviceNames`, the float operands of `members` are cast as
// `policyName` says: see `CastPolicy` in Schema.h. These mirror PyTorch's lists.
class Autocast<string policyName, list<string> deviceNames, list<Aten_Op> members> {
  string policy = policyName;
  list<string> devices = deviceNames;
  list<Aten_Op> ops = members;
}

class Aten_MayCopy {
  bit mayCopy = 1;
}

// Broadcasts and promotes `operands`.
class Aten_PointwiseOp<string mnemonic, dag parameters, list<string> operands,
                       Promotion promotion = Promoted, string dtypes = "Any", list<Rule> more = []>
    : Aten_Op<mnemonic, parameters,
              [Broadcast<operands>, Promote<operands, promotion, dtypes>] # more> {
  let isPointwise = 1;
  let promotesOperands = 1;
}

class Aten_UnaryOp<string mnemonic, Promotion promotion = Promoted, string dtypes = "Any">
    : Aten_PointwiseOp<mnemonic, (ins Tensor:$self), ["self"], promotion, dtypes>;

// A function of one real number.
class Aten_FunctionOp<string mnemonic, string text, list<string> names = [], string operand = "self">
    : Aten_PointwiseOp<mnemonic, !dag(ins, [Tensor], [operand]), [operand], IntToFloat> {
  let summary = text;
  let aliases = names;
}

class Aten_BinaryOp<string mnemonic, Promotion promotion = Promoted, string dtypes = "Any">
    : Aten_PointwiseOp<mnemonic, (ins TensorOrScalar:$self, TensorOrScalar:$other),
                       ["self", "other"], promotion, dtypes>;

// Makes a tensor. The default dtype and device are those of the first operand, or f32 and the CPU.
class Aten_Factory<string mnemonic, string text, dag parameters, list<Rule> defaults,
                   list<Rule> checks = []>
    : Aten_Op<mnemonic, !con(parameters, (ins Maybe<DType>:$dtype, Maybe<Device>:$device)),
              defaults # [TensorOptions] # checks> {
  let summary = text;
}

// The form of `op` that writes its result to its first operand, and returns that.
class Aten_InPlaceOp<Aten_Op op, list<Rule> more = []>
    : Aten_Op<op.opName # "_", op.arguments, op.rules # more> {
  let summary = "In-place form of `aten." # op.opName # "`";
  let aliases = !foreach(alias, !filter(name, op.aliases, !lt(!find(name, "::"), 0)), alias # "_");
  let functionalForm = op.opName;
  let hasFormula = 0;
  let hasEffects = 1;
}

#endif // ATEN_OP_TD
