// Copies, and ops that copy unless the tensor is already as they want it.

include "dialects/aten/AtenOp.td"

def Aten_CloneOp : Aten_Op<"clone", (ins Tensor:$self)>, MakesConstant {
  let summary = "A copy";
  let aliases = ["lift_fresh", "lift_fresh_copy", "alias_copy", "detach_copy", "lift", "prims::clone"];
}

def Aten_ContiguousOp : Aten_AliasingOp<"contiguous",
    (ins Tensor:$self, Default<String, [{"contiguous"}]>:$memory_format),
    [Rule<"dimOrderOf(memory_format, self.rank())">]>, Aten_MayCopy, HasAliasing<"MakesDense">,
    MakesConstant {
  let summary = "`self` if it has a memory format, or a copy that has";
}

def Aten_ToOp : Aten_AliasingOp<"to",
    (ins Tensor:$self, Maybe<DType>:$dtype, Maybe<Device>:$device, Default<Bool, "false">:$copy,
         Maybe<String>:$memory_format),
    [TensorOptions, Rule<"dimOrderOf(memory_format, self.rank())">]>, Aten_MayCopy,
    HasAliasing<"Converts">, MakesConstant {
  let summary = "`self` if it has a dtype, device and memory format, or a copy that has";
}

def Aten_LikeOther : Rule<"result.dtype = other.dtype(); result.device = other.device()">;

def Aten_ToOtherOp : Aten_AliasingOp<"to.other",
    (ins Tensor:$self, TensorAnywhere:$other, Default<Bool, "false">:$copy, Maybe<String>:$memory_format),
    [Aten_LikeOther]>, Aten_MayCopy {
  let summary = "`to` the dtype and device of `other`";
}

def Aten_TypeAsOp : Aten_AliasingOp<"type_as", (ins Tensor:$self, TensorAnywhere:$other),
    [Aten_LikeOther]>, Aten_MayCopy {
  let summary = "`to` the dtype and device of `other`";
}
