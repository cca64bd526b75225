include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Dist_Dialect : Dialect {
  let name = "dist";
  let cppNamespace = "::atenc::dist";
  let summary = "Where a tensor's elements are among the ranks of a mesh, and how they move";
  let dependentDialects = ["::atenc::aten::AtenDialect"];
  let useDefaultAttributePrinterParser = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let hasRegionResultAttrVerify = 1;
}

def Dist_PlacementAttr : AttrDef<Dist_Dialect, "Placement"> {
  let mnemonic = "placed";
  let summary = "`replicate`, `shard 1` or `partial sum`, for each dimension of the mesh";
  let description = [{
    A shard may add `chunk 8` and `groups 2`, which `Distribution` explains. Without them it is
    DTensor's.
  }];
  let parameters = (ins AttrParameter<"::atenc::dist::Distributions", "distributions",
                                      "const ::atenc::dist::Distributions &">:$distributions);
  let hasCustomAssemblyFormat = 1;
}

def Dist_Tensor : Type<CPred<"::llvm::isa<::atenc::aten::TensorType>($_self)">, "tensor">;

def Dist_RedistributeOp : Op<Dist_Dialect, "redistribute", [Pure, AllTypesMatch<["input", "result"]>]> {
  let summary = "The same whole tensor, with another placement";
  let arguments = (ins Dist_Tensor:$input, Dist_PlacementAttr:$to);
  let results = (outs Dist_Tensor:$result);
  let assemblyFormat = "$input `to` $to attr-dict `:` type($input)";
  let hasVerifier = 1;
}

// In one rank's program, where types have the local sizes. Every rank must run each collective,
// even if it has no use for the result, so none is free of effects.
class Dist_CollectiveOp<string mnemonic, string text> : Op<Dist_Dialect, mnemonic> {
  let summary = text;
  let arguments = (ins Dist_Tensor:$input, Dist_PlacementAttr:$from, Dist_PlacementAttr:$to,
                       TypeAttrOf<Dist_Tensor>:$whole);
  let results = (outs Dist_Tensor:$result);
  let assemblyFormat = "$input $from `to` $to `of` $whole attr-dict `:` type($input) `->` type($result)";
  let hasVerifier = 1;
}

def Dist_AllReduceOp : Dist_CollectiveOp<"all_reduce", "From partial to replicated">;
def Dist_AllGatherOp : Dist_CollectiveOp<"all_gather", "From sharded to replicated">;
def Dist_ReduceScatterOp : Dist_CollectiveOp<"reduce_scatter", "From partial to sharded">;
def Dist_AllToAllOp : Dist_CollectiveOp<"all_to_all", "From sharded to sharded in another way">;
