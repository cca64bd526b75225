// RUN: atenc-opt %s --aten-decompose | atenc-opt | FileCheck %s
// RUN: atenc-opt %s --aten-cpu-pipeline | FileCheck %s --check-prefix=KERNELS

#s0 = #aten.int<symbol "s0" min 1 max 64>
!x = !aten.tensor<[#s0, 8], f32, "cpu">
!values = !aten.tensor<[3, 8], f32, "cpu">

// CHECK-LABEL: func @topk_gathers_at_the_positions_of_a_partial_sort(
// CHECK:         aten._assert_scalar {{.*}}expects 'k' to be from 0 to s0
// CHECK:         %[[ROWS:.+]] = aten.permute
// CHECK:         %[[POSITIONS:.+]] = aten.prim_sort %[[ROWS]] {count = 3 : i64, descending = true}
// CHECK:         aten.prim_gather %[[ROWS]], %{{.+}}, %[[POSITIONS]]

// KERNELS:       %[[ROWS:.+]] = kernel.call(%arg0)
// KERNELS:       %[[POSITIONS:.+]] = kernel.library_call #kernel.sort<dtype = "f32", {{.*}}>(%[[ROWS]]) {kernel.offset_0
// KERNELS:       kernel.call({{.*}}%[[POSITIONS]]
func.func @topk_gathers_at_the_positions_of_a_partial_sort(%x: !x) -> !values {
  %values, %indices = aten.topk %x {k = 3, dim = 0} : !x
  return %values : !values
}
