// RUN: atenc-opt %s --split-input-file --aten-functionalize --aten-hoist-cpu-scalars \
// RUN:   --aten-decompose --aten-fuse -o %t
// RUN: atenc-opt %t --split-input-file --aten-place-kernels \
// RUN:   | FileCheck %s --implicit-check-not=kernel.transfer
// RUN: atenc-opt %t --split-input-file --aten-place-kernels=scalars-by-value \
// RUN:   | FileCheck %s --check-prefix=BY-VALUE

!x = !aten.tensor<[8], f32, "hpu">
!scalar = !aten.tensor<[], f32, "cpu">

// CHECK-LABEL: func @scalars_share_one_transfer(
// CHECK-SAME:    %[[X:[^:]+]]: {{.*}}, %[[A:[^:]+]]: {{.*}}, %[[B:[^:]+]]:
// CHECK-NEXT:    %[[SINE:.+]] = kernel.call(%[[B]])
// CHECK:         %[[BOTH:.+]]:2 = kernel.transfer %[[A]], %[[SINE]] to "hpu"
// BY-VALUE-LABEL: func @scalars_share_one_transfer(
// BY-VALUE-NOT:   kernel.transfer
// BY-VALUE:       return
func.func @scalars_share_one_transfer(%x: !x, %a: !scalar, %b: !scalar) -> (!x, !x) {
  %first = aten.mul %x, %a : !x, !scalar
  %again = aten.add %first, %a : !x, !scalar
  %sine = aten.sin %b : !scalar
  %second = aten.sub %again, %sine : !x, !scalar
  return %first, %second : !x, !x
}

// -----

!x = !aten.tensor<[8], f32, "hpu">
!total = !aten.tensor<[], f32, "hpu">

// CHECK-LABEL: func @item_of_a_reduction_stays_on_the_device(
// CHECK:         kernel.call({{.*}}device = "hpu"{{.*}} -> !aten.number<f64>
func.func @item_of_a_reduction_stays_on_the_device(%x: !x) -> (!x, !x) {
  %total = aten.sum %x : !x
  %number = aten.item %total : !total
  %product = aten.mul %x, %number : !x, !aten.number<f64>
  %sum = aten.add %x, %number : !x, !aten.number<f64>
  return %product, %sum : !x, !x
}

// -----

!x = !aten.tensor<[8], f32, "hpu">
!wide = !aten.tensor<[8], f64, "cpu">

// CHECK-LABEL: func @host_converts(
// CHECK:         %[[NARROW:.+]] = kernel.call({{.*}} -> !aten.tensor<[8], f32, "cpu">
// CHECK:         kernel.transfer %[[NARROW]] to "hpu"
// CHECK:         %[[BACK:.+]] = kernel.transfer %{{.*}} to "cpu" {{.*}} -> !aten.tensor<[8], f32, "cpu">
// CHECK:         kernel.call(%[[BACK]]){{.*}} -> !aten.tensor<[8], f64, "cpu">
func.func @host_converts(%wide: !wide, %x: !x) -> (!x, !wide) {
  %there = aten.type_as %wide, %x : !wide, !x
  %back = aten.type_as %x, %wide : !x, !wide
  return %there, %back : !x, !wide
}

// -----

!x = !aten.tensor<[8], f32, "hpu">
!host = !aten.tensor<[1000], f32, "cpu">

// CHECK-LABEL: func @host_reduction_sends_only_its_result(
// CHECK:         %[[TOTAL:.+]] = kernel.call({{.*}} -> !aten.number<f64>
// CHECK:         kernel.transfer %[[TOTAL]] to "hpu"
func.func @host_reduction_sends_only_its_result(%x: !x, %host: !host) -> !x {
  %total = aten.sum %host : !host
  %number = aten.item %total : !aten.tensor<[], f32, "cpu">
  %product = aten.mul %x, %number : !x, !aten.number<f64>
  return %product : !x
}
