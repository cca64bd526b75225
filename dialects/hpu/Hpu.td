include "dialects/kernel/Kernel.td"

def Hpu_Dialect : Dialect {
  let name = "hpu";
  let cppNamespace = "::atenc::hpu";
  let summary = "Recipes: jobs for an accelerator's engines, their memory and their synchronisation";
  let dependentDialects = ["::atenc::kernel::KernelDialect"];
  let useDefaultTypePrinterParser = 1;
}

def Hpu_ViewType : TypeDef<Hpu_Dialect, "View"> {
  let mnemonic = "view";
  let summary = "A tensor as an engine is told of it";
  let parameters = (ins "::mlir::Type":$elementType);
  let assemblyFormat = "`<` $elementType `>`";
}

def Hpu_Shape : Kernel_Attr<"::atenc::Shape", "symbolic integers">;
def Hpu_Engine : StringBasedAttr<CPred<"::atenc::hpu::isEngine($_self)">, "dma, mme or tpc">;
def Hpu_Scalar : AnyTypeOf<[I1, I8, I16, I32, I64, F16, BF16, F32]>;
def Hpu_Vector : FixedVectorOfRankAndType<[1], [Hpu_Scalar]>;
def Hpu_Value : AnyTypeOf<[Hpu_Scalar, Hpu_Vector]>;
def Hpu_Integers : AnyTypeOf<[I64, FixedVectorOfRankAndType<[1], [I64]>]>;
def Hpu_Bools : AnyTypeOf<[I1, FixedVectorOfRankAndType<[1], [I1]>]>;

class Hpu_Op<string mnemonic, list<Trait> traits = []> : Op<Hpu_Dialect, mnemonic, traits>;

// Recipes.

def Hpu_RecipeOp : Hpu_Op<"recipe", [IsolatedFromAbove, NoTerminator, SingleBlock]> {
  let summary = "What one launch runs; the body's arguments are its buffers in HBM";
  let description = [{
    Each job goes to the queue of its engine, which works through it in order. If the recipe is
    `overlapped`, the engines wait for each other only where they share memory. `workspace` is the
    HBM that its allocations take, in bytes.
  }];
  let arguments = (ins UnitAttr:$overlapped, OptionalAttr<Kernel_SymInt>:$workspace);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (`overlapped` $overlapped^)? (`workspace` custom<Expression>($workspace)^)? $region attr-dict
  }];
  let hasVerifier = 1;
}

class Hpu_CommandOp<string mnemonic, list<Trait> traits = []>
    : Hpu_Op<mnemonic, traits # [ParentOneOf<["RecipeOp", "TilesOp"]>]>;

def Hpu_TilesOp : Hpu_CommandOp<"tiles", [NoTerminator, NoRegionArguments, SingleBlock]> {
  let summary = "Repeats its body for each tile of `step` elements in `extent`";
  let description = [{
    It defines `start` as the tile's first element. `length` is the step, or else a
    symbol that it defines as the tile's length, which is less in the last.
  }];
  let arguments = (ins Kernel_SymInt:$start, Kernel_SymInt:$length, Kernel_SymInt:$extent,
                       Kernel_SymInt:$step);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    `(` custom<Expression>($start) `,` custom<Expression>($length) `)` `in` custom<Expression>($extent)
    `by` custom<Expression>($step) $region attr-dict
  }];
  let hasVerifier = 1;
}

def Hpu_AllocOp : Hpu_CommandOp<"alloc"> {
  let summary = "Memory in SRAM or in the workspace, from the byte `address` on";
  let description = [{ Inside `hpu.tiles`, the turns take its `copies` in rotation. }];
  let arguments = (ins UnitAttr:$in_sram, OptionalAttr<Kernel_SymInt>:$address,
                       DefaultValuedAttr<ConfinedAttr<I64Attr, [IntPositive]>, "1">:$copies);
  let results = (outs Kernel_BufferType:$result);
  let assemblyFormat = [{
    (`sram` $in_sram^)? (`at` custom<Expression>($address)^)? attr-dict `:` type($result)
  }];
  let extraClassDeclaration = [{
    /// The stride between copies. In SRAM it is a constant: the maximum over the sizes' ranges.
    SymInt getCopyBytes();
    SymInt getBytes() { return getCopyBytes() * static_cast<int64_t>(getCopies()); }
  }];
  let hasVerifier = 1;
}

