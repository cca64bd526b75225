// RUN: atenc-opt %s --aten-functionalize | FileCheck %s

!image = !aten.tensor<[2, 4, 3, 5], f32, "cpu">
!matrix = !aten.tensor<[4, 6], f32, "cpu">

// CHECK-LABEL: func @inferred_order_reaches_the_results(
// CHECK-SAME:    {aten.dim_order = [0, 2, 3, 1]}, {{.*}} {aten.dim_order = [0, 2, 1, 3]})
// CHECK-NOT:     aten.infer_order
func.func @inferred_order_reaches_the_results(%x: !image {aten.strides = [60, 1, 20, 4]})
    -> (!image, !aten.tensor<[2, 5, 3, 4], f32, "cpu">) {
  %rolled = aten.roll %x {shifts = [1], dims = [2], aten.infer_order} : !image
  %negated = aten.neg %rolled : !image
  %swapped = aten.transpose %negated {dim0 = 1, dim1 = 3} : !image
  return %negated, %swapped : !image, !aten.tensor<[2, 5, 3, 4], f32, "cpu">
}

// CHECK-LABEL: func @strides_that_repeat_elements_become_symbols(
// CHECK-SAME:    {aten.strides = [{{.*}}stride0{{[^,]*}}, 1]}
// CHECK-SAME:    {aten.strides = [{{.*}}stride1{{[^,]*}}, 1]}
// CHECK-SAME:    {aten.strides = [8, 1]}
// CHECK-SAME:    {aten.exact_strides, aten.strides = [0, 1]}
func.func @strides_that_repeat_elements_become_symbols(
    %expanded: !matrix {aten.strides = [0, 1]}, %windows: !matrix {aten.strides = [2, 1]},
    %sliced: !matrix {aten.strides = [8, 1]},
    %exact: !matrix {aten.exact_strides, aten.strides = [0, 1]}) {
  return
}
