// RUN: atenc-opt %s --aten-functionalize --aten-retarget=device=hpu | FileCheck %s
// RUN: atenc-opt %s --aten-functionalize --aten-retarget=device=cpu \
// RUN:   | FileCheck %s --check-prefix=CPU --implicit-check-not=cuda --implicit-check-not=hpu

!scalar = !aten.tensor<[], f32, "cpu">
!host = !aten.tensor<[8], f32, "cpu">
!cuda = !aten.tensor<[8], f32, "cuda">

// CHECK-LABEL: func @device_is_replaced_and_the_host_keeps_its_share(
// CHECK-SAME:    %arg0: !aten.tensor<[8], f32, "hpu">, %arg1: !aten.tensor<[8], f32, "cpu">)
// CHECK-SAME:    -> (!aten.tensor<[8], f32, "hpu">, !aten.tensor<[8], f32, "cpu">)
// CHECK-NEXT:    aten.weight {device = "hpu"
// CHECK-NEXT:    aten.neg {{.*}} -> !aten.tensor<[8], f32, "cpu">
// CHECK-NEXT:    aten.to {{.*}} {device = "hpu"}
// CHECK-NEXT:    aten.mul {{.*}} -> !aten.tensor<[8], f32, "hpu">
// CHECK-NEXT:    aten.to {{.*}} {device = "cpu"}
// CPU:         func @device_is_replaced_and_the_host_keeps_its_share(
func.func @device_is_replaced_and_the_host_keeps_its_share(%x: !cuda, %y: !host) -> (!cuda, !host) {
  %weight = aten.weight {key = "w", size = [8], dtype = "f32", device = "cuda:0"}
  %negated = aten.neg %y : !host
  %moved = aten.to %negated {device = "cuda"} : !host
  %product = aten.mul %weight, %moved : !cuda, !cuda
  %back = aten.to %x {device = "cpu"} : !cuda
  return %product, %back : !cuda, !host
}

// CHECK-LABEL: func @cpu_graph_moves_without_its_scalars(
// CHECK-SAME:    %arg0: !aten.tensor<[8], f32, "hpu">, %arg1: !aten.tensor<[], f32, "cpu">)
// CHECK-NEXT:    aten.weight {device = "cpu"
// CHECK-NEXT:    aten.mul {{.*}} -> !aten.tensor<[], f32, "cpu">
// CHECK-NEXT:    aten.ones {device = "hpu"
// CHECK-NEXT:    aten.mul {{.*}} -> !aten.tensor<[8], f32, "hpu">
// CHECK-NEXT:    aten.to {{.*}} {device = "hpu"}
// CHECK-NEXT:    aten.sum {{.*}} -> !aten.tensor<[], f32, "hpu">
func.func @cpu_graph_moves_without_its_scalars(%x: !host, %scale: !scalar) -> (!host, !scalar) {
  %constant = aten.weight {key = "c", size = [], dtype = "f32", device = "cpu"}
  %factor = aten.mul %scale, %constant : !scalar, !scalar
  %ones = aten.ones {size = [8]}
  %scaled = aten.mul %ones, %factor : !host, !scalar
  %same = aten.to %x {device = "cpu"} : !host
  %total = aten.sum %same : !host
  return %scaled, %total : !host, !scalar
}

// CHECK-LABEL: func @host_value_moves_where_an_op_needs_that(
// CHECK-NEXT:    %[[WIDE:.+]] = aten.expand {{.*}} -> !aten.tensor<[8], f32, "cpu">
// CHECK-NEXT:    %[[MOVED:.+]] = aten._to_copy %[[WIDE]] {device = "hpu"}
// CHECK-NEXT:    aten.add %arg0, %[[MOVED]]
func.func @host_value_moves_where_an_op_needs_that(%x: !host, %shift: !scalar) -> !host {
  %wide = aten.expand %shift {size = [8]} : !scalar
  %sum = aten.add %x, %wide : !host, !host
  return %sum : !host
}

// CHECK-LABEL: func @mutated_scalar_is_written_on_the_host(
// CHECK:         aten.copy_ %arg1, {{.*}}, !aten.tensor<[], f32, "hpu"> -> !aten.tensor<[], f32, "cpu">
func.func @mutated_scalar_is_written_on_the_host(%x: !host, %total: !scalar) {
  %sum = aten.sum %x : !host
  %updated = aten.add_ %total, %sum : !scalar, !scalar
  return
}