def Hpu_ViewOp : Hpu_CommandOp<"view", [Pure, TypesMatchWith<"has the buffer's element type",
    "buffer", "result",
    "ViewType::get($_ctxt, ::llvm::cast<kernel::BufferType>($_self).getElementType())">]> {
  let summary = "Elements of a buffer, in at most five dimensions";
  let arguments = (ins Kernel_BufferType:$buffer, Kernel_SymInt:$offset, Hpu_Shape:$sizes,
                       Hpu_Shape:$strides);
  let results = (outs Hpu_ViewType:$result);
  let assemblyFormat = [{
    $buffer `[` custom<Expression>($offset) `]` custom<Shape>($sizes) `by` custom<Shape>($strides)
    attr-dict `:` type($buffer)
  }];
  let hasVerifier = 1;
}

// A job writes its last operand.
class Hpu_JobOp<string mnemonic, list<Trait> traits = []> : Hpu_CommandOp<mnemonic, traits> {
  let hasVerifier = 1;
}

def Hpu_DmaOp : Hpu_JobOp<"dma", [SameTypeOperands]> {
  let summary = "Copies a view to another of its sizes";
  let arguments = (ins Hpu_ViewType:$from, Hpu_ViewType:$to);
  let assemblyFormat = "$from `to` $to attr-dict `:` type($to)";
}

def Hpu_MmeOp : Hpu_JobOp<"mme", [AllTypesMatch<["lhs", "rhs"]>]> {
  let summary = "Multiplies [..., m, k] by [..., k, n] in f32, and rounds to the type of `into`";
  let arguments = (ins Hpu_ViewType:$lhs, Hpu_ViewType:$rhs, Hpu_ViewType:$into);
  let assemblyFormat = "$lhs `,` $rhs `into` $into attr-dict `:` type($lhs) `->` type($into)";
}

def Hpu_TpcOp : Hpu_JobOp<"tpc", [IsolatedFromAbove, NoTerminator, SingleBlock]> {
  let summary = "Runs a program on the vector cores; its arguments are at most 16 flat views";
  let description = [{
    Besides this dialect's, the program has ops of `arith` and `math`. Its checks are those of the
    launch from `first_check` on.
  }];
  let arguments = (ins Variadic<Hpu_ViewType>:$tensors, I64Attr:$lanes,
                       DefaultValuedAttr<I64Attr, "0">:$first_check);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "`(` $tensors `)` `lanes` $lanes attr-dict `:` type($tensors) $region";
  let hasRegionVerifier = 1;
}

class Hpu_SyncOp<string mnemonic> : Hpu_CommandOp<mnemonic> {
  let description = [{ With `for`, the number of the copy in use is added to `object`. }];
  let arguments = (ins Hpu_Engine:$engine, I64Attr:$object, Optional<Kernel_BufferType>:$rotating);
  let assemblyFormat = "$engine `,` $object (`for` $rotating^ `:` type($rotating))? attr-dict";
}

def Hpu_SignalOp : Hpu_SyncOp<"signal"> {
  let summary = "Sets a sync object once an engine has finished its jobs so far";
}

def Hpu_WaitOp : Hpu_SyncOp<"wait"> {
  let summary = "Holds an engine's later jobs until the object's latest signal so far, if any";
}

// Programs of the vector cores.

def Hpu_LoopOp : Hpu_Op<"loop", [SingleBlockImplicitTerminator<"YieldOp">, RecursiveMemoryEffects]> {
  let summary = "Repeats its body, whose arguments are the turn and what the last turn yielded";
  let description = [{
    One that is `spread` is a dimension of the index space, whose members the cores share out.
  }];
  let arguments = (ins Kernel_SymInt:$count, UnitAttr:$spread, Variadic<Hpu_Value>:$initial);
  let results = (outs Variadic<Hpu_Value>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (`spread` $spread^)? custom<Expression>($count)
    (`with` $initial^ `:` type($initial) `->` type($results))? $region attr-dict
  }];
  let hasRegionVerifier = 1;
}

def Hpu_YieldOp : Hpu_Op<"yield", [Pure, Terminator, HasParent<"LoopOp">]> {
  let arguments = (ins Variadic<Hpu_Value>:$values);
  let builders = [OpBuilder<(ins), [{ build($_builder, $_state, ::mlir::ValueRange()); }]>];
  let assemblyFormat = "($values^ `:` type($values))? attr-dict";
}

