// RUN: atenc-opt %s --aten-pack-nibbles | FileCheck %s

!q = !aten.tensor<[75, 80], i8, "cpu">
!x = !aten.tensor<[75, 80], f32, "cpu">

// CHECK-LABEL: @converted
// CHECK: aten.weight {{.*}}key = "a in nibbles"{{.*}}size = [38, 80]
// CHECK: aten.bitwise_right_shift
func.func @converted() -> !x {
  %q = aten.weight {key = "a", size = [75, 80], dtype = "i8", device = "cpu"}
  %x = aten._to_copy %q {dtype = "f32"} : !q
  return %x : !x
}

// CHECK-LABEL: @returned
// CHECK: aten.weight {{.*}}key = "b"
func.func @returned() -> !q {
  %q = aten.weight {key = "b", size = [75, 80], dtype = "i8", device = "cpu"}
  return %q : !q
}

// CHECK-LABEL: @written_by_another_entry
// CHECK: aten.weight {{.*}}key = "c"
func.func @written_by_another_entry() -> !x {
  %q = aten.weight {key = "c", size = [75, 80], dtype = "i8", device = "cpu"}
  %x = aten._to_copy %q {dtype = "f32"} : !q
  return %x : !x
}

func.func @writer(%new: !q) {
  %q = aten.weight {key = "c", size = [75, 80], dtype = "i8", device = "cpu"}
  %written = aten.copy_ %q, %new : !q, !q
  return
}