def Hpu_SizeOp : Hpu_Op<"size", [Pure]> {
  let summary = "An integer that is known when the job is issued";
  let arguments = (ins Kernel_SymInt:$value);
  let results = (outs I64:$result);
  let assemblyFormat = "custom<Expression>($value) attr-dict";
}

class Hpu_ElementOf<string vector, string scalar> : TypesMatchWith<"has the vector's element type",
    vector, scalar, "::llvm::cast<::mlir::VectorType>($_self).getElementType()">;

def Hpu_SplatOp : Hpu_Op<"splat", [Pure, Hpu_ElementOf<"result", "value">]> {
  let arguments = (ins Hpu_Scalar:$value);
  let results = (outs Hpu_Vector:$result);
  let assemblyFormat = "$value attr-dict `:` type($result)";
}

def Hpu_LanesOp : Hpu_Op<"lanes", [Pure]> {
  let summary = "0, 1, 2, ...";
  let results = (outs FixedVectorOfRankAndType<[1], [I64]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Hpu_FirstLanesOp : Hpu_Op<"first_lanes", [Pure]> {
  let summary = "True in the first `count` lanes";
  let arguments = (ins I64:$count);
  let results = (outs FixedVectorOfRankAndType<[1], [I1]>:$result);
  let assemblyFormat = "$count attr-dict `:` type($result)";
}

def Hpu_LoadOp : Hpu_Op<"load", [MemoryEffects<[MemRead]>]> {
  let summary = "Reads from a position on by a stride, or at a vector of positions; 0 outside the view";
  let arguments = (ins Hpu_ViewType:$tensor, Hpu_Integers:$position, OptionalAttr<Kernel_SymInt>:$stride);
  let results = (outs Hpu_Value:$result);
  let assemblyFormat = [{
    $tensor `[` $position `]` (`by` custom<Expression>($stride)^)? attr-dict `:` type($tensor) `,`
    type($position) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Hpu_StoreOp : Hpu_Op<"store", [MemoryEffects<[MemWrite]>]> {
  let summary = "The reverse of `hpu.load`, for the lanes of `mask` that lie inside the view, in order";
  let arguments = (ins Hpu_ViewType:$tensor, Hpu_Integers:$position, Hpu_Value:$value, Hpu_Bools:$mask,
                       OptionalAttr<Kernel_SymInt>:$stride);
  let assemblyFormat = [{
    $value `,` $tensor `[` $position `]` (`by` custom<Expression>($stride)^)? `if` $mask attr-dict `:`
    type($value) `,` type($tensor) `,` type($position) `,` type($mask)
  }];
  let hasVerifier = 1;
}

def Hpu_ReduceOp : Hpu_Op<"reduce", [Pure, Hpu_ElementOf<"value", "result">]> {
  let summary = "Combines all lanes";
  let arguments = (ins Kernel_CombinerAttr:$combiner, Hpu_Vector:$value);
  let results = (outs Hpu_Scalar:$result);
  let assemblyFormat = "$value `by` `` $combiner attr-dict `:` type($value)";
}

def Hpu_ScanOp : Hpu_Op<"scan", [Pure, SameOperandsAndResultType]> {
  let summary = "Combines each lane with those before it";
  let arguments = (ins Kernel_CombinerAttr:$combiner, Hpu_Vector:$value);
  let results = (outs Hpu_Vector:$result);
  let assemblyFormat = "$value `by` `` $combiner attr-dict `:` type($value)";
}

def Hpu_LastLaneOp : Hpu_Op<"last_lane", [Pure, Hpu_ElementOf<"value", "result">]> {
  let arguments = (ins Hpu_Vector:$value);
  let results = (outs Hpu_Scalar:$result);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def Hpu_CheckOp : Hpu_Op<"check", [MemoryEffects<[MemWrite]>, AllTypesMatch<["value", "bound"]>]> {
  let summary = "Reports the program's check `number` for the first lane in which `holds` is false";
  let arguments = (ins Hpu_Bools:$holds, Hpu_Integers:$value, Hpu_Integers:$bound, I64Attr:$number);
  let assemblyFormat = "$holds `,` $number `(` $value `,` $bound `)` attr-dict `:` type($holds) `,` type($value)";
}
